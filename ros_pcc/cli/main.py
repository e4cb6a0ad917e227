"""`ros-pcc`. Each verb imports what it needs when it runs, so that help is instant."""

import sys
from argparse import ArgumentParser

from ros_pcc import __version__
from ros_pcc.cli import bag, bench, complete, demo, evaluate, gpu, object, play, simulate, train
from ros_pcc.errors import InputError


def main(arguments: list[str] | None = None) -> int:
    parser = ArgumentParser("ros-pcc", description="Make sparse LiDAR dense.")
    parser.add_argument("--version", action="version", version=__version__)
    verbs = parser.add_subparsers(required=True, metavar="VERB")
    for verb in (complete, object, play, bag, demo, evaluate, bench, simulate, train, gpu):
        name = verb.__name__.rpartition(".")[2]
        options = verbs.add_parser(name, help=verb.__doc__, description=verb.__doc__)
        options.set_defaults(run=verb.run)
        verb.add_arguments(options)
    parsed = parser.parse_args(arguments)
    try:
        parsed.run(parsed)
    except (InputError, OSError) as error:
        print(f"ros-pcc: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
