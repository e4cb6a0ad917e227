"""Cloud files as other tools and other people save them."""

import numpy as np
import pytest

from ros_pcc import InputError
from ros_pcc.io.cloud_files import read_scan

ROWS = np.random.default_rng(0).integers(1, 400, (60, 4)).astype(np.float32) / 8
NAMES = ["x", "y", "z", "intensity"]
PLY_NAMES = {"f4": "float", "f8": "double", "u1": "uchar", "u2": "ushort"}


def table(fields, order="<"):
    rows = np.zeros(len(ROWS) + 2, [("", order + kind, count) for _, kind, count in fields])
    for column, (name, kind, _) in zip(rows.dtype.names, fields, strict=True):
        if name.lower() in NAMES:
            rows[column][2:, 0] = ROWS[:, NAMES.index(name.lower())] * 8
            rows[column][0] = np.nan if kind[0] == "f" else 0
    return rows


def body(rows, text, end):
    lines = (" ".join(str(value) for part in row.item() for value in part) + end for row in rows)
    return "".join(lines).encode() if text else rows.tobytes()


def pcd(fields, text, end):
    rows, (names, kinds, counts) = table(fields), zip(*fields, strict=True)
    lines = [
        "# .PCD v0.7 - Point Cloud Data file format",
        "VERSION 0.7",
        "FIELDS " + " ".join(names),
        "SIZE " + " ".join(kind[1] for kind in kinds),
        "TYPE " + " ".join(kind[0].upper() for kind in kinds),
        "COUNT " + " ".join(map(str, counts)),
        *(f"WIDTH {len(rows) // 2}", "HEIGHT 2", "VIEWPOINT 0 0 0 1 0 0 0", f"POINTS {len(rows)}"),
        f"DATA {'ascii' if text else 'binary'}{end}",
    ]
    return end.join(lines).encode() + body(rows, text, end)


def ply(fields, text, end, order="<"):
    rows = table(fields, order)
    form = "ascii" if text else f"binary_{'little' if order == '<' else 'big'}_endian"
    lines = ["ply", f"format {form} 1.0", "comment Straße", f"element vertex {len(rows)}"]
    lines += [f"property {PLY_NAMES[kind]} {name}" for name, kind, _ in fields]
    lines += ["element face 0", "property list uchar int vertex_indices", f"end_header{end}"]
    return end.join(lines).encode() + body(rows, text, end)


def fields_of(text):
    words = (f"{word}:f4:1".replace(":f4:1", "", word.count(":") // 2) for word in text.split())
    return [(name, kind, int(count)) for name, kind, count in (w.split(":") for w in words)]


LAYOUTS = [
    "x y z intensity",
    "x:f8:1 y:f8:1 z:f8:1 intensity:u2:1",
    "intensity:u1:1 z y x ring:u2:1 timestamp:f8:1",
    "x y z rgb normal_x normal_y normal_z Intensity curvature",
    "X Y Z normal_x nx intensity",
]
PADDED = ["x y z _:u1:4 intensity ring:u2:1 _:u1:10", "x y z _:u1:4 intensity _:u1:12"]


def assert_read_whole(path, content):
    path.write_bytes(content)
    scan = read_scan(path)
    np.testing.assert_array_equal(scan.points, 8 * ROWS[:, :3])
    np.testing.assert_array_equal(scan.intensity % 256, 8 * ROWS[:, 3] % 256)


@pytest.mark.parametrize("end", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize("text", [True, False], ids=["text", "binary"])
@pytest.mark.parametrize("layout", [*LAYOUTS, *PADDED])
def test_a_pcd_of_any_layout_gives_the_same_scan(tmp_path, layout, text, end):
    assert_read_whole(tmp_path / "a.pcd", pcd(fields_of(layout), text, end))


@pytest.mark.parametrize("end", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize(("text", "order"), [(True, "<"), (False, "<"), (False, ">")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_ply_of_any_layout_gives_the_same_scan(tmp_path, layout, text, order, end):
    assert_read_whole(tmp_path / "a.ply", ply(fields_of(layout), text, end, order))


@pytest.mark.parametrize("write", [pcd, ply])
def test_a_byte_order_mark_makes_no_difference(tmp_path, write):
    content = b"\xef\xbb\xbf" + write(fields_of(LAYOUTS[0]), True, "\r\n")
    assert_read_whole(tmp_path / f"a.{write.__name__}", content)


@pytest.mark.parametrize(
    ("name", "start", "size"),
    [
        ("a.bin", b"", 10**11),
        ("a.pcd", b"POINTS 99999999999\n", 100),
        ("a.ply", b"ply\nelement vertex 9\n", 10**11),
    ],
)
def test_a_file_past_the_limits_is_refused_unread(tmp_path, name, start, size):
    with (tmp_path / name).open("wb") as file:
        file.write(start)
        file.truncate(size)
    with pytest.raises(InputError, match="over the limit"):
        read_scan(tmp_path / name)


@pytest.mark.parametrize("write", [pcd, ply])
@pytest.mark.parametrize(("layout", "cause"), [("x:f8:1 y z", "one type"), ("y z", "field x")])
def test_unusable_fields_are_named(tmp_path, write, layout, cause):
    (path := tmp_path / f"a.{write.__name__}").write_bytes(write(fields_of(layout), False, "\n"))
    with pytest.raises(InputError, match=cause):
        read_scan(path)


def test_five_floats_with_no_ring_are_refused_even_if_none_is_negative(tmp_path):
    rows = np.random.default_rng(0).random((400, 5)) * [50, 20, 3, 255, 0.1]
    rows.astype("<f4").tofile(tmp_path / "a.bin")
    with pytest.raises(InputError, match="repeat every 5"):
        read_scan(tmp_path / "a.bin")


def test_four_floats_that_are_all_whole_are_not_read_as_five(tmp_path):
    rows = np.random.default_rng(0).integers(1, [200, 50, 4, 20], (400, 4))
    rows.astype("<f4").tofile(tmp_path / "a.bin")
    np.testing.assert_array_equal(read_scan(tmp_path / "a.bin").points, rows[:, :3])
