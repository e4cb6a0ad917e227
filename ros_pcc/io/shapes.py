"""Folders of complete shapes: meshes or clouds, each in a folder named for its category."""

from pathlib import Path

import numpy as np
from scipy.spatial import Delaunay, KDTree, QhullError

from ros_pcc.errors import InputError, blamed_on
from ros_pcc.io.cloud_files import SUFFIXES, read_scan
from ros_pcc.io.pcd_and_ply import open3d_warnings

MESH_SUFFIXES = (".ply", ".obj", ".off", ".stl")
MESHED_POINTS = 8192  # of a cloud, at most
LONGEST_EDGE = 4  # times the mean distance to a point's nearest neighbour

Mesh = tuple[np.ndarray, np.ndarray]  # (v, 3) vertices, (t, 3) indices of their triangles


def find_shapes(folder: Path) -> dict[Path, str]:
    """Return each file's category: the first folder below `folder`, or else that one itself."""
    suffixes = sorted({*SUFFIXES, *MESH_SUFFIXES})
    paths = [p for p in folder.rglob("[!.]*") if p.suffix.lower() in suffixes and p.is_file()]
    if not paths:
        raise InputError(f"{folder}: not a folder with shapes ({', '.join(suffixes)}) in it")
    own = folder.resolve().name
    return {p: (*p.relative_to(folder).parent.parts, own)[0].lower() for p in sorted(paths)}


def read_mesh(path: Path) -> Mesh:
    """Read a mesh, or a cloud as a mesh with no triangles."""
    import open3d

    if path.suffix.lower() in MESH_SUFFIXES:
        with open3d_warnings() as warnings, blamed_on(path, RuntimeError, IndexError):
            mesh = (
                open3d.t.io.read_triangle_mesh(path).to_legacy()  # the other drops an OBJ's quads
                if path.suffix.lower() == ".obj"
                else open3d.io.read_triangle_mesh(path)
            )
        vertices, triangles = np.array(mesh.vertices), np.array(mesh.triangles)
        whole = "failed" not in warnings.getvalue().lower() and np.isfinite(vertices).all()
        if whole and triangles.size and 0 <= triangles.min() <= triangles.max() < len(vertices):
            return vertices, triangles
        if not whole or triangles.size or path.suffix.lower() not in SUFFIXES:
            raise InputError(f"{path}: an empty, truncated or damaged mesh")
    return read_scan(path).points.astype(np.float64), np.empty((0, 3), np.int32)


def with_triangles(mesh: Mesh, random: np.random.Generator) -> Mesh:
    """Give a cloud a surface: those of its Delaunay triangles that join close neighbours."""
    if len(mesh[1]):
        return mesh
    points = random.permutation(np.unique(mesh[0], axis=0))[:MESHED_POINTS]
    try:
        cells = np.sort(Delaunay(points - points.mean(axis=0), qhull_options="QJ").simplices)
    except QhullError as error:
        raise InputError(f"{len(points)} points are too few for a whole shape") from error
    faces = cells[:, [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]]].reshape(-1, 3)
    edges = np.linalg.norm(points[faces] - points[np.roll(faces, 1, axis=1)], axis=2)
    spacing = KDTree(points).query(points, [2])[0].mean()
    return points, np.unique(faces[edges.max(axis=1) < LONGEST_EDGE * spacing], axis=0)


def sample_surface(mesh: Mesh, count: int, random: np.random.Generator) -> np.ndarray:
    corners = mesh[0][mesh[1]]  # (t, 3 corners, 3)
    areas = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1)
    if not areas.sum() > 0:
        raise InputError("the shape has no surface")
    chosen = corners[random.choice(len(areas), count, p=areas / areas.sum())]
    return np.einsum("nc,ncx->nx", random.dirichlet(np.ones(3), count), chosen)
