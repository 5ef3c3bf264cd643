"""CUDA's runtime, a function for each of its calls. They have its names and take the first of its arguments."""

from dse.capture.runtime import copies, device, graphs, kernels, libraries, storage, streams
from dse.capture.runtime.process import Process

__all__ = ["Process", "copies", "device", "graphs", "kernels", "libraries", "storage", "streams"]
