"""Object completion with 3DDM."""
