"""Cutting objects out of scans of a small street, whose every point has a known owner."""

import gc
import weakref
from contextlib import suppress
from dataclasses import replace

import numpy as np
import open3d
import pytest
from scipy.spatial.transform import Rotation
from shapes import box

from ros_pcc.errors import InputError
from ros_pcc.objects.cutting import cut_object
from ros_pcc.scan import Scan


def car(x, y):
    """Its windows return nothing, so the roof floats."""
    return box(x, y, 0.25, 4.3, 1.8, 0.65) + box(x + 0.4, y, 1.35, 1.8, 1.5, 0.12)


STREET = {
    "road": box(0, 0, -1, 200, 200, 1),
    "pavement": box(0, -24, 0, 200, 40, 0.14),
    "car": car(12, -3),
    "next car": car(17.1, -3),
    "hedge": box(10, -4.9, 0, 40, 0.6, 1.6),
    "canopy": box(12, -3, 3.2, 3, 3, 1),
    "person": box(7, 2, 0, 0.3, 0.5, 1.75),
    "bus": box(-12, 5, 0.3, 12, 2.5, 2.8),
    "wall": box(0, 9, 0, 80, 0.3, 3),
}


def scanned(height=1.73, beams=64, pitch=0.0):
    """Return a scan, whose intensity numbers the owners, and what takes the street to its frame."""
    scene = open3d.t.geometry.RaycastingScene()
    for mesh in STREET.values():
        scene.add_triangles(open3d.t.geometry.TriangleMesh.from_legacy(mesh))
    azimuth, elevation = np.radians(np.meshgrid(np.arange(0, 360, 0.2), np.linspace(-22, 8, beams)))
    level = np.cos(elevation)
    rays = np.dstack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])
    cast = np.dstack([np.broadcast_to([0, 0, height], rays.shape), rays]).astype(np.float32)
    hits = scene.cast_rays(open3d.core.Tensor.from_numpy(cast))
    ranges = hits["t_hit"].numpy() + np.random.default_rng(0).normal(0, 0.015, level.shape)
    hit, tilt = ranges < 80, Rotation.from_euler("y", pitch, degrees=True)
    points = tilt.apply(rays[hit] * ranges[hit, None])
    scan = Scan.from_points(points, hits["geometry_ids"].numpy()[hit])
    return scan, lambda x, y, z: tilt.apply([x, y, z - height])


@pytest.fixture(scope="module")
def scan():
    return scanned()[0]


def assert_is(name, cut, scan):
    owner = list(STREET).index(name)
    assert (cut.intensity == owner).mean() > 0.97
    assert (cut.intensity == owner).sum() > 0.9 * (scan.intensity == owner).sum()


@pytest.mark.parametrize(
    "sensor", [{}, {"height": 0.6}, {"height": 3.0}, {"beams": 16}, {"pitch": 8}], ids=str
)
@pytest.mark.parametrize(("name", "x", "y"), [("car", 12, -3), ("person", 7, 2)])
def test_a_centre_with_no_height_gives_the_object_alone(sensor, name, x, y):
    scan, seen = scanned(**sensor)
    assert_is(name, cut_object(scan, seen(x, y, 0.8) * (1, 1, 0)), scan)


@pytest.mark.parametrize("name", ["car", "person", "bus"])
@pytest.mark.parametrize("end", [np.argmin, np.argmax])
def test_a_click_on_the_bottom_or_the_top_gives_the_whole_object(scan, name, end):
    points = scan.points[scan.intensity == list(STREET).index(name)]
    assert_is(name, cut_object(scan, points[end(points[:, 2])]), scan)


def test_a_click_on_the_canopy_does_not_give_the_car_below(scan):
    owner = list(STREET).index("canopy")
    assert (cut_object(scan, scan.points[scan.intensity == owner][0]).intensity == owner).all()


def test_a_floating_roof_stays_with_its_car(scan):
    assert cut_object(scan, (12, -3, 0)).points[:, 2].max() == pytest.approx(1.47 - 1.73, abs=0.1)


def test_a_scan_with_no_ground_is_cut_too(scan):
    kept = scan.intensity > list(STREET).index("pavement")
    bare = Scan.from_points(scan.points[kept], scan.intensity[kept])
    assert_is("person", cut_object(bare, (7, 2, 0)), scan)


@pytest.mark.parametrize(
    ("position", "reason"),
    [
        ((15, 1, 0), "nothing at that position"),
        ((-15, -4, -1.6), "nothing at that position"),  # the kerb
        ((12, -3, 30), "nothing at that position"),
        ((500, 0, 0), "nothing at that position"),
        ((1e300, 0, 0), "nothing at that position"),
        ((5, 8.9, 0), "too large to be one object"),
        ((3, -4.7, 0), "too large to be one object"),
        ((np.nan, 0, 0), "position: expected finite"),
    ],
)
def test_a_refusal_says_why(scan, position, reason):
    with pytest.raises(InputError, match=reason):
        cut_object(scan, position)


def test_a_refusal_lets_go_of_the_scan_at_once(scan, request):
    gc.disable()
    request.addfinalizer(gc.enable)
    own = replace(scan)
    held = weakref.ref(own)
    with suppress(InputError):
        cut_object(own, (15, 1, 0))
    del own
    assert held() is None
