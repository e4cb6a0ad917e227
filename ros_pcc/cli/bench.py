"""Time each stage of the pipeline, beside KISS-ICP alone."""

from argparse import ArgumentParser, Namespace

from ros_pcc.cli.options import OBJECT_SETTINGS, SCENE_SETTINGS, add_config, add_input, config_from


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("--objects", action="store_true", help="time each scan as one object")
    add_config(parser, SCENE_SETTINGS + OBJECT_SETTINGS)


def run(arguments: Namespace) -> None:
    from ros_pcc.evaluation.benchmark import benchmark
    from ros_pcc.evaluation.timings import time_objects
    from ros_pcc.io.good_scans import GoodScans
    from ros_pcc.io.sources import open_recording
    from ros_pcc.objects.completer import ObjectCompleter
    from ros_pcc.pipeline import Pipeline

    scans = GoodScans(open_recording(arguments.input, arguments.topic))
    config = config_from(arguments)
    if arguments.objects:
        timings = time_objects(ObjectCompleter(config), (scan for _, scan in scans))
        print(f"{config.object_steps} steps on {timings.report()}")
    else:
        print(f"preset {config.preset} on {benchmark(Pipeline(config), scans).report()}")
    scans.fail_if_any_bad()
