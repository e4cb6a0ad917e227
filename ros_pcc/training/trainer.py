"""The training loop, with progress, checkpoints and resume."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Generic

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from ros_pcc.device import mixed_precision
from ros_pcc.errors import InputError
from ros_pcc.training.muon import Muon
from ros_pcc.training.reuse import batch_for, reused
from ros_pcc.training.team import Team
from ros_pcc.weights_file import Network, WeightsFormat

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
    reuse: int = 1  # steps that learn from each batch

    def rate_at(self, step: int) -> float:
        """Warm up, hold for the first half, then fall linearly to 0."""
        return self.learning_rate * min((step + 1) / WARM_UP_STEPS, 1, 2 * (1 - step / self.steps))


@dataclass(frozen=True)
class Course(Generic[Network]):
    """What sets the training of one model apart from another's."""

    format: WeightsFormat[Network]
    untrained: Callable[[], Network]
    losses: Callable[[Network, Any, torch.Generator], dict[str, Tensor]]  # of a batch
    loss_weights: dict[str, float]
    suits_muon: Callable[[Tensor], bool]  # AdamW takes the other weights
    fine_tunes: bool = False  # `untrained` gives weights that were trained on other data


class Lesson(torch.nn.Module, Generic[Network]):
    """The losses as a forward pass, which is what DistributedDataParallel wraps."""

    def __init__(self, course: Course[Network], network: Network) -> None:
        super().__init__()
        self.course, self.network = course, network

    def forward(self, batch: Any, generator: torch.Generator) -> dict[str, Tensor]:
        return self.course.losses(self.network, batch, generator)


class Trainer(Generic[Network]):
    """A network and its optimisers, new or taken up from `checkpoint` if that exists."""

    def __init__(
        self, course: Course[Network], checkpoint: Path, recipe: Recipe, team: Team
    ) -> None:
        self.course, self.checkpoint, self.recipe = course, checkpoint, recipe
        self.team, self.device = team, team.device
        torch.manual_seed(recipe.seed)
        self.network, state = (
            course.format.load(checkpoint) if checkpoint.exists() else (course.untrained(), {})
        )
        self.network.to(self.device)
        self.step = int(state.pop("step", 0))
        if self.step and bool(state.pop("fine_tuned", False)) != course.fine_tunes:
            began = "from nothing" if course.fine_tunes else "from other weights"
            raise InputError(f"{checkpoint}: that run began {began}; choose another folder")
        if not team.agrees_on(self.step):
            raise InputError(f"{checkpoint}: differs between the machines; copy it to all of them")
        self.lesson = team.share_gradients(Lesson(course, self.network))
        weights = list(self.network.parameters())
        self.optimisers = {
            "muon": Muon(
                [w for w in weights if course.suits_muon(w)], recipe.learning_rate, WEIGHT_DECAY
            ),
            "adamw": torch.optim.AdamW(
                [w for w in weights if not course.suits_muon(w)],
                betas=(0.9, 0.99),
                weight_decay=0.01,
            ),
        }
        saved = {name: optimiser.state_dict() for name, optimiser in self.optimisers.items()}
        for key, value in state.items():
            name, index, field = key.split(".")
            saved[name]["state"].setdefault(int(index), {})[field] = value
        for name, optimiser in self.optimisers.items():
            optimiser.load_state_dict(saved[name])

    def own(self, number: int) -> int:
        """Number this process's batches and seeds apart from the others' in the team."""
        return number * self.team.size + self.team.rank

    def batches_left(self, examples: Dataset[Any], workers: int) -> Iterator[Any]:
        def load(numbers: list[int]) -> Iterator[Any]:
            for batch in DataLoader(
                examples,
                batch_size=None,
                sampler=numbers,
                num_workers=workers,
                pin_memory=self.device.type == "cuda",
                # Python 3.14's default would give each worker a copy of all the shapes.
                multiprocessing_context="fork" if workers else None,
            ):
                yield type(batch)(*(part.to(self.device, non_blocking=True) for part in batch))

        steps = range(self.step, self.recipe.steps)
        return reused([self.own(batch_for(step, self.recipe.reuse)) for step in steps], load)

    def learn(self, batch: Any) -> dict[str, float]:
        """Take one step, and return its losses."""
        seed = self.recipe.seed + self.own(self.step)
        generator = torch.Generator(self.device).manual_seed(seed)
        with mixed_precision(self.device):
            losses = self.lesson(batch, generator)
        self.network.zero_grad()
        weights = self.course.loss_weights
        torch.stack([weights[name] * loss for name, loss in losses.items()]).sum().backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, error_if_nonfinite=True)
        for optimiser in self.optimisers.values():
            optimiser.param_groups[0]["lr"] = self.recipe.rate_at(self.step)
            with mixed_precision(self.device):  # Muon's matrix products
                optimiser.step()
        self.step += 1
        return {name: loss.item() for name, loss in losses.items()}

    def save(self) -> None:
        if self.team.rank:
            return
        state = {
            f"{name}.{index}.{field}": value
            for name, optimiser in self.optimisers.items()
            for index, fields in optimiser.state_dict()["state"].items()
            for field, value in fields.items()
        }
        state["step"] = torch.tensor(self.step)
        if self.course.fine_tunes:
            state["fine_tuned"] = torch.tensor(True)
        self.course.format.save(self.checkpoint, self.network, torch.float32, state)

    def run(self, examples: Dataset[Any], workers: int) -> None:
        """Learn up to the recipe's last step, with reports and checkpoints."""
        steps, silent = self.recipe.steps, self.team.rank > 0
        loader = self.batches_left(examples, workers)
        recent: dict[str, list[float]] = defaultdict(list)
        saved_at = learnt_at = time.monotonic()
        for batch in tqdm(loader, "train", steps, initial=self.step, disable=silent or None):
            loaded_at = time.monotonic()
            for name, loss in self.learn(batch).items():
                recent[name].append(loss)
            recent["load_s"].append(loaded_at - learnt_at)
            recent["learn_s"].append((learnt_at := time.monotonic()) - loaded_at)
            if not silent and (self.step % REPORT_STEPS == 0 or self.step == steps):
                report = "  ".join(f"{name} {fmean(values):.4f}" for name, values in recent.items())
                tqdm.write(f"step {self.step}/{steps}  {report}")
                recent.clear()
            if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                self.save()
                saved_at = time.monotonic()
        self.save()


def train(
    course: Course[Network],
    examples: Callable[[Network], Dataset[Any]],
    output: Path,
    recipe: Recipe,
    team: Team,
    workers: int,
) -> Path:
    """Train until `recipe.steps`, going on from the checkpoint in `output`. Return the weights."""
    weights = output / course.format.shipped.name
    trainer = Trainer(course, output / "checkpoint.safetensors", recipe, team)
    if weights.exists() and not trainer.checkpoint.exists():
        raise InputError(f"{weights}: exists with no checkpoint to resume; choose another folder")
    output.mkdir(parents=True, exist_ok=True)
    trainer.run(examples(trainer.network), workers)
    if not team.rank:
        course.format.save(weights, trainer.network)
    return weights
