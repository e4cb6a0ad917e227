"""Check a GPU against the CPU, time it, and train on it. Needs no ROS, KISS-ICP or Open3D."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ros_pcc.cli import train
from ros_pcc.cli.options import at_least
from ros_pcc.config import PRESETS, Config
from ros_pcc.errors import InputError

TIMED_OBJECTS = 20


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    drives = "SemanticKITTI sequences: all are trained on, and the first is checked and timed"
    add("inputs", type=Path, nargs="+", metavar="DRIVE", help=drives)
    train.add_recipe(parser, batch_size=4)
    add("--max-range", type=at_least(0.0), default=0.0, help="metres; 0 for the presets'")
    parser.set_defaults(device="cuda", model="scene", start="shipped")
    parser.set_defaults(shares=(), topic="", widths=())


def run(arguments: Namespace) -> None:
    from ros_pcc.evaluation import device_check
    from ros_pcc.evaluation.timings import time_objects
    from ros_pcc.io.kitti import Drive
    from ros_pcc.objects.completer import ObjectCompleter
    from ros_pcc.scan import Scan

    def check(name: str, agreement: float) -> None:
        print(f"\n{name}: {agreement:.1%} of the added points agree with the CPU's", flush=True)
        if agreement < device_check.LEAST_AGREEMENT:
            raise InputError(f"{arguments.device} does not agree with the CPU")

    drive = Drive.open(arguments.inputs[0])
    for preset in PRESETS:
        config = Config(preset, arguments.device, max_range=arguments.max_range)
        check(f"preset {preset}", device_check.scene_agreement(drive, config))
        print(device_check.time_scenes(drive, config).report())
    check("objects", device_check.object_agreement(config))
    cars = [Scan.from_points(device_check.half_a_car())] * TIMED_OBJECTS
    print(time_objects(ObjectCompleter(config), cars).report(), end="\n\n", flush=True)
    train.run(arguments)
