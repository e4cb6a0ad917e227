"""PatchScene: scene completion by voxel diffusion on overlapping patches."""
