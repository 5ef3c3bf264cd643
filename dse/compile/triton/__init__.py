"""Triton kernels to PTX. Triton and the user's Python run in a process of their own, which `server` is."""
