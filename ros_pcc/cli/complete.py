"""Complete each scan, and write PLY files or a bag."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext

from ros_pcc.cli.options import add_config, add_input, add_output, config_from
from ros_pcc.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    add_output(parser)
    formats = "bag: DIR is a new rosbag2, with the node's dense clouds, odometry and TF"
    parser.add_argument("--format", choices=("ply", "bag"), default="ply", help=formats)
    add_config(parser)


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    from ros_pcc.io.bag_writer import new_bag, write_outputs
    from ros_pcc.io.cloud_files import ply_targets, write_ply
    from ros_pcc.io.good_scans import GoodScans
    from ros_pcc.io.sources import open_recording

    config, output = config_from(arguments), arguments.output
    recording = open_recording(arguments.input, arguments.topic)
    if arguments.format == "ply":
        ply_targets(recording.paths, output)
        if arguments.input.is_dir() and recording.paths[0].parent.resolve() == output.resolve():
            raise InputError(f"{output}: results among the scans would pass for scans")
    scans = GoodScans(recording)
    with new_bag(output) if arguments.format == "bag" else nullcontext() as bag:
        from ros_pcc.pipeline import Pipeline

        pipeline = Pipeline(config)
        for entry, result in scans.each(pipeline.process):
            if result.restart:
                tqdm.write(f"{entry.name}: odometry starts anew: {result.restart}", sys.stderr)
            if bag:
                write_outputs(bag, entry, result.cloud, result.pose, result.velocity)
            else:
                write_ply(output / f"{entry.name}.ply", result.cloud)
    device = pipeline.describe_device()
    print(f"wrote {scans.good} of {len(recording)} dense clouds to {output}, on {device}")
    scans.fail_if_any_bad()
