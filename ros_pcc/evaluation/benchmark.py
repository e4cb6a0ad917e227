"""Times the pipeline from message to message, beside KISS-ICP alone on the same scans."""

from collections.abc import Iterable

import numpy as np
from kiss_icp.config import load_config
from kiss_icp.kiss_icp import KissICP

from ros_pcc.evaluation.timings import YARDSTICK, Timings
from ros_pcc.io.bag_types import cloud_from, cloud_of, serialised
from ros_pcc.io.pointcloud2 import as_rows, decode
from ros_pcc.io.recording import Entry
from ros_pcc.pipeline import Pipeline
from ros_pcc.scan import DENSE_FIELDS, Scan


def benchmark(pipeline: Pipeline, scans: Iterable[tuple[Entry, Scan]]) -> Timings:
    """Messages are serialised as DDS carries them, but not sent: no ROS is needed."""
    yardstick = KissICP(load_config(None))
    timings, watch = Timings(pipeline.device), pipeline.completer.watch
    for entry, scan in scans:
        message = serialised(cloud_of(entry, *as_rows(scan)))
        points = scan.points.astype(np.float64)
        stages = watch.start()
        yardstick.register_frame(points, np.empty(0))
        watch.lap(YARDSTICK)
        decoded = decode(cloud_from(message))
        watch.lap("decode")
        registration = pipeline.odometry.register(decoded, entry.stamp / 1e9, entry.frame_id)
        watch.lap("odometry")
        cloud = pipeline.complete(registration)
        serialised(cloud_of(entry, cloud, DENSE_FIELDS))
        watch.lap("publish")
        timings.add(stages, len(points), len(cloud))
    return timings
