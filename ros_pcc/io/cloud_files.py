"""Files that hold one cloud: KITTI and nuScenes .bin, .pcd and .ply."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ros_pcc.errors import InputError, blamed_on
from ros_pcc.io.atomic import atomically
from ros_pcc.io.bin_files import read_bin
from ros_pcc.io.pointcloud2 import INTENSITY_NAMES, TIME_NAMES, scan_from_columns
from ros_pcc.scan import DENSE_FIELDS, MAX_POINTS, Scan, check_size

SUFFIXES = (".bin", ".pcd", ".ply")
MAX_BYTES = 2 * 10**9
PLY_TYPES = {"char|int8": "uint8", "u?short|int16": "uint16", "uint|uint32": "int32"}


def is_kitti_text(path: Path) -> bool:
    """KITTI's unsynced raw drives keep their scans as text."""
    return bool(re.fullmatch(r"\d{10}\.txt", path.name, re.IGNORECASE))


def read_scan(path: Path) -> Scan:
    with blamed_on(path, OSError):
        if path.suffix.lower() == ".bin":
            return Scan.from_points(read_bin(path))
        if is_kitti_text(path):
            with blamed_on(path, ValueError):
                return Scan.from_points(np.loadtxt(path, ndmin=2, max_rows=MAX_POINTS + 1))
        if path.suffix.lower() not in SUFFIXES:
            raise InputError(f"expected a cloud file: {', '.join(SUFFIXES)}")
        return scan_from_columns(read_columns(path))


def declared_points(path: Path) -> int:
    """Check the sizes of a .pcd or .ply, from its header alone."""
    with path.open("rb") as file:
        header = file.read(65536)
    declared = re.search(rb"^(?:POINTS|element vertex)[ \t]+(\d{1,30})", header, re.MULTILINE)
    if not declared:
        raise InputError(f"not a {path.suffix} file: no header gives its number of points")
    check_size(count := int(declared[1]))
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"{size:,} bytes is over the limit of {MAX_BYTES:,}")
    return count


def read_columns(path: Path) -> dict[str, np.ndarray]:
    """Read a .pcd or .ply. Open3D fills a truncated one from stale memory, so that is checked."""
    count = declared_points(path)

    import open3d  # takes a second and 500 MB, which .bin files and bags do without

    content = path.read_bytes().removeprefix(BOM_UTF8)
    _, is_text, text = content.partition(b"\nDATA ascii")
    per_row = len(text.lstrip().partition(b"\n")[0].split())
    values_missing = is_text and len(text.split()) < count * max(per_row, 3)
    with TemporaryDirectory() as folder, open3d_warnings() as warnings:
        copy = Path(folder, "cloud" + path.suffix.lower())
        copy.write_bytes(with_readable_types(content))
        with blamed_on(path, RuntimeError):
            cloud = open3d.t.io.read_point_cloud(copy)
    if values_missing or "failed" in warnings.getvalue() or "positions" not in cloud.point:
        raise InputError(f"empty, truncated or damaged: cannot read x, y, z of {count} points")
    columns = {name: values.numpy() for name, values in cloud.point.items()}
    columns |= zip("xyz", columns["positions"].T, strict=True)
    return {name: values for name, values in columns.items() if name.lower() not in TIME_NAMES}


def with_readable_types(content: bytes) -> bytes:
    """Rename a PLY's intensity type to one of its size that Open3D does not silently skip."""
    header, end, body = content.partition(b"end_header")
    names = "|".join(INTENSITY_NAMES)
    for skipped, readable in PLY_TYPES.items() if end else ():
        declaration = rf"(?i)property (?:{skipped}) (?=(?:{names})\s)".encode()
        header = re.sub(declaration, f"property {readable} ".encode(), header)
    return header + end + body


@contextmanager
def open3d_warnings() -> Iterator[StringIO]:
    """Collect what Open3D prints, and silence its PLY parser, which writes to the C stderr."""
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere, redirect_stdout(StringIO()) as printed:
            os.dup2(nowhere.fileno(), 2)
            yield printed
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def ply_targets(paths: list[Path], folder: Path) -> dict[Path, Path]:
    """Name each input's output, or refuse if one would overwrite an input or another output."""
    sources: dict[Path, Path] = {}
    for path in paths:
        target = folder / f"{path.stem}.ply"
        if (other := sources.setdefault(target, path)) != path:
            raise InputError(f"{other} and {path} would both be written to {target}")
        if target.exists() and path.exists() and target.samefile(path):
            raise InputError(f"{path}: would be overwritten by its completion; choose another DIR")
    return {path: target for target, path in sources.items()}


def write_ply(path: Path, cloud: np.ndarray) -> None:
    """Write (n, 5) dense rows as a binary PLY."""
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(cloud)}",
        *(f"property float {name}" for name in DENSE_FIELDS),
        "end_header\n",
    ]
    with atomically(path) as partial, partial.open("wb") as file:
        file.write("\n".join(header).encode())
        file.write(np.ascontiguousarray(cloud, "<f4").data)
