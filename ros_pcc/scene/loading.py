"""From settings to a completer that is ready for its first scan."""

from ros_pcc.config import Config, Preset
from ros_pcc.device import choose_device
from ros_pcc.scene.completer import SceneCompleter
from ros_pcc.scene.warm_up import warm_up
from ros_pcc.scene.weights import SCENE_WEIGHTS


def load_completer(config: Config, sampling: Preset | None = None) -> SceneCompleter:
    device, sampling = choose_device(config.device), sampling or config.sampling
    shipped = SCENE_WEIGHTS.shipped.with_stem(sampling.weights)
    network = SCENE_WEIGHTS.chosen(config.weights or str(shipped))
    completer = SceneCompleter(network.to(device), sampling, config.seed)
    if device.type == "cuda":
        warm_up(completer)
    return completer
