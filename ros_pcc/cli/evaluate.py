"""Score completion against a drive's truth, beside two baselines."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ros_pcc.cli.options import add_config, at_least, config_from


def add_arguments(parser: ArgumentParser) -> None:
    scene = parser.add_subparsers(required=True).add_parser("scene", help="score scene completion")
    scene.add_argument("drive", type=Path, metavar="DRIVE", help="a SemanticKITTI sequence")
    scene.add_argument("--every", type=at_least(1), default=5, help="score each N-th scan")
    add_config(scene)


def run(arguments: Namespace) -> None:
    from ros_pcc.evaluation.scene import evaluate_scene

    rows = evaluate_scene(arguments.drive, config_from(arguments), arguments.every)
    print(" " * 22 + "".join(f"{name:>9}" for name in next(iter(rows.values()))))
    for method, measures in rows.items():
        figures = (f"{v:9.{1 if name.startswith('IoU') else 3}f}" for name, v in measures.items())
        print(f"{method:22}" + "".join(figures))
