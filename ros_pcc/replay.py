"""CUDA graphs: hundreds of small kernels for the price of one launch."""

import gc
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_map_only, tree_unflatten

Output = TypeVar("Output")
Calls = dict[int, Callable[[], Any]]  # for each size, the largest first


class Replayed(Generic[Output]):
    """Calls a function of tensors: as it is on a CPU, and as a recorded graph on CUDA.

    A graph has fixed shapes, so every input is padded with zeros along its first axis, to one of
    `sizes`, and every output is cut to the first input's rows. The function must give those rows
    the same values either way, draw nothing at random, and never wait for the device.
    """

    def __init__(self, function: Callable[..., Output], sizes: Sequence[int]) -> None:
        self.function, self.sizes = function, sorted(sizes, reverse=True)
        self.recordings: dict[Any, tuple[list[Any], Calls]] = {}

    def __call__(self, *arguments: Any) -> Output:
        first = tree_flatten(arguments)[0][0]
        if not first.is_cuda or len(first) > self.sizes[0]:
            return self.function(*arguments)
        with torch.cuda.device(first.device):
            return self.padded(record, *arguments)

    def padded(self, recorder: Callable[[Calls], Calls], *arguments: Any) -> Output:
        """The first call with these kinds of arguments records all sizes, on the same buffers."""
        given, structure = tree_flatten(arguments)  # tensors, and None
        kinds = tuple(None if part is None else part.shape[1:] for part in given)
        if kinds not in self.recordings:
            buffers = tree_map_only(
                Tensor, lambda t: t.new_zeros(self.sizes[0], *t.shape[1:]), given
            )
            inputs = tree_unflatten(buffers, structure)
            calls: Calls = {n: partial(self.function, *first_rows(inputs, n)) for n in self.sizes}
            self.recordings[kinds] = buffers, recorder(calls)
        buffers, replays = self.recordings[kinds]
        rows = len(given[0])
        size = min(size for size in self.sizes if size >= rows)
        for buffer, part in zip(buffers, given, strict=True):
            if part is not None:
                buffer[: len(part)].copy_(part)
                buffer[len(part) : size].zero_()
        return tree_map_only(Tensor, Tensor.clone, first_rows(replays[size](), rows))


def first_rows(tensors: Any, count: int) -> Any:
    return tree_map_only(Tensor, lambda tensor: tensor[:count], tensors)


def record(calls: Calls) -> Calls:
    """Return calls that do the same on the current CUDA device. Each may spoil another's output."""

    def replay(graph: torch.cuda.CUDAGraph, output: Any) -> Any:
        graph.replay()
        return output

    gc.collect()  # a discarded graph must not be freed in the middle of a recording
    side, pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
    replays: Calls = {}
    for size, call in calls.items():
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            call()  # libraries set themselves up in a first call, which a graph cannot hold
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool, side, capture_error_mode="thread_local"):
            replays[size] = partial(replay, graph, call())
    return replays
