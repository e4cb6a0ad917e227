import layouts
import numpy as np
import pytest
from layouts import DRIVERS, STAMP, XYZ, driver_message

from ros_pcc import InputError
from ros_pcc.io.bag_types import cloud_from
from ros_pcc.io.pointcloud2 import decode

POINTS = np.random.default_rng(0).uniform(-50, 50, (12, 3)).astype(np.float32)
INTENSITY, SWEEP = np.arange(12), np.linspace(0, 0.1, 12)


def message(fields, step, times=SWEEP, *layout):
    known = dict(zip("xyz", POINTS.T, strict=True), intensity=INTENSITY)
    return layouts.message(fields, step, {name: known.get(name, times) for name in fields}, *layout)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("driver", DRIVERS)
def test_missing_returns_are_dropped_in_each_drivers_layout(driver):
    scan = decode(driver_message(driver, POINTS, INTENSITY))
    np.testing.assert_array_equal(scan.points, POINTS)
    np.testing.assert_array_equal(scan.intensity, INTENSITY)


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
def test_each_way_of_giving_times_gives_the_same_scan(name, field, step, times, expected):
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


def test_a_point_with_no_time_costs_the_others_none():
    times = decode(message(XYZ | {"time": ("f4", 12)}, 16, [np.nan, *SWEEP[1:]])).times
    np.testing.assert_allclose(times, [SWEEP[6], *SWEEP[1:]], atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(10))
def test_a_scrambled_message_is_decoded_or_refused_and_nothing_else(seed):
    random, outcomes = np.random.default_rng(seed), set()
    for driver in list(DRIVERS) * 10:
        scrambled = driver_message(driver, POINTS, INTENSITY)
        scrambled.data = random.integers(0, 256, len(scrambled.data), np.uint8)
        part = random.choice([scrambled, scrambled, *scrambled.fields])
        sizes = ["height", "width", "point_step", "row_step"]
        name = random.choice(sizes if part is scrambled else ["offset", "datatype", "count"])
        setattr(part, name, int(random.choice([0, 1, 2, 7, 8, 25, 255, 2**32 - 1])))
        try:
            assert np.isfinite(decode(scrambled).points).all()
            outcomes.add("decoded")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"decoded", "refused"}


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
    scan = decode(cloud_from(data))
    assert len(scan.points) > 10_000
    assert np.ptp(scan.times) == pytest.approx(0.05, abs=0.001)  # a 20 Hz sweep
