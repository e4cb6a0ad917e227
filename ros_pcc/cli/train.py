"""Train a network. Run the same command again to resume."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ros_pcc.cli.options import SHAPES_HELP, at_least


def add_recipe(parser: ArgumentParser, steps: int, batch_size: int, learning_rate: float) -> None:
    add = parser.add_argument
    add(
        "--output", "-o", type=Path, required=True, metavar="DIR", help="for checkpoint and weights"
    )
    add("--steps", type=at_least(1), default=steps, help="in all, resumed ones included")
    add("--batch-size", type=at_least(1), default=batch_size, help="examples in a step")
    add("--learning-rate", type=at_least(1e-9), default=learning_rate, help="at its peak")
    add("--seed", type=at_least(0), default=0, help="of the first weights and the examples")
    add("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    add("--workers", type=at_least(0), default=0, help="processes that prepare examples")


def add_arguments(parser: ArgumentParser) -> None:
    models = parser.add_subparsers(required=True, dest="model")
    scene = models.add_parser("scene", help="train PatchScene")
    drives = "SemanticKITTI sequences, or their folder"
    scene.add_argument("folders", type=Path, nargs="+", metavar="DRIVE", help=drives)
    add_recipe(scene, steps=21000, batch_size=4, learning_rate=3e-3)

    objects = models.add_parser("objects", help="train 3DDM")
    add = objects.add_argument
    add("folders", type=Path, nargs="+", metavar="SHAPES", help=SHAPES_HELP)
    add_recipe(objects, steps=15000, batch_size=24, learning_rate=1.5e-3)
    add("--compile", action="store_true", help="faster steps; needs a C++ compiler")
    add("--encoder", choices=("dgcnn", "pointnet"), default="dgcnn", help="local or one latent")
    add("--loss", choices=("quadratic", "mse"), default="quadratic", help="3DDM's, or DDPM's")
    add("--sensitivity", type=at_least(0.0), default=1.0, help="lambda; 0 is isotropic DDPM")
    axes = ("X", "Y", "Z")
    add("--disturbance", type=at_least(0.0), nargs=3, default=[1.0] * 3, metavar=axes, help="sigma")


def run(arguments: Namespace) -> None:
    from ros_pcc.training.objects import Variant, train_objects
    from ros_pcc.training.scene import train_scene
    from ros_pcc.training.trainer import Recipe

    recipe = Recipe(arguments.steps, arguments.batch_size, arguments.learning_rate, arguments.seed)
    job = arguments.folders, arguments.output, recipe
    if arguments.model == "scene":
        weights = train_scene(*job, arguments.device, arguments.workers)
    else:
        variant = Variant(
            arguments.encoder, arguments.loss, arguments.sensitivity, arguments.disturbance
        )
        weights = train_objects(
            *job, variant, arguments.device, arguments.workers, arguments.compile
        )
    print(f"wrote {weights}")
