"""Complete each scan, and write it as a PLY file."""

from argparse import ArgumentParser, Namespace

from ros_pcc.cli.options import add_config, add_input, add_output, config_from


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    add_output(parser)
    add_config(parser)


def run(arguments: Namespace) -> None:
    from ros_pcc.io.cloud_files import ply_targets, write_ply
    from ros_pcc.io.good_scans import GoodScans
    from ros_pcc.io.sources import ScanFiles, open_recording

    config, output = config_from(arguments), arguments.output
    recording = open_recording(arguments.input, arguments.topic)
    if isinstance(recording, ScanFiles):
        ply_targets(recording.paths, output)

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
