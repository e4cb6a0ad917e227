"""CUDA graphs: hundreds of small kernels for the price of one launch."""

import gc
import threading
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_map_only, tree_unflatten

Output = TypeVar("Output")
Calls = dict[int, Callable[[], Any]]  # for each size, the largest first

POINT_SIZES = (2**15, 2**17, 2**18, 2**19, 2**20)

_lock = threading.Lock()  # threads share the buffers
_thread = threading.local()


class Replayed(Generic[Output]):
    """Calls a function of tensors: as it is on a CPU, and as a recorded graph on CUDA.

    A graph has fixed shapes. So all arguments but the first `whole` ones are padded with zeros
    along their first axis, to one of `sizes`. If the function works `per_row`, every output is cut
    back to the rows of the first of them. The padding must change no result, and the function must
    draw nothing at random, and never wait for the device.
    """

    def __init__(
        self,
        function: Callable[..., Output],
        sizes: Sequence[int],
        whole: int = 0,
        per_row: bool = True,
    ) -> None:
        self.function, self.sizes = function, sorted(sizes, reverse=True)
        self.whole, self.per_row = whole, per_row
        self.recordings: dict[Any, tuple[list[Tensor], Calls]] = {}

    def __call__(self, *arguments: Any) -> Output:
        first = arguments[self.whole]
        while not isinstance(first, Tensor):
            first = first[0]
        if not first.is_cuda or len(first) > self.sizes[0] or getattr(_thread, "records", False):
            return self.function(*arguments)
        with _lock, torch.cuda.device(first.device):
            return self.padded(record, *arguments)

    def padded(self, recorder: Callable[[Calls], Calls], *arguments: Any) -> Output:
        """The first call with these kinds of arguments records all sizes, on the same buffers."""
        fixed, rows = (tree_flatten(a)[0] for a in self._parted(arguments))
        kinds = (
            *((part.shape, part.device) if isinstance(part, Tensor) else part for part in fixed),
            *(None if part is None else (part.shape[1:], part.device) for part in rows),
        )
        if kinds not in self.recordings:
            self.recordings[kinds] = self._recorded(recorder, arguments)
        buffers, replays = self.recordings[kinds]
        fixed, rows, count = tensors_in(fixed), tensors_in(rows), len(rows[0])
        size = min(size for size in self.sizes if size >= count)
        pairs = list(zip(buffers[len(fixed) :], (part.shape[0] for part in rows), strict=True))
        places = buffers[: len(fixed)] + [buffer[:length] for buffer, length in pairs]
        torch._foreach_copy_(places, fixed + rows)
        torch._foreach_zero_([buffer[length:size] for buffer, length in pairs])
        outputs, structure = replays[size]()
        cut = slice(count) if self.per_row else ...
        copies = [part[cut].clone() if isinstance(part, Tensor) else part for part in outputs]
        return tree_unflatten(copies, structure)

    def _parted(self, arguments: tuple[Any, ...]) -> tuple[Any, Any]:
        return arguments[: self.whole], arguments[self.whole :]

    def _recorded(
        self, recorder: Callable[[Calls], Calls], arguments: tuple[Any, ...]
    ) -> tuple[list[Tensor], Calls]:
        def call(size: int) -> Any:
            some = tree_map_only(Tensor, lambda buffer: buffer[:size], rows)
            return tree_flatten(self.function(*fixed, *some))

        fixed, rows = self._parted(arguments)
        fixed = tree_map_only(Tensor, Tensor.clone, fixed)
        rows = tree_map_only(Tensor, lambda t: t.new_zeros(self.sizes[0], *t.shape[1:]), rows)
        _thread.records = True  # a graph takes in those of the functions that it calls
        try:
            replays = recorder({size: partial(call, size) for size in self.sizes})
        finally:
            _thread.records = False
        return tensors_in(tree_flatten((fixed, rows))[0]), replays


def replayed(
    sizes: Sequence[int] = POINT_SIZES, whole: int = 0, per_row: bool = True
) -> Callable[[Callable[..., Output]], Callable[..., Output]]:
    """Make a function or a method a `Replayed` one, whose graphs all callers share."""

    def decorate(function: Callable[..., Output]) -> Callable[..., Output]:
        graphs = Replayed(function, sizes, whole, per_row)
        return wraps(function)(lambda *arguments: graphs(*arguments))

    return decorate


def tensors_in(parts: list[Any]) -> list[Tensor]:
    return [part for part in parts if isinstance(part, Tensor)]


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
