"""Time the pipeline, beside KISS-ICP alone."""

from argparse import ArgumentParser, Namespace

from ros_pcc.cli.options import OBJECT_SETTINGS, SCENE_SETTINGS, add_config, add_input, config_from


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("--objects", action="store_true", help="time each scan as one object")
    add_config(parser, SCENE_SETTINGS + OBJECT_SETTINGS)


def run(arguments: Namespace) -> None:
    import numpy as np

    from ros_pcc.device import choose_device, describe_device
    from ros_pcc.evaluation.benchmark import benchmark, benchmark_objects
    from ros_pcc.io.good_scans import GoodScans
    from ros_pcc.io.sources import open_recording
    from ros_pcc.objects.completer import ObjectCompleter
    from ros_pcc.pipeline import Pipeline

    scans = GoodScans(open_recording(arguments.input, arguments.topic))
    config = config_from(arguments)
    device = choose_device(config.device)
    if arguments.objects:
        timings = benchmark_objects(ObjectCompleter(config), scans)
        print(f"{config.object_steps} steps on {describe_device(device, mixed=False)}")
    else:
        timings = benchmark(Pipeline(config), scans)
        print(f"preset {config.preset} on {describe_device(device)}")
    print(
        f"{len(timings.points_in)} scans; median points: "
        f"{np.median(timings.points_in):,.0f} in, {np.median(timings.points_out):,.0f} out"
    )
    print(f"{'ms a scan':16}{'median':>8}{'95%':>8}{'worst':>8}")
    for stage, seconds in timings.seconds.items():
        print(
            f"{stage:16}" + "".join(f"{1e3 * s:8.0f}" for s in np.quantile(seconds, [0.5, 0.95, 1]))
        )
    print(f"peak memory: {timings.peak_bytes / 1e9:.2f} GB")
    scans.fail_if_any_bad()
