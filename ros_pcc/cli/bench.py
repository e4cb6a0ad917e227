"""Time the pipeline, beside KISS-ICP alone."""

from argparse import ArgumentParser, Namespace

from ros_pcc.cli.options import add_config, add_input, config_from


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    add_config(parser)


def run(arguments: Namespace) -> None:
    import numpy as np

    from ros_pcc.cli.reading import GoodScans
    from ros_pcc.device import describe_device
    from ros_pcc.evaluation.benchmark import benchmark
    from ros_pcc.io.sources import open_recording
    from ros_pcc.pipeline import Pipeline

    scans = GoodScans(open_recording(arguments.input, arguments.topic))
    pipeline = Pipeline(config_from(arguments))
    timings = benchmark(pipeline, scans)
    print(f"preset {pipeline.config.preset} on {describe_device(pipeline.device)}")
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
