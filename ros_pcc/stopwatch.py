"""Says where a scan's time goes."""

import time
from collections import defaultdict

import torch


class Stopwatch:
    """Books the time since the last lap to a stage. It does nothing until it is started."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.seconds: dict[str, float] | None = None
        self.last = 0.0

    def start(self) -> dict[str, float]:
        """Return the seconds of each stage, which the laps from now on add to."""
        self.seconds, self.last = defaultdict(float), time.perf_counter()
        return self.seconds

    def lap(self, stage: str) -> None:
        if self.seconds is None:
            return
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        then, self.last = self.last, time.perf_counter()
        self.seconds[stage] += self.last - then
