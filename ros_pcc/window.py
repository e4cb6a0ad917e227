"""Shows a scan beside its completion, in a window in which both can be turned."""

import time

import numpy as np
import open3d

from ros_pcc.errors import InputError
from ros_pcc.picture import BACKGROUND, HEIGHT, WIDTH, colours, measured_and_ground


def show_before_and_after(cloud: np.ndarray) -> None:
    """Return when the window is closed."""
    measured, ground = measured_and_ground(cloud)
    distances = np.hypot(cloud[:, 0], cloud[:, 1])
    reach = np.quantile(distances, 0.99)
    near = measured[np.hypot(measured[:, 0], measured[:, 1]) <= reach]
    window = open3d.visualization.Visualizer()
    if not window.create_window("ros-pcc: scan, and completed", 2 * WIDTH, 3 * HEIGHT // 2):
        raise InputError("no OpenGL window can be opened; write a picture with --output")
    for points, side in ((near, 1), (cloud[distances <= reach, :3], -1)):
        placed = points + np.array([0, side * reach, 0])
        shown = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(placed))
        shown.colors = open3d.utility.Vector3dVector(colours(points[:, 2] - ground) / 255)
        window.add_geometry(shown)
    options, camera = window.get_render_option(), window.get_view_control()
    options.background_color, options.point_size = np.divide(BACKGROUND, 255), 1
    camera.set_front([-1, 0, 1.2])
    camera.set_up([0, 0, 1])
    camera.set_zoom(0.35)
    while window.poll_events():  # not `run`, which would not let Ctrl-C through
        time.sleep(0.01)
    window.destroy_window()
