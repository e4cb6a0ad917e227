"""The weights file: safetensors, with the sizes that training fixed and a checksum inside."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ros_pcc.errors import InputError
from ros_pcc.io.atomic import atomically
from ros_pcc.scene.grid import Grid
from ros_pcc.scene.network import Architecture, SceneNetwork

SHIPPED_WEIGHTS = Path(__file__).parents[1] / "weights" / "scene.safetensors"
FORMAT = "ros_pcc.scene"
VERSION = "1"
NETWORK = "network."  # prefix of the network's tensors; a checkpoint holds others beside them


def checksum(tensors: dict[str, Tensor], sizes: str) -> str:
    digest = hashlib.sha256(sizes.encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].numpy().tobytes())
    return digest.hexdigest()


def save_weights(
    path: Path,
    network: SceneNetwork,
    dtype: torch.dtype = torch.float16,
    extra: dict[str, Tensor] | None = None,
) -> None:
    tensors = {NETWORK + name: value.to(dtype) for name, value in network.state_dict().items()}
    tensors = {name: value.cpu().contiguous() for name, value in (tensors | (extra or {})).items()}
    sizes = json.dumps({"grid": asdict(network.grid), "network": asdict(network.architecture)})
    metadata = {"format": FORMAT, "version": VERSION, "sizes": sizes}
    with atomically(path) as partial:
        partial.write_bytes(save(tensors, metadata | {"sha256": checksum(tensors, sizes)}))


def load_weights(path: Path) -> tuple[SceneNetwork, dict[str, Tensor]]:
    """Return the trained network, and the `extra` tensors that were saved with it."""
    if not path.is_file():
        raise InputError(f"{path}: no such weights file")
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise InputError(f"{path}: damaged weights, or not a safetensors file ({error})") from error
    if metadata.get("format") != FORMAT:
        raise InputError(f"{path}: not ros_pcc scene weights")
    if (version := metadata.get("version")) != VERSION:
        raise InputError(f"{path}: weights format {version}, but this release reads {VERSION}")
    if metadata.get("sha256") != checksum(tensors, metadata.get("sizes", "")):
        raise InputError(f"{path}: damaged weights (the checksum does not match)")
    if not all(value.isfinite().all() for value in tensors.values()):
        raise InputError(f"{path}: damaged weights (they hold NaN or infinity)")
    sizes = json.loads(metadata["sizes"])
    layout = sizes["network"] | {key: tuple(sizes["network"][key]) for key in ("widths", "depths")}
    network = SceneNetwork(Grid(**sizes["grid"]), Architecture(**layout))
    network.load_state_dict({name: tensors.pop(NETWORK + name) for name in network.state_dict()})
    return network, tensors
