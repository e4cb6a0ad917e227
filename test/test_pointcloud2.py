import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from ros_pcc import InputError
from ros_pcc.io.pointcloud2 import TYPES, decode

STORE = get_typestore(Stores.ROS2_HUMBLE)
STAMP = 1_700_000_000
POINTS = np.random.default_rng(0).uniform(-50, 50, (12, 3)).astype(np.float32)
INTENSITY, SWEEP = np.arange(12), np.linspace(0, 0.1, 12)
XYZ = {"x": ("f4", 0), "y": ("f4", 4), "z": ("f4", 8)}


def message(fields, step, times=SWEEP, order="<", height=1, padding=0):
    formats, offsets = zip(*fields.values(), strict=True)
    layout = {"names": list(fields), "formats": [order + kind for kind in formats]}
    rows = np.zeros(12, layout | {"offsets": offsets, "itemsize": step})
    for name in fields:
        rows[name] = dict(zip("xyz", POINTS.T, strict=True), intensity=INTENSITY).get(name, times)
    data = np.pad(rows.view(np.uint8).reshape(height, -1), ((0, 0), (0, padding)))
    codes = {kind: code for code, kind in TYPES.items()}
    field, types = STORE.types["sensor_msgs/msg/PointField"], STORE.types
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](STAMP, 0), "lidar")
    described = [field(name, offset, codes[kind], 1) for name, (kind, offset) in fields.items()]
    return types["sensor_msgs/msg/PointCloud2"](
        header,
        height,
        12 // height,
        described,
        order == ">",
        step,
        data.shape[1],
        data.ravel(),
        False,
    )


@pytest.mark.parametrize(
    ("name", "field", "step", "times", "expected"),
    [
        pytest.param("time", ("f4", 18), 22, SWEEP - 0.1, SWEEP - 0.1, id="velodyne"),
        pytest.param("t", ("u4", 20), 48, SWEEP * 1e9, SWEEP, id="ouster"),
        pytest.param("timestamp", ("f8", 18), 26, (STAMP + SWEEP) * 1e9, SWEEP, id="livox"),
        pytest.param("timestamp", ("f8", 18), 26, STAMP + SWEEP, SWEEP, id="hesai"),
        pytest.param("timestamp", ("f8", 18), 26, 4321 + SWEEP, SWEEP, id="another clock"),
    ],
)
def test_each_drivers_layout_gives_the_same_scan(name, field, step, times, expected):
    scan = decode(message(XYZ | {"intensity": ("f4", 12), name: field}, step, times))
    np.testing.assert_array_equal(scan.points, POINTS)
    np.testing.assert_array_equal(scan.intensity, INTENSITY)
    np.testing.assert_allclose(scan.times, expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_order_padding_types_and_rows_make_no_difference(seed):
    random, fields, step = np.random.default_rng(seed), {}, 0
    for name in random.permutation(["x", "y", "z", "intensity", "ring"]).tolist():
        kind = random.choice(["f4", "f8"] if name in "xyz" else ["u1", "u2", "i4", "f4"]).item()
        fields[name] = kind, step
        step += np.dtype(kind).itemsize + int(random.integers(4))
    order, height = "<>"[seed % 2], int(random.choice([1, 3, 12]))
    scan = decode(message(fields, step, SWEEP, order, height, int(random.integers(9))))
    np.testing.assert_array_equal(scan.points, POINTS)
    np.testing.assert_array_equal(scan.intensity, INTENSITY)


@pytest.mark.parametrize("time", [5.0, np.nan, np.inf])
def test_useless_times_are_no_times(time):
    assert decode(message(XYZ | {"time": ("f4", 12)}, 16, time)).times is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"width": 0}, "empty"),
        ({"width": 13}, "data: 144 bytes"),
        ({"width": 2**31}, "over the limit"),
        ({"point_step": 8}, "field z: ends past"),
        ({"fields": []}, "field x"),
    ],
)
def test_a_broken_message_is_refused_with_its_cause(change, cause):
    broken = message(XYZ, 12)
    vars(broken).update(change)
    with pytest.raises(InputError, match=cause):
        decode(broken)


def test_a_real_message_with_an_unaligned_time(shared_data):
    data = (shared_data / "sensors" / "pointcloud2_step26.cdr").read_bytes()
    scan = decode(STORE.deserialize_cdr(data, "sensor_msgs/msg/PointCloud2"))
    assert len(scan.points) > 10_000
    assert np.ptp(scan.times) == pytest.approx(0.05, abs=0.001)  # a 20 Hz sweep
