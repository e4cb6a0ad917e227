"""The training loop, with progress, checkpoints and resume."""

import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import torch
from torch.utils.data import DataLoader
from tqdm import tqdm

from ros_pcc.device import choose_device, mixed_precision
from ros_pcc.errors import InputError
from ros_pcc.io.kitti import Drive
from ros_pcc.scene.grid import Grid
from ros_pcc.scene.network import Architecture, SceneNetwork
from ros_pcc.scene.weights import load_weights, save_weights
from ros_pcc.training.examples import Batch, Examples
from ros_pcc.training.loss import WEIGHTS, scene_losses
from ros_pcc.training.muon import Muon

WARM_UP_STEPS = 50
WEIGHT_DECAY = 0.1
CHECKPOINT_SECONDS = 60
REPORT_STEPS = 100


@dataclass(frozen=True)
class Recipe:
    steps: int
    batch_size: int
    learning_rate: float
    seed: int

    def rate_at(self, step: int) -> float:
        """Warm up, hold for the first half, then fall linearly to 0."""
        return self.learning_rate * min((step + 1) / WARM_UP_STEPS, 1, 2 * (1 - step / self.steps))


class Trainer:
    """A network and its optimisers, new or taken up from `checkpoint` if that exists."""

    def __init__(self, checkpoint: Path, recipe: Recipe, device: torch.device) -> None:
        self.checkpoint, self.recipe, self.device = checkpoint, recipe, device
        torch.manual_seed(recipe.seed)
        self.network, state = (
            load_weights(checkpoint)
            if checkpoint.exists()
            else (SceneNetwork(Grid(), Architecture()), {})
        )
        self.network.to(device)
        self.step = int(state.pop("step", 0))
        weights = list(self.network.parameters())
        self.optimisers = {
            "muon": Muon([w for w in weights if w.ndim == 4], recipe.learning_rate, WEIGHT_DECAY),
            "adamw": torch.optim.AdamW(
                [w for w in weights if w.ndim != 4], betas=(0.9, 0.99), weight_decay=0.01
            ),
        }
        saved = {name: optimiser.state_dict() for name, optimiser in self.optimisers.items()}
        for key, value in state.items():
            name, index, field = key.split(".")
            saved[name]["state"].setdefault(int(index), {})[field] = value
        for name, optimiser in self.optimisers.items():
            optimiser.load_state_dict(saved[name])

    def learn(self, batch: Batch) -> dict[str, float]:
        """Take one step, and return its losses."""
        generator = torch.Generator(self.device).manual_seed(self.recipe.seed + self.step)
        batch = Batch(*(part.to(self.device) for part in batch))
        with mixed_precision(self.device):
            losses = scene_losses(self.network, batch, generator)
        self.network.zero_grad()
        torch.stack([WEIGHTS[name] * loss for name, loss in losses.items()]).sum().backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, error_if_nonfinite=True)
        for optimiser in self.optimisers.values():
            optimiser.param_groups[0]["lr"] = self.recipe.rate_at(self.step)
            with mixed_precision(self.device):  # Muon's matrix products
                optimiser.step()
        self.step += 1
        return {name: loss.item() for name, loss in losses.items()}

    def save(self) -> None:
        state = {
            f"{name}.{index}.{field}": value
            for name, optimiser in self.optimisers.items()
            for index, fields in optimiser.state_dict()["state"].items()
            for field, value in fields.items()
        }
        state["step"] = torch.tensor(self.step)
        save_weights(self.checkpoint, self.network, torch.float32, state)


def find_drives(folders: list[Path]) -> list[Drive]:
    """Open each folder as a drive, or as a folder of drives."""
    inner = [sorted(scans.parent for scans in folder.glob("*/velodyne")) for folder in folders]
    return [Drive.open(d) for found, f in zip(inner, folders, strict=True) for d in found or [f]]


def train_scene(
    folders: list[Path], output: Path, recipe: Recipe, device: str = "auto", workers: int = 0
) -> Path:
    """Train until `recipe.steps`, going on from the checkpoint in `output`. Return the weights."""
    drives, weights = find_drives(folders), output / "scene.safetensors"
    trainer = Trainer(output / "checkpoint.safetensors", recipe, choose_device(device))
    if weights.exists() and not trainer.checkpoint.exists():
        raise InputError(f"{weights}: exists with no checkpoint to resume; choose another folder")
    output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="maps-", dir=output) as maps:
        examples = Examples(
            drives, Path(maps), trainer.network.grid, recipe.batch_size, recipe.seed
        )
        steps = range(trainer.step, recipe.steps)
        loader = DataLoader(examples, batch_size=None, sampler=steps, num_workers=workers)
        recent: dict[str, list[float]] = defaultdict(list)
        saved_at = time.monotonic()
        for batch in tqdm(loader, "train", recipe.steps, initial=trainer.step, disable=None):
            for name, loss in trainer.learn(batch).items():
                recent[name].append(loss)
            if trainer.step % REPORT_STEPS == 0 or trainer.step == recipe.steps:
                report = "  ".join(f"{name} {fmean(values):.4f}" for name, values in recent.items())
                tqdm.write(f"step {trainer.step}/{recipe.steps}  {report}")
                recent.clear()
            if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                trainer.save()
                saved_at = time.monotonic()
    trainer.save()
    save_weights(weights, trainer.network)
    return weights
