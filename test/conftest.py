import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from shapes import write_shapes

from ros_pcc import ObjectCompleter
from ros_pcc.io.cloud_files import read_scan
from ros_pcc.scene.weights import SCENE_WEIGHTS
from ros_pcc.simulation.drive import simulate_drive
from ros_pcc.simulation.lidar import Lidar

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real recordings in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def kitti(shared_data, tmp_path_factory):
    """A real drive of 51 scans that training has not seen."""
    folder = tmp_path_factory.mktemp("data")
    subprocess.run([sys.executable, shared_data / "unpack", folder, "drives/val"], check=True)
    return folder / "drives" / "val" / "kitti_0009"


@pytest.fixture(scope="session")
def street(tmp_path_factory):
    """A simulated drive of six small scans."""
    folder = tmp_path_factory.mktemp("street")
    simulate_drive(folder, scans=6, lidar=Lidar(columns=500))
    return folder


@pytest.fixture(scope="session")
def scans(street):
    return [read_scan(path) for path in sorted(street.glob("velodyne/*.bin"))]


@pytest.fixture(scope="session")
def elsewhere(tmp_path_factory):
    """A scan of another street."""
    folder = tmp_path_factory.mktemp("elsewhere")
    simulate_drive(folder, scans=1, lidar=Lidar(columns=500), seed=5)
    return read_scan(folder / "velodyne" / "000000.bin")


@pytest.fixture(scope="session")
def network():
    return SCENE_WEIGHTS.load(SCENE_WEIGHTS.shipped)[0].requires_grad_(False)


@pytest.fixture(scope="session")
def ros():
    """Start ROS on this machine alone, in a domain of its own. Child processes inherit both."""
    pytest.importorskip("rclpy", reason="needs ROS 2")
    from ros_pcc.ros.context import ros_context
    from ros_pcc.ros.demo import isolate

    isolate()
    with ros_context([]):
        yield


@pytest.fixture
def robot(ros, tmp_path):
    from robot import Robot

    with ExitStack() as cleanup:
        yield Robot(cleanup, tmp_path / "log")


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    return write_shapes(tmp_path_factory.mktemp("shapes"))


@pytest.fixture(scope="session")
def completer():
    return ObjectCompleter()
