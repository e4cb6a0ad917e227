"""Learns from each batch several times, as a GPU takes examples faster than CPUs prepare them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Batch = TypeVar("Batch")
SPACING = 2  # new batches between two uses of one


def batch_for(step: int, uses: int) -> int:
    """Return the number of a step's batch: a new one, or in between, older and older ones."""
    newest, turn = divmod(step, uses)
    return (newest - turn * SPACING) % (newest + 1)


def reused(numbers: Sequence[int], load: Callable[[list[int]], Iterable[Batch]]) -> Iterator[Batch]:
    """Yield the batches with these numbers. Each is loaded once, and kept until its last use."""
    last_use = {number: step for step, number in enumerate(numbers)}
    fresh, kept = iter(load(list(last_use))), {}
    for step, number in enumerate(numbers):
        if number not in kept:
            kept[number] = next(fresh)
        yield kept.pop(number) if last_use[number] == step else kept[number]
