"""Options that several verbs share."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from ros_pcc.config import Config

INPUT_HELP = "a cloud file (.bin, .pcd, .ply), a folder of them, a KITTI sequence or a bag"
SHAPES_HELP = "a folder of meshes or clouds, z up, each in a folder named for its category"
OBJECT_SETTINGS = ("device", "seed", "object_weights", "object_steps")
SCENE_SETTINGS = tuple(f.name for f in fields(Config) if not f.name.startswith("object_"))


def add_input(parser: ArgumentParser, optional: bool = False) -> None:
    count: dict[str, Any] = {"nargs": "?"} if optional else {}
    parser.add_argument("input", type=Path, metavar="INPUT", help=INPUT_HELP, **count)
    parser.add_argument(
        "--topic", default="", help="which of a bag's topics to read; for files, the topic to use"
    )


def add_output(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--output", "-o", type=Path, required=True, metavar="DIR", help="gets <input's stem>.ply"
    )


def add_config(parser: ArgumentParser, names: tuple[str, ...] = SCENE_SETTINGS) -> None:
    for field in (field for field in fields(Config) if field.name in names):
        kind = type(field.default)
        how: dict[str, Any] = {"action": "store_true"} if kind is bool else {"type": kind}
        flag, description = "--" + field.name.replace("_", "-"), field.metadata["description"]
        parser.add_argument(flag, default=field.default, help=description, **how)


def config_from(arguments: Namespace) -> Config:
    given = vars(arguments)
    return Config(**{field.name: given.get(field.name, field.default) for field in fields(Config)})


def at_least(least: float) -> Callable[[str], float]:
    """Return an argparse type for finite numbers of `least`'s own type."""

    def number(text: str) -> float:
        if not least <= (value := type(least)(text)) < math.inf:
            raise ArgumentTypeError(f"expected at least {least}, got {text}")
        return value

    return number
