"""Scores scene completion on a drive, beside what a user could do without it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ros_pcc.config import Config
from ros_pcc.evaluation.metrics import Digest, Score, Table
from ros_pcc.evaluation.trial import Clouds, Trial
from ros_pcc.evaluation.truth import in_range
from ros_pcc.pipeline import Pipeline

ABLATIONS: dict[str, dict[str, Any]] = {
    **{f"{steps} steps": {"steps": steps} for steps in (2, 4, 10, 20)},
    **{f"fusion: {kind}": {"fusion": kind} for kind in ("none", "average", "weighted")},
    **{f"order: {order}": {"order": order} for order in ("linear", "inward")},
}


def score_all(trial: Trial, methods: dict[str, Clouds]) -> Table:
    scores = {name: Score() for name in methods}
    for index in tqdm(trial.scored, "evaluate", unit="scan", disable=None):
        truth = Digest(trial.truth(index))
        for name, clouds in methods.items():
            scores[name].add(Digest(in_range(next(clouds)[:, :3])), truth)
    return {name: score.summary() for name, score in scores.items()}


def evaluate_scene(folder: Path, config: Config, every: int = 5, beam_step: int = 1) -> Table:
    with Trial.open(folder, every, beam_step) as trial:
        methods = {
            "scan unchanged": (trial.scan(index).points for index in trial.scored),
            "past scans stacked": trial.stacked(trial.scored),
            "ros_pcc, single scan": trial.alone(Pipeline(config), trial.scored),
        }
        if not config.single_scan:
            methods["ros_pcc, streaming"] = trial.streaming(Pipeline(config), trial.scored)
        return score_all(trial, methods)


def evaluate_ablations(folder: Path, config: Config, every: int, others: list[Path]) -> Table:
    """Change one thing at a time, as the paper does. `others` are weights files to compare."""
    preset = config.sampling
    variants = {
        "the preset": preset,
        "one pass, no diffusion": replace(preset, steps=1),  # x_T says nothing: this is the prior
        **{name: replace(preset, **change) for name, change in ABLATIONS.items()},
    }
    pipelines = {name: Pipeline(config, variant) for name, variant in variants.items()}
    pipelines |= {str(path): Pipeline(replace(config, weights=str(path))) for path in others}
    weights = {} if config.single_scan else {"off": 0, "on": preset.temporal_weight}
    with Trial.open(folder, every) as trial:
        methods = {
            name: trial.alone(pipeline, trial.scored) for name, pipeline in pipelines.items()
        }
        for name, weight in weights.items():
            pipeline = Pipeline(config, replace(preset, temporal_weight=weight))
            methods[f"streaming, temporal fusion {name}"] = trial.streaming(pipeline, trial.scored)
        return score_all(trial, methods)
