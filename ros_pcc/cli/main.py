"""`ros-pcc`. Each verb imports what it needs when it runs, so that help is instant."""

import sys
from argparse import ArgumentParser
from importlib import import_module
from importlib.util import find_spec

from ros_pcc import __version__
from ros_pcc.errors import InputError, cause_of
from ros_pcc.signals import stoppable

VERBS = [
    "complete",
    "view",
    "object",
    "play",
    "bag",
    "demo",
    "evaluate",
    "bench",
    "simulate",
    "train",
    "gpu",
]
NEED_ROS = ("play", "demo")


def main(arguments: list[str] | None = None) -> int:
    parser = ArgumentParser("ros-pcc", description="Make sparse LiDAR dense.")
    parser.add_argument("--version", action="version", version=__version__)
    verbs = parser.add_subparsers(required=True, metavar="VERB", dest="verb")
    for name in VERBS:
        verb = import_module(f"ros_pcc.cli.{name}")
        options = verbs.add_parser(name, help=verb.__doc__, description=verb.__doc__)
        options.set_defaults(run=verb.run)
        verb.add_arguments(options)
    parsed = parser.parse_args(arguments)
    try:
        if parsed.verb in NEED_ROS and not find_spec("rclpy"):
            raise InputError(f"{parsed.verb} needs ROS 2: source its setup.bash, and try again")
        with stoppable():
            parsed.run(parsed)
    except (InputError, OSError, MemoryError) as error:
        print(f"ros-pcc: {cause_of(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
