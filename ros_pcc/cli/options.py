"""Options that several verbs share."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from ros_pcc.config import Config

INPUT_HELP = "a cloud file (.bin, .pcd, .ply), a folder of them, a KITTI sequence or a bag"


def add_input(parser: ArgumentParser, optional: bool = False) -> None:
    count: dict[str, Any] = {"nargs": "?"} if optional else {}
    parser.add_argument("input", type=Path, metavar="INPUT", help=INPUT_HELP, **count)
    parser.add_argument(
        "--topic", default="", help="which of a bag's topics to read; for files, the topic to use"
    )


def add_config(parser: ArgumentParser) -> None:
    for field in fields(Config):
        kind = type(field.default)
        how: dict[str, Any] = {"action": "store_true"} if kind is bool else {"type": kind}
        flag, description = "--" + field.name.replace("_", "-"), field.metadata["description"]
        parser.add_argument(flag, default=field.default, help=description, **how)


def config_from(arguments: Namespace) -> Config:
    return Config(**{field.name: getattr(arguments, field.name) for field in fields(Config)})


def at_least(least: float) -> Callable[[str], float]:
    """Return an argparse type for finite numbers of `least`'s own type."""

    def number(text: str) -> float:
        if not least <= (value := type(least)(text)) < math.inf:
            raise ArgumentTypeError(f"expected at least {least}, got {text}")
        return value

    return number
