"""Complete the object in each file, and write it as a PLY file."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ros_pcc.cli.options import OBJECT_SETTINGS, add_config, add_output, at_least, config_from
from ros_pcc.errors import InputError, blamed_on


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", type=Path, nargs="+", metavar="FILE", help="a .bin, .pcd or .ply cloud, z up")
    add_output(parser)
    add("--category", default="", metavar="NAME", help="car, person, chair, ...")
    add("--num-points", type=at_least(1), default=0, metavar="N", help="in all; 8192 by default")
    cut = "each file is a whole scan: cut out the object here. A Z of 0 is any height"
    add("--position", type=float, nargs=3, metavar=("X", "Y", "Z"), help=cut)
    add_config(parser, OBJECT_SETTINGS)


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    from ros_pcc.io.cloud_files import ply_targets, read_scan, write_ply

    config, position = config_from(arguments), arguments.position
    targets = ply_targets(arguments.files, arguments.output)

    from ros_pcc.objects.completer import ObjectCompleter
    from ros_pcc.objects.cutting import cut_object

    completer, failed = ObjectCompleter(config), 0
    category = completer.known_category(arguments.category)
    for path, target in tqdm(targets.items(), unit="file", disable=None):
        try:
            with blamed_on(path):
                scan = read_scan(path)
                completed = completer.complete(
                    cut_object(scan, position) if position else scan,
                    category,
                    num_points=arguments.num_points,
                    viewpoint=position and (0, 0, 0),
                )
        except InputError as error:
            if len(targets) == 1:
                raise
            failed += 1
            tqdm.write(f"ros-pcc: {error}", sys.stderr)
        else:
            arguments.output.mkdir(parents=True, exist_ok=True)
            write_ply(target, completed.cloud)
    print(f"wrote {len(targets) - failed} of {len(targets)} objects to {arguments.output}")
    if failed:
        raise InputError(f"{failed} of {len(targets)} files could not be completed")
