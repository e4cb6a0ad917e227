"""Publish scans as PointCloud2, at their own rate."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

from ros_pcc.cli.options import add_input, at_least


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("--rate", type=at_least(0.001), default=1.0, help="2 is twice as fast")
    parser.add_argument(
        "--wait", type=at_least(0.0), default=15.0, help="most seconds to wait for a subscriber"
    )
    parser.add_argument("--loop", action="store_true", help="start again at the end, until stopped")
    parser.add_argument("--clock", action="store_true", help="publish the stamps on /clock too")
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def run(arguments: Namespace) -> None:
    from ros_pcc.io.good_scans import GoodScans
    from ros_pcc.io.sources import open_recording
    from ros_pcc.ros.context import ros_context
    from ros_pcc.ros.player import Player

    recording = open_recording(arguments.input, arguments.topic)
    scans = GoodScans(recording, arguments.quiet)
    with suppress(KeyboardInterrupt), ros_context([]):
        player = Player(recording.topic, arguments.clock)
        if not arguments.quiet:
            print(f"playing {len(recording)} scans on {recording.topic}", flush=True)
        player.wait_for_subscriber(arguments.wait)
        player.play(scans, arguments.rate)
        while arguments.loop:
            player.play(scans, arguments.rate)
    scans.fail_if_any_bad()
