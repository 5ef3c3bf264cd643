"""Runs whole launches on the CPU, with the results that the card would give."""

from dse.capture.execute.device import Device, Texture
from dse.capture.execute.kernel import Kernel, Outcome
from dse.capture.execute.linking import initial_bytes

__all__ = ["Device", "Kernel", "Outcome", "Texture", "initial_bytes"]
