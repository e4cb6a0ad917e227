import pytest
import torch
from torch.testing import assert_close

from ros_pcc.diffusion.steps import implied_noise
from ros_pcc.scene.density import Density
from ros_pcc.scene.grid import pack_keys
from ros_pcc.scene.spatial_fusion import SpatialFusion
from ros_pcc.scene.temporal_fusion import FADE_IN, Frame, TemporalFusion, agreement


def row_of_blocks(count, y=0):
    return torch.cartesian_prod(torch.arange(count), torch.tensor([y]), torch.tensor([0]))


def spatial_fusion(blocks, kind="random"):
    return SpatialFusion.of(pack_keys(blocks.T), 2, torch.Generator().manual_seed(0), kind)


def fuse_numbered_patches(patches):
    """Let each patch predict its own number everywhere; return each patch's fused prediction."""
    numbers = torch.cat([torch.full((len(p), 8), float(n)) for n, p in enumerate(patches)])
    fused = spatial_fusion(torch.cat(patches)).fuse(numbers, step=0)
    return fused.split([len(patch) for patch in patches])


def test_eq_7_tosses_a_fair_coin_for_each_voxel_of_an_overlap_and_nowhere_else():
    shared, alone = row_of_blocks(2000), row_of_blocks(100, y=1)
    _, outer = fuse_numbered_patches([shared, torch.cat([shared, alone])])
    assert (outer[2000:] == 1).all()
    assert outer[:2000].unique().tolist() == [0, 1]  # never an average
    assert outer[:2000].mean() == pytest.approx(0.5, abs=0.02)
    assert outer[:2000].mean(dim=1).var() == pytest.approx(0.25 / 8, rel=0.15)  # independent


def test_eq_7_on_x_0_is_eq_7_on_the_noise():
    fusion = spatial_fusion(row_of_blocks(50).repeat(2, 1))
    x_0, noise = torch.randn(2, 100, 8, generator=torch.Generator().manual_seed(0))
    x_t, alpha_bar = fusion.share(noise), torch.tensor(0.4)
    assert_close(
        implied_noise(x_t, fusion.fuse(x_0, step=1), alpha_bar),
        fusion.fuse(implied_noise(x_t, x_0, alpha_bar), step=1),
    )


def test_guidance_flows_outward_through_all_rings_and_never_inward():
    fused = fuse_numbered_patches([row_of_blocks(2000)] * 4)
    shares = torch.stack([ring.long().flatten().bincount(minlength=4) / 16000 for ring in fused])
    expected = torch.tensor([[8, 0, 0, 0], [4, 4, 0, 0], [2, 2, 4, 0], [1, 1, 2, 4]]) / 8
    assert_close(shares, expected, atol=0.02, rtol=0)
    assert (shares.triu(1) == 0).all()
    assert ((fused[2] == fused[1]) | (fused[2] == 2)).all()  # guided by the *fused* inner ring


def test_twins_share_their_noise():
    blocks = torch.tensor([[5, 0, 0], [-1, 0, 0], [5, 0, 0], [2, 2, 2], [-1, 0, 0]])
    assert spatial_fusion(blocks).share(torch.arange(5)).tolist() == [0, 1, 0, 3, 1]


def test_eq_9_grows_as_the_densities_agree():
    weights = agreement(torch.tensor([96.0, 96, 46, 96, 0]), torch.tensor([96.0, 46, 96, 0, 0]))
    assert_close(weights, torch.tensor([1, 0.5, 0.5, 0.04, 1]))


def test_eq_8_blends_each_block_with_itself_at_the_same_step():
    agreeing, changed, gone, _ = blocks = torch.tensor(
        [[0, 0, 0], [8, 0, 0], [16, 0, 0], [1, 0, 0]]
    )
    before = Density(torch.cat([agreeing.expand(96, 3), changed.expand(96, 3)]).T, 20)
    now = Density(torch.cat([agreeing.expand(96, 3), changed.expand(46, 3)]).T, 20)
    steps = torch.stack([torch.zeros(3, 8), torch.tensor([[0.9], [-1.0], [-0.6]]).expand(3, 8)], 1)
    old, new = torch.stack([gone, changed, agreeing]).T, blocks[[0, 1, 3]].T
    previous = Frame(pack_keys(old), before.at(old), steps)
    fusion = TemporalFusion.of([previous], pack_keys(new), now.at(new), weight=0.5)
    x_0 = torch.ones(3, 8)
    assert_close(fusion.fuse(x_0, step=0)[:, 0], torch.tensor([0.5, 0.75, 1]))
    assert_close(fusion.fuse(x_0, step=1)[:, 0], torch.tensor([0.2, 0.5, 1]))


def test_blocks_that_are_new_fade_in():
    previous = Frame(torch.arange(500), torch.ones(500), torch.ones(500, 1, 8))
    fusion = TemporalFusion.of([previous], torch.arange(1000), torch.ones(1000), weight=0.5)
    shown = fusion.fade_in(torch.arange(1000), torch.Generator().manual_seed(0))
    assert shown[:500].all()
    assert shown[500:].float().mean() == pytest.approx(FADE_IN, abs=0.02)


@pytest.mark.parametrize(("kind", "outer"), [("none", 1), ("average", 0.5), ("weighted", 0.25)])
def test_the_ablated_fusions_blend_where_eq_7_chooses(kind, outer):
    fusion = spatial_fusion(row_of_blocks(1).repeat(2, 1), kind)
    assert fusion.fuse(torch.tensor([[0.0], [1]]).repeat(1, 8), 0).tolist() == [
        [0] * 8,
        [outer] * 8,
    ]
