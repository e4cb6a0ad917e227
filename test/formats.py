"""Writes weights as earlier releases did."""

from dataclasses import replace

from ros_pcc.scene.weights import SCENE_WEIGHTS


def sizes_in_format_1(network):
    sizes = SCENE_WEIGHTS.sizes_of(network)
    keys = "widths", "depths", "block_features", "candidate_features", "timesteps"
    return {"grid": sizes["grid"], "network": {key: sizes["network"][key] for key in keys}}


FORMAT_1 = replace(SCENE_WEIGHTS, versions=("1",), sizes_of=sizes_in_format_1)
