import pytest
import torch
from formats import FORMAT_1
from promises import assert_promises
from safetensors.torch import save_file

from ros_pcc import Config, InputError, Pipeline
from ros_pcc.scene.grid import Grid
from ros_pcc.scene.network import Architecture, SceneNetwork
from ros_pcc.scene.weights import SCENE_WEIGHTS

SHIPPED = SCENE_WEIGHTS.shipped.read_bytes()


def test_the_shipped_weights_are_small():
    assert sum(path.stat().st_size for path in SCENE_WEIGHTS.shipped.parent.iterdir()) <= 12e6


def test_fast_has_a_narrower_network_unless_weights_are_given():
    def widths(**settings):
        return Pipeline(Config(**settings)).completer.generator.network.architecture.widths

    assert (
        widths(preset="fast")
        < widths(preset="fast", weights=str(SCENE_WEIGHTS.shipped))
        == widths()
    )


def test_a_file_carries_its_own_sizes(tmp_path):
    network = SceneNetwork(Grid(voxel_size=0.1), Architecture(widths=(8, 16), depths=(1, 1)))
    SCENE_WEIGHTS.save(tmp_path / "w", network, torch.float32)
    loaded, _ = SCENE_WEIGHTS.load(tmp_path / "w")
    assert (loaded.grid, loaded.architecture) == (network.grid, network.architecture)
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such"),
        (b"", "damaged"),
        (SHIPPED[:100_000], "damaged"),
        (SHIPPED[:-1] + bytes([SHIPPED[-1] ^ 1]), "checksum"),
        (SHIPPED.replace(b"0.15625", b"0.25625", 1), "checksum"),
        (SHIPPED.replace(b'"version":"2"', b'"version":"9"', 1), "format 9"),
    ],
    ids=["missing", "empty", "truncated", "one bit", "sizes", "newer"],
)
def test_missing_or_damaged_weights_are_an_error(tmp_path, content, cause):
    path = tmp_path / "scene.safetensors"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=f"scene.safetensors: .*{cause}"):
        Pipeline(Config(weights=str(path)))


def test_weights_of_format_1_stream_with_the_memory_kept_from_them(network, scans, tmp_path):
    FORMAT_1.save(tmp_path / "old", network)
    pipeline = Pipeline(Config(weights=str(tmp_path / "old"), max_range=15))
    loaded = pipeline.completer.generator.network
    assert not loaded.architecture.remembers
    torch.testing.assert_close(loaded.state_dict(), network.state_dict())
    for scan in scans[:2]:
        assert_promises(cloud := pipeline.process(scan).cloud, scan)
    assert (cloud[:, 4] == 0.99).any()


def test_another_models_weights_are_an_error(tmp_path):
    save_file({"weight": torch.ones(1)}, tmp_path / "other")
    with pytest.raises(InputError, match="not ros_pcc scene weights"):
        SCENE_WEIGHTS.load(tmp_path / "other")
