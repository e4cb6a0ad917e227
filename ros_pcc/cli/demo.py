"""Replay INPUT, or a simulated street, through the node, and draw the result."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from ros_pcc.cli.options import add_config, add_input, config_from
from ros_pcc.errors import InputError

SIMULATED_SCANS = 30


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser, optional=True)
    parser.add_argument(
        "--output", "-o", type=Path, default=Path("demo.png"), help="the picture to write"
    )
    add_config(parser)


def run(arguments: Namespace) -> None:
    from ros_pcc.io.sources import open_recording
    from ros_pcc.picture import check_picture_name, save_before_and_after
    from ros_pcc.ros.context import ros_context
    from ros_pcc.ros.demo import isolate, replay

    config = config_from(arguments)
    check_picture_name(arguments.output)
    isolate()
    with TemporaryDirectory() as folder, ros_context([]):
        source = arguments.input or Path(folder, "street")
        if not arguments.input:
            from ros_pcc.simulation.drive import simulate_drive

            print("simulating a street", flush=True)
            simulate_drive(source, SIMULATED_SCANS)
        recording = open_recording(source, arguments.topic)
        parameters = Path(folder, "parameters.yaml")
        values = {"/**": {"ros__parameters": asdict(config)}}
        parameters.write_text(json.dumps(values, ensure_ascii=False), "utf-8")
        watcher = replay(source, recording.topic, len(recording), parameters)
        save_before_and_after(arguments.output, watcher.rows())
        print(
            f"{len(recording)} scans, {watcher.poses} poses, {len(watcher.delays)} dense clouds, "
            f"each {median(watcher.delays):.2f} s after its pose (median)\n"
            f"before and after: {arguments.output}"
        )
        if watcher.poses < len(recording):
            raise InputError(f"{source}: {len(recording) - watcher.poses} scans got no pose")
