"""Write scans as a rosbag2, for `ros2 bag play`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ros_pcc.cli.options import add_input


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("output", type=Path, metavar="OUT", help="the bag folder to create")


def run(arguments: Namespace) -> None:
    from ros_pcc.io.bag_writer import write_bag
    from ros_pcc.io.good_scans import GoodScans
    from ros_pcc.io.sources import open_recording

    recording = open_recording(arguments.input, arguments.topic)
    scans = GoodScans(recording)
    write_bag(arguments.output, recording.topic, scans)
    print(f"wrote {scans.good} scans on {recording.topic} to {arguments.output}")
    scans.fail_if_any_bad()
