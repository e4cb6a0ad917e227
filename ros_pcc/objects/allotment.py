"""Decides how many new points each anchor gets."""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from ros_pcc.objects.encoder import ANCHORS_PER_PATCH, SEEDS, Anchors
from ros_pcc.objects.neighbours import squared_distances

LONELY = 2.5  # times the usual distance to the anchors of other patches


def allot(shares: np.ndarray, measured: np.ndarray, count: int) -> np.ndarray:
    """Give `count` particles an anchor each, where the measured points leave the surface thinnest.

    `measured` counts the points that each anchor has already.
    """
    lacking = (shares / shares.sum() * (count + measured.sum()) - measured).clip(min=0).cumsum()
    return lacking.searchsorted((np.arange(count) + 0.5) * (lacking[-1] / count))


def choose_anchors(
    anchors: Anchors, measured: np.ndarray, count: int, keep_strays: bool
) -> tuple[Tensor, np.ndarray]:
    """Return each new point's anchor, and whether that is a stray.

    Strays are a few lone anchors that the encoder puts where the object might go on.
    """
    between = squared_distances(anchors.places, anchors.places)[0]
    apart = between.topk(2 * ANCHORS_PER_PATCH, largest=False).values[:, -1].sqrt().cpu().numpy()
    places = anchors.places[0].cpu().numpy()
    tree = KDTree(places)
    strays = apart > LONELY * np.median(apart[-SEEDS * ANCHORS_PER_PATCH :])
    shares = anchors.shares[0].double().softmax(0).cpu().numpy() * (keep_strays | ~strays)
    owners = allot(shares, np.bincount(tree.query(measured)[1], minlength=len(places)), count)
    return torch.from_numpy(owners).to(anchors.places.device), strays[owners]
