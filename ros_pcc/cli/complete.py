"""Complete each scan, and write it as a PLY file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ros_pcc.cli.options import add_config, add_input, config_from
from ros_pcc.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument(
        "--output", "-o", type=Path, required=True, metavar="DIR", help="gets <scan's stem>.ply"
    )
    add_config(parser)


def run(arguments: Namespace) -> None:
    from ros_pcc.cli.reading import GoodScans
    from ros_pcc.io.cloud_files import write_ply
    from ros_pcc.io.sources import ScanFiles, open_recording

    config, output = config_from(arguments), arguments.output
    recording = open_recording(arguments.input, arguments.topic)
    for path in recording.paths if isinstance(recording, ScanFiles) else []:
        if (target := output / f"{path.stem}.ply").exists() and target.samefile(path):
            raise InputError(f"{path}: would be overwritten by its completion; choose another DIR")

    from ros_pcc.pipeline import Pipeline

    pipeline, scans = Pipeline(config), GoodScans(recording)
    output.mkdir(parents=True, exist_ok=True)
    for entry, scan in scans:
        track = pipeline.odometry.track
        write_ply(output / f"{entry.name}.ply", pipeline.process(scan, entry.stamp / 1e9).cloud)
        if pipeline.odometry.track != track:
            print(f"{entry.name}: the stamps have jumped, so odometry starts anew")
    print(f"wrote {len(recording) - scans.bad} of {len(recording)} dense clouds to {output}")
    scans.fail_if_any_bad()
