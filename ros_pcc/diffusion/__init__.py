"""Noise schedules and diffusion steps. Holds no network."""
