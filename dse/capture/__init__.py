"""Runs a CUDA program with no GPU, and writes what it launches as a sweep."""
