"""Show a scan beside its completion, in a window or as a picture."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ros_pcc.cli.options import add_config, add_input, at_least, config_from
from ros_pcc.errors import InputError

LEAD_IN = 30  # scans


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    add = parser.add_argument
    which = f"which scan, counted from 0; the {LEAD_IN} before it fill the memory"
    add("--scan", type=at_least(0), default=0, metavar="N", help=which)
    add("--output", "-o", type=Path, metavar="PNG", help="write a picture, and open no window")
    add_config(parser)


def run(arguments: Namespace) -> None:
    from ros_pcc.io.sources import open_recording
    from ros_pcc.picture import check_picture_name, save_before_and_after

    config, output, number = config_from(arguments), arguments.output, arguments.scan
    recording = open_recording(arguments.input, arguments.topic)
    if output:
        check_picture_name(output)
    elif not os.environ.get("DISPLAY"):
        raise InputError("there is no display for a window; write a picture with --output")
    if number >= len(recording):
        raise InputError(f"--scan: expected 0 to {len(recording) - 1}, got {number}")
    *before, entry = islice(recording, max(number - LEAD_IN, 0), number + 1)
    scan = entry.read()

    from ros_pcc.pipeline import Pipeline

    pipeline = Pipeline(config)
    for past in () if config.single_scan else before:
        with suppress(InputError):
            found = pipeline.odometry.register(past.read(), past.stamp / 1e9, past.frame_id)
            pipeline.remember(found)
    cloud = pipeline.process(scan, entry.stamp / 1e9, entry.frame_id).cloud
    if output:
        save_before_and_after(output, cloud)
        print(f"before and after: {output}")
    else:
        from ros_pcc.window import show_before_and_after

        show_before_and_after(cloud)
