"""Write simulated drives to train on, in the SemanticKITTI layout."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ros_pcc.cli.options import SHAPES_HELP, at_least


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--output", "-o", type=Path, required=True, metavar="DIR", help="new, or empty")
    add("--drives", type=at_least(1), default=40, help="each has its own place and sensor")
    add("--scans", type=at_least(1), default=100, help="in each drive; 2.3 MB each")
    add("--shapes", type=Path, metavar="DIR", help=f"{SHAPES_HELP}; without it, cars are boxes")
    add("--seed", type=at_least(0), default=0, help="of the places and sensors")


def run(arguments: Namespace) -> None:
    from ros_pcc.simulation.drive import simulate_drives

    folder, drives = arguments.output, arguments.drives
    simulate_drives(folder, drives, arguments.scans, arguments.shapes, arguments.seed)
    print(f"wrote {drives} drives to {folder}")
