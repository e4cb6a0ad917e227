"""The weights file: safetensors, with the sizes that training fixed and a checksum inside."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ros_pcc.errors import InputError
from ros_pcc.io.atomic import atomically

NETWORK = "network."  # prefix of the network's tensors; a checkpoint holds others beside them

Network = TypeVar("Network", bound=torch.nn.Module)


def checksum(tensors: dict[str, Tensor], sizes: str) -> str:
    digest = hashlib.sha256(sizes.encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].numpy().tobytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class WeightsFormat(Generic[Network]):
    name: str
    versions: tuple[str, ...]  # all are read, and the last is written
    sizes_of: Callable[[Network], dict[str, Any]]
    build: Callable[[dict[str, Any]], Network]  # from those sizes

    @property
    def shipped(self) -> Path:
        return Path(__file__).with_name("weights") / f"{self.name}.safetensors"

    def save(
        self,
        path: Path,
        network: Network,
        dtype: torch.dtype = torch.float16,
        extra: dict[str, Tensor] | None = None,
    ) -> None:
        own = {NETWORK + name: value.to(dtype) for name, value in network.state_dict().items()}
        tensors = {name: value.cpu().contiguous() for name, value in (own | (extra or {})).items()}
        sizes = json.dumps(self.sizes_of(network))
        metadata = {"format": f"ros_pcc.{self.name}", "version": self.versions[-1]}
        metadata |= {"sizes": sizes, "sha256": checksum(tensors, sizes)}
        with atomically(path) as partial:
            partial.write_bytes(save(tensors, metadata))

    def load(self, path: Path) -> tuple[Network, dict[str, Tensor]]:
        """Return the trained network, and the `extra` tensors that were saved with it."""
        metadata, tensors = read(path)
        if metadata.get("format") != f"ros_pcc.{self.name}":
            raise InputError(f"{path}: not ros_pcc {self.name} weights")
        if (found := metadata.get("version")) not in self.versions:
            known = " and ".join(self.versions)
            raise InputError(f"{path}: weights format {found}, but this release reads {known}")
        if metadata.get("sha256") != checksum(tensors, metadata.get("sizes", "")):
            raise InputError(f"{path}: damaged weights (the checksum does not match)")
        if not all(value.isfinite().all() for value in tensors.values()):
            raise InputError(f"{path}: damaged weights (they hold NaN or infinity)")
        network = self.build(json.loads(metadata["sizes"]))
        network.load_state_dict({key: tensors.pop(NETWORK + key) for key in network.state_dict()})
        return network, tensors

    def chosen(self, setting: str) -> Network:
        """Load the file that a setting names, or the shipped one if it names none."""
        return self.load(Path(setting or self.shipped).expanduser())[0]


def read(path: Path) -> tuple[dict[str, str], dict[str, Tensor]]:
    if not path.is_file():
        raise InputError(f"{path}: no such weights file")
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            return file.metadata() or {}, tensors
    except SafetensorError as error:
        raise InputError(f"{path}: damaged weights, or not a safetensors file ({error})") from error
