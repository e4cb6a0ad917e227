"""Reads .pcd and .ply through Open3D, which is shown nothing that it crashes on or misreads."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ros_pcc.errors import InputError, blamed_on
from ros_pcc.io.pointcloud2 import INTENSITY_NAMES
from ros_pcc.scan import check_size

HEADER_BYTES = 65536
PLY_TYPES = {"char|int8": "uint8", "u?short|int16": "uint16", "uint|uint32": "int32"}


def read_columns(path: Path) -> dict[str, np.ndarray]:
    """Open3D fills a truncated file from stale memory, so that is checked."""
    with path.open("rb") as file:
        start = file.read(HEADER_BYTES).removeprefix(BOM_UTF8)
        end = re.search(rb"(?m)^(DATA |end_header)", start)
        header = start[: end.start() if end else None].decode("latin-1")
        declared = re.search(r"(?m)^(?:POINTS|element vertex)[ \t]+(\d{1,30})", header)
        if not declared:
            raise InputError(f"not a {path.suffix} file: no header gives its number of points")
        check_size(points := int(declared[1]))
        rest = start[len(header) :] + file.read()
    header = plain_ply(header) if header.startswith("ply") else plain_pcd(header)

    import open3d  # takes a second and 500 MB, which .bin files and bags do without

    text = rest.partition(b"\n")[2] if rest.startswith(b"DATA ascii") else None
    per_row = max(len((text or b"").lstrip().partition(b"\n")[0].split()), 3)
    values_missing = text is not None and len(text.split()) < points * per_row
    with TemporaryDirectory() as folder, open3d_warnings() as warnings:
        copy = Path(folder, "cloud" + path.suffix.lower())
        copy.write_bytes(header.encode("latin-1") + rest)
        with blamed_on(path, RuntimeError):
            cloud = open3d.t.io.read_point_cloud(copy)
    if values_missing or "failed" in warnings.getvalue() or "positions" not in cloud.point:
        raise InputError(f"empty, truncated or damaged: cannot read x, y, z of {points} points")
    columns = {name: values.numpy() for name, values in cloud.point.items()}
    return columns | dict(zip("xyz", columns["positions"].T, strict=True))


def plain_names(names: list[str], types: list[str]) -> list[str]:
    """Hide the fields that are of no use: Open3D aborts on a name that repeats, as PCL's `_`."""
    lower, unused = [name.lower() for name in names], count()
    if missing := [axis for axis in "xyz" if axis not in lower]:
        raise InputError(f"field {missing[0]}: the cloud has no such field")
    if len({types[lower.index(axis)] for axis in "xyz"}) > 1:
        raise InputError("x, y and z must have one type")
    return [
        name
        if name in ("x", "y", "z", *INTENSITY_NAMES) and name not in lower[:index]
        else f"unused{next(unused)}"
        for index, name in enumerate(lower)
    ]


def plain_pcd(header: str) -> str:
    lines = {words[0]: words[1:] for words in map(str.split, header.splitlines()) if words}
    names, kinds, sizes = (lines.get(key, []) for key in ("FIELDS", "TYPE", "SIZE"))
    if not len(names) == len(kinds) == len(sizes):
        raise InputError("damaged header: FIELDS, SIZE and TYPE differ in length")
    plain = plain_names(names, [kind + size for kind, size in zip(kinds, sizes, strict=True)])
    return re.sub(r"(?m)^FIELDS[^\r\n]*", "FIELDS " + " ".join(plain), header)


def plain_ply(header: str) -> str:
    """Also rename an intensity's type to one of its size that Open3D does not silently skip."""
    before, element, after = header.partition("element vertex")
    own, following, others = after.partition("\nelement ")
    declaration = re.compile(r"(?m)^(property[ \t]+(\w+)[ \t]+)(\S+)(?=[ \t\r]*$)")
    found = declaration.findall(own)
    plain = iter(plain_names([name for *_, name in found], [kind for _, kind, _ in found]))
    own = declaration.sub(lambda match: f"property {match[2]} {next(plain)}", own)
    intensity = "|".join(INTENSITY_NAMES)
    for skipped, readable in PLY_TYPES.items():
        own = re.sub(rf"property (?:{skipped}) (?={intensity})", f"property {readable} ", own)
    return before + element + own + following + others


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
