"""Score completion against the truth, beside baselines."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ros_pcc.cli.options import OBJECT_SETTINGS, SHAPES_HELP, add_config, at_least, config_from

DECIMALS = {"IoU 0.5": 1, "IoU 0.2": 1, "IoU 0.1": 1, "CD-L1": 1, "cars": 0}  # the rest have 3

Table = dict[str, dict[str, float]]


def add_arguments(parser: ArgumentParser) -> None:
    kinds = parser.add_subparsers(required=True)
    scene = kinds.add_parser("scene", help="score scene completion")
    scene.add_argument("drive", type=Path, metavar="DRIVE", help="a SemanticKITTI sequence")
    scene.add_argument("--every", type=at_least(1), default=5, help="score each N-th scan")
    scene.set_defaults(score=score_scene)
    add_config(scene)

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

    return evaluate_scene(arguments.drive, config_from(arguments), arguments.every)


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


def run(arguments: Namespace) -> None:
    rows: Table = arguments.score(arguments)
    width = max(22, *map(len, rows))
    print(" " * width + "".join(f"{name:>9}" for name in next(iter(rows.values()))))
    for method, measures in rows.items():
        figures = (f"{value:9.{DECIMALS.get(name, 3)}f}" for name, value in measures.items())
        print(f"{method:{width}}" + "".join(figures))
