import numpy as np
from scipy.spatial import KDTree

from ros_pcc.cli.main import main
from ros_pcc.io.kitti import Drive
from ros_pcc.scan import transform
from ros_pcc.simulation.drive import sweeps
from ros_pcc.simulation.lidar import Lidar
from ros_pcc.simulation.props import Props
from ros_pcc.simulation.rooms import rooms


def test_the_poses_align_what_stands_and_not_what_moves(street):
    drive = Drive.open(street)
    first, last = (
        [transform(drive.poses[index], part) for part in drive.static_and_moving(index)]
        for index in (0, 5)
    )
    still, moving = (np.median(KDTree(a).query(b)[0]) for a, b in zip(first, last, strict=True))
    assert still < 0.15 < moving


def test_rooms_are_closed():
    random, lidar = np.random.default_rng(0), Lidar(16, -45, 45, columns=90, height=0.5)
    (sweep,) = sweeps(rooms(20, Props(None), random), lidar, 1, 0, random)
    assert len(sweep.rows) > 0.97 * len(lidar.rays())


def test_shapes_come_at_life_size_and_stand_on_the_ground(shapes):
    vertices, _ = Props(shapes).draw("car", np.random.default_rng(0))
    assert 3.3 <= np.ptp(vertices[:, 0]) <= 5.1
    assert abs(vertices[:, 2].min()) < 1e-6


def test_the_command_writes_different_drives_and_replaces_nothing(shapes, tmp_path, capsys):
    command = ["simulate", "-o", str(tmp_path), "--drives=2", "--scans=1", f"--shapes={shapes}"]
    assert main(command) == 0
    first, second = (Drive.open(folder).scans[0].read_bytes() for folder in tmp_path.iterdir())
    assert first != second
    assert main(command) == 1
    assert "is not empty" in capsys.readouterr().err
