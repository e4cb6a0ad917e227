"""The processes that `torchrun` starts train as one. A process alone is a team of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed, nn

from ros_pcc.device import choose_device

PATIENCE = timedelta(days=1)  # the others wait while the first prepares a long bag
MOST_WORKERS = 12


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    def usual_workers(self) -> int:
        """How many processes should prepare examples. On a CPU they would only take its cores."""
        spare = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1
        return max(min(spare, MOST_WORKERS), 0) if self.device.type == "cuda" else 0

    def share_gradients(self, module: nn.Module) -> nn.Module:
        return module if self.size == 1 else nn.parallel.DistributedDataParallel(module)

    def agrees_on(self, value: object) -> bool:
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values == [value] * self.size

    @contextmanager
    def leader_first(self) -> Iterator[None]:
        """Hold the others back until the first is through, so that they find its files."""
        if self.rank:
            distributed.barrier()
        yield
        if self.size > 1 and not self.rank:
            distributed.barrier()


@contextmanager
def join_team(device_name: str) -> Iterator[Team]:
    device = choose_device(device_name)
    if not distributed.is_torchelastic_launched():
        yield Team(device)
        return
    if device.type == "cuda":
        device = choose_device(f"cuda:{os.environ['LOCAL_RANK']}")
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
    try:
        yield Team(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
