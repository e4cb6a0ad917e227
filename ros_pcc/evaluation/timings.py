"""What a benchmark measured, and the table that shows it."""

import resource
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import torch

from ros_pcc.device import describe_device
from ros_pcc.objects.completer import ObjectCompleter
from ros_pcc.scan import Scan
from ros_pcc.stopwatch import Stopwatch

YARDSTICK, WHOLE = "KISS-ICP alone", "whole pipeline"
STAGES = ("decode", "odometry", "memory", "voxelise", "network", "fusion", "points", "publish")


class Timings:
    def __init__(self, device: torch.device, mixed: bool = True) -> None:
        self.device, self.mixed = device, mixed
        self.scans: list[dict[str, float]] = []  # the seconds of each stage, and of the whole
        self.points: list[tuple[int, int]] = []  # in and out
        if device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(device)

    def add(self, stages: dict[str, float], points_in: int, points_out: int) -> None:
        whole = sum(seconds for stage, seconds in stages.items() if stage != YARDSTICK)
        self.scans.append(defaultdict(float, stages | {WHOLE: whole}))
        self.points.append((points_in, points_out))

    def report(self) -> str:
        points_in, points_out = np.median(self.points, axis=0)
        lines = [
            describe_device(self.device, self.mixed),
            f"{len(self.scans)} scans; median points: {points_in:,.0f} in, {points_out:,.0f} out",
            f"{'ms a scan':16}{'median':>8}{'95%':>8}{'worst':>8}",
        ]
        medians = {}
        for stage in (*STAGES, WHOLE, YARDSTICK):
            if any(seconds := [scan[stage] for scan in self.scans]):
                figures = 1e3 * np.quantile(seconds, [0.5, 0.95, 1])
                lines.append(f"{stage:16}" + "".join(f"{figure:8.1f}" for figure in figures))
                medians[stage] = figures[0]
        if YARDSTICK in medians:
            lines.append(f"whole pipeline / KISS-ICP: {medians[WHOLE] / medians[YARDSTICK]:.1f}")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        lines.append(f"peak memory: {peak / 1e9:.2f} GB")
        if self.device.type == "cuda":
            lines[-1] += f", and {torch.cuda.max_memory_reserved(self.device) / 1e9:.2f} on the GPU"
        return "\n".join(lines)


def time_objects(completer: ObjectCompleter, objects: Iterable[Scan]) -> Timings:
    timings, watch = Timings(completer.device, mixed=False), Stopwatch(completer.device)
    for partial in objects:
        stages = watch.start()
        cloud = completer.complete(partial).cloud
        watch.lap("object")
        timings.add(stages, len(partial.points), len(cloud))
    return timings
