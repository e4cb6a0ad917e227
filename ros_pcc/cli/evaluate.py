"""Score completion against the truth, beside baselines."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from ros_pcc.cli.options import OBJECT_SETTINGS, SHAPES_HELP, add_config, at_least, config_from

DECIMALS = {"IoU 0.5": 1, "IoU 0.2": 1, "IoU 0.1": 1, "CD-L1": 1, "cars": 0, "trail": 0}

Table = dict[str, dict[str, float]]


def add_arguments(parser: ArgumentParser) -> None:
    kinds = parser.add_subparsers(required=True)

    def on_a_drive(name: str, purpose: str, score: Callable[[Namespace], Table]) -> ArgumentParser:
        kind = kinds.add_parser(name, help=purpose)
        kind.add_argument("drive", type=Path, metavar="DRIVE", help="a SemanticKITTI sequence")
        kind.add_argument("--every", type=at_least(1), default=5, help="score each N-th scan")
        kind.set_defaults(score=score)
        add_config(kind)
        return kind

    scene = on_a_drive("scene", "score scene completion", score_scene)
    beams = "keep each N-th beam of KITTI's scans: 4 leaves 16"
    scene.add_argument("--beam-step", type=at_least(1), default=1, metavar="N", help=beams)
    on_a_drive("steadiness", "measure flicker, and the trails of moving objects", score_steadiness)
    on_a_drive("confidence", "check confidence against the truth", score_confidence)
    ablations = on_a_drive("ablations", "repeat PatchScene's ablations", score_ablations)
    others = "more weights to score, such as those of `train scene --max-range 20`"
    ablations.add_argument(
        "--compare", type=Path, nargs="+", default=[], metavar="FILE", help=others
    )

    objects = kinds.add_parser("objects", help="score object completion on PoinTr's crops")
    objects.add_argument("shapes", type=Path, metavar="SHAPES", help=SHAPES_HELP)
    corners = "crops of each size from each shape; the protocol has 8"
    objects.add_argument("--corners", type=int, choices=range(1, 9), default=8, help=corners)
    objects.set_defaults(score=score_objects)
    add_config(objects, OBJECT_SETTINGS)

    cars = kinds.add_parser("cars", help="score object completion on LiDAR views of cars")
    truth = cars.add_mutually_exclusive_group(required=True).add_argument
    truth("--meshes", type=Path, nargs="+", metavar="FILE", help="cars in metres, to simulate")
    truth("--boxes", type=Path, metavar="CSV", help="labels of the real scans beside it")
    add, average = cars.add_argument, "other cars in metres, whose average is the baseline"
    add("--average-of", type=Path, nargs="+", required=True, metavar="FILE", help=average)
    add("--views", type=at_least(1), default=20, help="of each mesh")
    cars.set_defaults(score=score_cars)
    add_config(cars, OBJECT_SETTINGS)


def score_scene(arguments: Namespace) -> Table:
    from ros_pcc.evaluation.scene import evaluate_scene

    return evaluate_scene(
        arguments.drive, config_from(arguments), arguments.every, arguments.beam_step
    )


def score_steadiness(arguments: Namespace) -> Table:
    from ros_pcc.evaluation.steadiness import evaluate_steadiness

    return evaluate_steadiness(arguments.drive, config_from(arguments), arguments.every)


def score_confidence(arguments: Namespace) -> Table:
    from ros_pcc.evaluation.calibration import evaluate_confidence

    return evaluate_confidence(arguments.drive, config_from(arguments), arguments.every)


def score_ablations(arguments: Namespace) -> Table:
    from ros_pcc.evaluation.scene import evaluate_ablations

    config = config_from(arguments)
    return evaluate_ablations(arguments.drive, config, arguments.every, arguments.compare)


def score_objects(arguments: Namespace) -> Table:
    from ros_pcc.evaluation.objects import evaluate_objects
    from ros_pcc.objects.completer import ObjectCompleter

    completer = ObjectCompleter(config_from(arguments))
    return evaluate_objects(arguments.shapes, completer, arguments.corners)


def score_cars(arguments: Namespace) -> Table:
    from ros_pcc.evaluation.average_car import AverageCar
    from ros_pcc.evaluation.cars import evaluate_cars, labelled_cars, simulated_cars
    from ros_pcc.objects.completer import ObjectCompleter

    boxes, completer = arguments.boxes, ObjectCompleter(config_from(arguments))
    cases = labelled_cars(boxes) if boxes else simulated_cars(arguments.meshes, arguments.views)
    return evaluate_cars(cases, completer, AverageCar(arguments.average_of))


def cell(name: str, value: float) -> str:
    return f"{value:{max(9, len(name) + 2)}.{1 if '%' in name else DECIMALS.get(name, 3)}f}"


def run(arguments: Namespace) -> None:
    rows: Table = arguments.score(arguments)
    width = max([22, *map(len, rows)])
    print(" " * width + "".join(f"  {name:>7}" for name in next(iter(rows.values()), ())))
    for method, measures in rows.items():
        print(f"{method:{width}}" + "".join(map(cell, measures, measures.values())))
