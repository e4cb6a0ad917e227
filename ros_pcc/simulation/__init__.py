"""A simulated street and a LiDAR that drives along it."""
