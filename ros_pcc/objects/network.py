"""The object model: an encoder, a denoiser, and the schedule that they were trained on."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import torch
from torch import Tensor, nn

from ros_pcc.config import OBJECT_TIMESTEPS
from ros_pcc.diffusion.energy import energy_aware_betas, kinetic_energies
from ros_pcc.diffusion.schedule import accumulate, cosine_betas
from ros_pcc.objects.denoiser import Denoiser
from ros_pcc.objects.encoder import Encoder
from ros_pcc.weights_file import WeightsFormat


@dataclass(frozen=True)
class Architecture:
    categories: list[str]
    betas: list[list[float]]  # (OBJECT_TIMESTEPS, 3)
    encoder: str = "dgcnn"  # or "pointnet"
    width: int = 128
    depths: Sequence[int] = (3, 3, 3)
    denoiser_width: int = 64


def simulate_betas(sensitivity: float, disturbance: Sequence[float]) -> list[list[float]]:
    """Rescale cosine betas: the paper's linear ones leave most of the shape after 20 steps."""
    energies = kinetic_energies(OBJECT_TIMESTEPS, disturbance, torch.Generator().manual_seed(0))
    return energy_aware_betas(cosine_betas(OBJECT_TIMESTEPS), energies, sensitivity).tolist()


class ObjectNetwork(nn.Module):
    betas: Tensor  # (OBJECT_TIMESTEPS, 3), for t = 1 ...
    alpha_bar: Tensor  # (OBJECT_TIMESTEPS + 1, 3), for t = 0 ...

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = sizes = architecture
        self.encoder = Encoder(sizes.encoder, sizes.width, sizes.depths, len(sizes.categories))
        self.denoiser = Denoiser(sizes.denoiser_width)
        betas = torch.tensor(sizes.betas, dtype=torch.float64)
        self.register_buffer("betas", betas.float(), persistent=False)
        self.register_buffer("alpha_bar", accumulate(betas), persistent=False)


OBJECT_WEIGHTS = WeightsFormat[ObjectNetwork](
    "objects",
    ("1",),
    lambda network: asdict(network.architecture),
    lambda sizes: ObjectNetwork(Architecture(**sizes)),
)
