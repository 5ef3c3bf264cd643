"""Runs a CUDA program with no GPU, and records what it launches."""
