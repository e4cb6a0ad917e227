"""Times the pipeline, with KISS-ICP alone on the same scans as the yardstick."""

import resource
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from kiss_icp.config import load_config
from kiss_icp.kiss_icp import KissICP

from ros_pcc.io.recording import Entry
from ros_pcc.objects.completer import ObjectCompleter
from ros_pcc.pipeline import Pipeline
from ros_pcc.scan import Scan


def peak_memory() -> int:
    """Return the most bytes that the whole process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


@dataclass(frozen=True)
class Timings:
    seconds: dict[str, list[float]]  # for each stage, one for each scan
    points_in: list[int]
    points_out: list[int]
    peak_bytes: int = field(default_factory=peak_memory)


def benchmark(pipeline: Pipeline, scans: Iterable[tuple[Entry, Scan]]) -> Timings:
    """Run every scan. A dense cloud ends in host memory, so a GPU's work is all counted."""
    yardstick = KissICP(load_config(None))
    seconds: dict[str, list[float]] = defaultdict(list)
    points_in, points_out = [], []
    for entry, scan in scans:
        start = time.perf_counter()
        yardstick.register_frame(scan.points.astype(np.float64), np.empty(0))
        began = time.perf_counter()
        registration = pipeline.odometry.register(scan, entry.stamp / 1e9)
        registered = time.perf_counter()
        cloud = pipeline.complete(registration)
        ended = time.perf_counter()
        seconds["KISS-ICP alone"].append(began - start)
        seconds["odometry"].append(registered - began)
        seconds["completion"].append(ended - registered)
        seconds["whole pipeline"].append(ended - began)
        points_in.append(len(scan.points))
        points_out.append(len(cloud))
    return Timings(seconds, points_in, points_out)


def benchmark_objects(completer: ObjectCompleter, objects: Iterable[tuple[Entry, Scan]]) -> Timings:
    seconds, points_in, points_out = [], [], []
    for _, partial in objects:
        began = time.perf_counter()
        cloud = completer.complete(partial).cloud
        seconds.append(time.perf_counter() - began)
        points_in.append(len(partial.points))
        points_out.append(len(cloud))
    return Timings({"object": seconds}, points_in, points_out)
