"""sensor_msgs/PointCloud2 to and from arrays. Messages of rclpy and of rosbags both fit."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ros_pcc.errors import InputError
from ros_pcc.scan import Scan, check_size

CLOUD = "sensor_msgs/msg/PointCloud2"
TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8", 9: "i8", 10: "u8"}
FLOAT32 = 7
INTENSITY_NAMES = ("intensity", "scalar_intensity", "i", "reflectivity", "reflectance", "remission")
TIME_NAMES = ("time", "t", "timestamp", "time_stamp", "offset_time")
TIME_UNITS = (1.0, 1e-3, 1e-6, 1e-9)
NEAR_STAMP = 0.5  # seconds


def stamp_of(message: Any) -> int:
    """Return the header's stamp in nanoseconds."""
    return int(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)


def livox_hint(types: Iterable[str]) -> str:
    """Explain the commonest reason for there being no clouds, if these message types show it."""
    found = any(re.fullmatch(r"livox_\w+/msg/CustomMsg", kind) for kind in types)
    return "; set the Livox driver's xfer_format to 0 for PointCloud2" if found else ""


def columns_of(message: Any) -> dict[str, np.ndarray]:
    """Return a (height, width) view of each field that a Scan has a use for."""
    shape = message.height, message.width
    check_size(message.height * message.width)
    row_step = max(message.row_step, message.width * message.point_step)  # some drivers leave it 0
    needed = (message.height - 1) * row_step + message.width * message.point_step
    if not all(shape):
        raise InputError("the cloud is empty")
    if len(message.data) < needed:
        raise InputError(f"data: {len(message.data)} bytes, but the cloud's size needs {needed}")
    columns = {}
    for field in message.fields:
        if field.name.lower() not in ("x", "y", "z", *INTENSITY_NAMES, *TIME_NAMES):
            continue
        if field.datatype not in TYPES:
            raise InputError(f"field {field.name}: unknown datatype {field.datatype}")
        dtype = np.dtype((">" if message.is_bigendian else "<") + TYPES[field.datatype])
        if field.offset + dtype.itemsize > message.point_step:
            raise InputError(f"field {field.name}: ends past point_step {message.point_step}")
        strides = row_step, message.point_step
        columns[field.name] = np.ndarray(shape, dtype, message.data, field.offset, strides)
    return columns


def scan_from_columns(named: Mapping[str, np.ndarray]) -> Scan:
    """Pick a Scan's columns by the names that drivers and tools give them."""
    columns = {name.lower(): values.ravel() for name, values in named.items()}
    if missing := [axis for axis in "xyz" if axis not in columns]:
        raise InputError(f"field {missing[0]}: the cloud has no such field")
    intensity, times = (
        next((columns[name] for name in names if name in columns), None)
        for names in (INTENSITY_NAMES, TIME_NAMES)
    )
    return Scan.from_points(np.column_stack([columns[axis] for axis in "xyz"]), intensity, times)


def seconds_from_stamp(times: np.ndarray, stamp: float) -> np.ndarray | None:
    """Read point times in any unit, absolute or relative. A sweep lasts under a second."""
    known = np.isfinite(times)
    if known.any() and not known.all():
        times = np.where(known, times, np.median(times[known]))
    span = times.max() - times.min() if known.any() else 0
    unit = next((unit for unit in TIME_UNITS if 0 < span * unit < 1), None)
    if unit is None:
        return None
    seconds = times * unit
    # Times on the sensor's own clock fit neither zero: then the stamp is the first point's.
    zero = next((z for z in (0.0, stamp) if abs(seconds.min() - z) < NEAR_STAMP), seconds.min())
    return seconds - zero


@np.errstate(over="ignore", invalid="ignore")  # any bytes may come
def decode(message: Any) -> Scan:
    scan = scan_from_columns(columns_of(message))
    if scan.times is None:
        return scan
    return replace(scan, times=seconds_from_stamp(scan.times, stamp_of(message) / 1e9))


def as_rows(scan: Scan) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return a scan as float32 rows, and the names of their columns."""
    columns = {"intensity": scan.intensity} | ({} if scan.times is None else {"time": scan.times})
    rows = np.column_stack([scan.points, *columns.values()]).astype("<f4", copy=False)
    return rows, ("x", "y", "z", *columns)


def layout(rows: np.ndarray, names: tuple[str, ...], field: Callable[..., Any]) -> dict[str, Any]:
    """Return all of a message but its header and data, for float32 rows."""
    return {
        "height": 1,
        "width": len(rows),
        "fields": [
            field(name=name, offset=4 * index, datatype=FLOAT32, count=1)
            for index, name in enumerate(names)
        ],
        "is_bigendian": False,
        "point_step": 4 * len(names),
        "row_step": rows.nbytes,
        "is_dense": True,
    }
