"""How often generated points of each confidence lie near the truth."""

from pathlib import Path

import numpy as np
from tqdm import tqdm

from ros_pcc.config import Config
from ros_pcc.evaluation.metrics import Table, tree_of
from ros_pcc.evaluation.trial import Trial
from ros_pcc.pipeline import Pipeline
from ros_pcc.scene.confidence import NEAR, REMEMBERED


def evaluate_confidence(folder: Path, config: Config, every: int) -> Table:
    """For each tenth of confidence, give the per cent of generated points in it, and of hits."""
    with Trial.open(folder, every) as trial:
        methods = {"single": trial.alone(Pipeline(config), trial.scored)}
        if not config.single_scan:
            methods["stream"] = trial.streaming(Pipeline(config), trial.scored)
        counts, hits = ({name: np.zeros(11) for name in methods} for _ in range(2))
        for index in tqdm(trial.scored, "evaluate", unit="scan", disable=None):
            truth = tree_of(trial.truth(index))
            for name, clouds in methods.items():
                cloud = next(clouds)
                cloud = cloud[cloud[:, 4] < np.float32(REMEMBERED)]
                near = truth.query(cloud[:, :3], distance_upper_bound=NEAR, workers=-1)[0] < NEAR
                tenths = np.round(10 * cloud[:, 4]).astype(int)
                counts[name] += np.bincount(tenths, minlength=11)
                hits[name] += np.bincount(tenths, near, minlength=11)
    table: Table = {}
    for tenth in np.flatnonzero(sum(counts.values())):
        row = table[f"confidence {tenth / 10}"] = {}
        for name, count in counts.items():
            row[f"{name}: points %"] = 100 * count[tenth] / max(count.sum(), 1)
            row[f"{name}: near %"] = 100 * hits[name][tenth] / (count[tenth] or np.nan)
    return table
