"""Train a network. Run the same command again to resume."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ros_pcc.cli.options import at_least


def add_arguments(parser: ArgumentParser) -> None:
    scene = parser.add_subparsers(required=True).add_parser("scene", help="train PatchScene")
    add = scene.add_argument
    add(
        "drives",
        type=Path,
        nargs="+",
        metavar="DRIVE",
        help="SemanticKITTI sequences, or their folder",
    )
    add(
        "--output", "-o", type=Path, required=True, metavar="DIR", help="for checkpoint and weights"
    )
    add("--steps", type=at_least(1), default=21000, help="in all, resumed ones included")
    add("--batch-size", type=at_least(1), default=4, help="patches in a step")
    add("--learning-rate", type=at_least(1e-9), default=3e-3, help="at its peak")
    add("--seed", type=at_least(0), default=0, help="of the first weights and the examples")
    add("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    add("--workers", type=at_least(0), default=0, help="processes that prepare examples")


def run(arguments: Namespace) -> None:
    from ros_pcc.training.trainer import Recipe, train_scene

    recipe = Recipe(arguments.steps, arguments.batch_size, arguments.learning_rate, arguments.seed)
    weights = train_scene(
        arguments.drives, arguments.output, recipe, arguments.device, arguments.workers
    )
    print(f"wrote {weights}")
