"""Draws a scan beside its completion, with no window and no GPU."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ros_pcc.errors import InputError
from ros_pcc.io.atomic import atomically

WIDTH, HEIGHT = 900, 620
EYE, TARGET = np.array([-24.0, -14.0, 23.0]), np.array([4.0, 0.0, -2.0])  # metres
FOCAL_LENGTH = 760.0  # pixels
BACKGROUND = (14, 16, 22)
HEIGHTS = (-0.3, 0.25, 1.0, 1.9, 4.0)  # metres above the ground
COLOURS = ((45, 85, 190), (50, 170, 205), (110, 215, 130), (250, 215, 80), (245, 110, 70))


def colours(heights: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(heights, HEIGHTS, c) for c in zip(*COLOURS, strict=True)], axis=-1)


def measured_and_ground(cloud: np.ndarray) -> tuple[np.ndarray, float]:
    measured = cloud[cloud[:, 4] == 1, :3]
    return measured, float(np.quantile(measured[:, 2], 0.2))


def check_picture_name(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"{path}: the picture's name must end in .png or .jpg")


def render(points: np.ndarray, ground: float) -> Image.Image:
    """Look down on points from behind the sensor. Colour is height; edges are shaded."""
    forward = (TARGET - EYE) / np.linalg.norm(TARGET - EYE)
    right = np.cross(forward, [0, 0, 1]) / np.hypot(*forward[:2])
    x, y, depth = np.array([right, np.cross(forward, right), forward]) @ (points - EYE).T
    depth = np.maximum(depth, 1e-3)
    u, v = FOCAL_LENGTH * x / depth + WIDTH / 2, FOCAL_LENGTH * y / depth + HEIGHT / 2
    visible = np.flatnonzero((u >= 0) & (u < WIDTH - 1) & (v >= 0) & (v < HEIGHT - 1) & (depth > 1))
    far_first = visible[np.argsort(-depth[visible])]
    corners = v[far_first].astype(int) * WIDTH + u[far_first].astype(int)
    shown = np.full((HEIGHT, WIDTH), -1)
    shown.flat[(corners[:, None] + [0, 1, WIDTH, WIDTH + 1]).ravel()] = far_first.repeat(4)

    distance = np.where(shown >= 0, np.log(depth[shown]), np.inf)
    nearest = np.minimum.reduce([np.roll(distance, by, axis) for by in (-2, 2) for axis in (0, 1)])
    behind = np.subtract(distance, nearest, out=np.zeros_like(distance), where=shown >= 0)
    light = 0.35 + 0.65 * np.exp(-45 * behind.clip(min=0))
    colour = colours(points[shown, 2] - ground) * light[..., None]
    return Image.fromarray(np.where(shown[..., None] >= 0, colour, BACKGROUND).astype(np.uint8))


def save_before_and_after(path: Path, cloud: np.ndarray) -> None:
    """Draw a dense cloud's measured points on the left, and all of it on the right."""
    measured, ground = measured_and_ground(cloud)
    sheet = Image.new("RGB", (2 * WIDTH + 6, HEIGHT), "white")
    for left, title, points in ((0, "scan", measured), (WIDTH + 6, "completed", cloud[:, :3])):
        panel, text = render(points, ground), f"{title}: {len(points):,} points"
        font = ImageFont.load_default(26)
        ImageDraw.Draw(panel).text(
            (16, 12), text, "white", font, stroke_width=3, stroke_fill="black"
        )
        sheet.paste(panel, (left, 0))
    with atomically(path) as partial:
        sheet.save(partial)
