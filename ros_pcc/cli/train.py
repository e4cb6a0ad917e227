"""Train a network. Run the same command again to resume."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ros_pcc.cli.options import SHAPES_HELP, at_least

STEPS_AND_RATE = {"scene": (21000, 3e-3), "fine-tune": (1000, 5e-4), "objects": (15000, 1.5e-3)}


def add_recipe(parser: ArgumentParser, batch_size: int) -> None:
    add = parser.add_argument
    add(
        "--output", "-o", type=Path, required=True, metavar="DIR", help="for checkpoint and weights"
    )
    add("--steps", type=at_least(1), help="in all, resumed ones included")
    add(
        "--batch-size",
        type=at_least(1),
        default=batch_size,
        help="examples in a step, for each process",
    )
    add("--learning-rate", type=at_least(1e-9), help="at its peak")
    add("--seed", type=at_least(0), default=0, help="of the first weights and the examples")
    add("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    workers = "processes that prepare examples; by default none on a CPU, and up to 12 for a GPU"
    add("--workers", type=at_least(0), help=workers)
    reuse = "steps that learn from each batch; raise it if a GPU waits for its examples"
    add("--reuse", type=at_least(1), default=1, metavar="N", help=reuse)


def add_arguments(parser: ArgumentParser) -> None:
    models = parser.add_subparsers(required=True, dest="model")
    scene = models.add_parser("scene", help="train PatchScene")
    add = scene.add_argument
    inputs = "a bag, a folder of scans, a SemanticKITTI sequence, or a folder of sequences"
    add("inputs", type=Path, nargs="+", metavar="INPUT", help=inputs)
    add_recipe(scene, batch_size=4)
    start = "fine-tune this weights file, or `shipped`; without it, train from nothing"
    add("--from", dest="start", metavar="WEIGHTS", help=start)
    add("--topic", default="", help="which of a bag's topics to read")
    shares = "of the examples, one for each INPUT; by default, as much as it has road"
    add("--shares", type=at_least(0.0), nargs="+", default=(), metavar="SHARE", help=shares)
    add("--max-range", type=at_least(0.0), default=0.0, help="cut scans and truth to this range")
    widths = "channels of the U-Net's four levels; with --from, the first ones are kept"
    add("--widths", type=at_least(1), nargs=4, default=(), metavar="N", help=widths)

    objects = models.add_parser("objects", help="train 3DDM")
    add = objects.add_argument
    add("folders", type=Path, nargs="+", metavar="SHAPES", help=SHAPES_HELP)
    add_recipe(objects, batch_size=24)
    add("--compile", action="store_true", help="faster steps; needs a C++ compiler")
    add("--encoder", choices=("dgcnn", "pointnet"), default="dgcnn", help="local or one latent")
    add("--loss", choices=("quadratic", "mse"), default="quadratic", help="3DDM's, or DDPM's")
    add("--sensitivity", type=at_least(0.0), default=1.0, help="lambda; 0 is isotropic DDPM")
    axes = ("X", "Y", "Z")
    add("--disturbance", type=at_least(0.0), nargs=3, default=[1.0] * 3, metavar=axes, help="sigma")


def run(arguments: Namespace) -> None:
    from ros_pcc.scene.weights import SCENE_WEIGHTS
    from ros_pcc.training.objects import Variant, train_objects
    from ros_pcc.training.scene import Syllabus, train_scene
    from ros_pcc.training.team import join_team
    from ros_pcc.training.trainer import Recipe

    given, start = arguments, vars(arguments).get("start")
    steps, rate = STEPS_AND_RATE["fine-tune" if start else given.model]
    steps, rate = given.steps or steps, given.learning_rate or rate
    recipe = Recipe(steps, given.batch_size, rate, given.seed, given.reuse)
    with join_team(given.device) as team:
        workers = team.usual_workers() if given.workers is None else given.workers
        if given.model == "scene":
            file = SCENE_WEIGHTS.shipped if start == "shipped" else Path(start) if start else None
            sizes = given.max_range, given.widths
            syllabus = Syllabus(given.inputs, given.shares, given.topic, file, *sizes)
            weights = train_scene(syllabus, given.output, recipe, team, workers)
        else:
            variant = Variant(given.encoder, given.loss, given.sensitivity, given.disturbance)
            how = team, workers, given.compile
            weights = train_objects(given.folders, given.output, recipe, variant, *how)
    if not team.rank:
        print(f"wrote {weights}")
