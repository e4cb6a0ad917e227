"""Turns whatever `train scene` is given into drives with poses and labels."""

from pathlib import Path

from ros_pcc.io.kitti import DRIVE_PARTS, Drive


def drives_in(path: Path, topic: str, prepared: Path) -> list[Drive]:
    """Open labelled sequences as they are. Other recordings get their truth, under `prepared`."""
    if all((path / part).exists() for part in DRIVE_PARTS):
        return [Drive.open(path)]
    if sequences := sorted({scans.parent for scans in path.glob("[!.]*/velodyne*")}):
        return [drive for inner in sequences for drive in drives_in(inner, topic, prepared)]

    from ros_pcc.training.own_truth import prepare  # needs KISS-ICP and rosbags

    return [Drive.open(folder) for folder in prepare(path, topic, prepared)]
