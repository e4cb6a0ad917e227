"""CUDA graphs: hundreds of small kernels for the price of one launch."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_map_only, tree_unflatten

Output = TypeVar("Output")


class Replayed(Generic[Output]):
    """Calls a function of tensors: as it is on a CPU, and as a recorded graph on CUDA.

    A graph has fixed shapes, so every input is padded with zeros along its first axis, to a power
    of two, and every output is cut to the first input's rows. The function must give those rows
    the same values either way, draw nothing at random, and never wait for the device.
    """

    def __init__(self, function: Callable[..., Output]) -> None:
        self.function = function
        self.recordings: dict[Any, tuple[list[Any], Callable[[], Output]]] = {}

    def __call__(self, *arguments: Any) -> Output:
        first = tree_flatten(arguments)[0][0]
        if not first.is_cuda:
            return self.function(*arguments)
        with torch.cuda.device(first.device):
            return self.padded(record, *arguments)

    def padded(self, recorder: Callable[..., Callable[[], Output]], *arguments: Any) -> Output:
        given, structure = tree_flatten(arguments)  # tensors, and None
        rows = len(given[0])
        size = 1 << max(rows - 1, 0).bit_length()
        key = size, *(None if part is None else part.shape[1:] for part in given)
        if key not in self.recordings:
            fixed = tree_map_only(Tensor, lambda t: t.new_zeros(size, *t.shape[1:]), given)
            inputs = tree_unflatten(fixed, structure)
            self.recordings[key] = fixed, recorder(lambda: self.function(*inputs))
        fixed, replay = self.recordings[key]
        for buffer, part in zip(fixed, given, strict=True):
            if part is not None:
                buffer[: len(part)].copy_(part)
                buffer[len(part) :].zero_()
        return tree_map_only(Tensor, lambda output: output[:rows].clone(), replay())


def record(call: Callable[[], Output]) -> Callable[[], Output]:
    """Return a call that does the same on the current CUDA device, into the same tensors."""
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        call()  # libraries set themselves up in a first call, which a graph cannot hold
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
        output = call()

    def replay() -> Output:
        graph.replay()
        return output

    return replay
