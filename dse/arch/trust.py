"""What predictions have been checked against, generation by generation. docs/accuracy.md has the figures."""

from dse.arch.gpu import Gpu

CHECKED_ON = {
    "Fermi": "15 whole programs on a Tesla C2050",
    "Kepler": "6 kernels on a Tesla K20 and K40, and 15 whole programs on the K20",
    "Maxwell": "5 kernels on a GeForce GTX 980",
    "Pascal": "1 kernel on a Tesla P100",
    "Volta": "1 kernel on a Tesla V100",
    "Turing": "1 kernel on a Titan RTX",
    "Ampere": "1 kernel on an A100 and 1 on an RTX A6000",
    "Hopper": "124 kernels on an H100 and an H200",
}
POWER_CHECKED_ON = {
    "Volta": "other people's kernels on a V100",
    "Ampere": "one kernel on an A100 and an A40",
    "Ada": "one kernel on an L40",
    "Hopper": "124 kernels on an H100 and an H200",
}


def is_checked(gpu: Gpu) -> bool:
    return gpu.generation in CHECKED_ON


def trust(gpu: Gpu) -> str:
    """One sentence on how far to trust predictions for this GPU."""
    if is_checked(gpu):
        return f"{gpu.generation} predictions were checked against {CHECKED_ON[gpu.generation]}."
    return f"There are no measurements for the {gpu.generation} generation: its predictions are unchecked."


def energy_trust(gpu: Gpu) -> str:
    if gpu.generation in POWER_CHECKED_ON:
        return f"{gpu.generation}'s power was checked against {POWER_CHECKED_ON[gpu.generation]}."
    return f"{gpu.generation}'s power is scaled from Hopper's by its cards' design power, and is unchecked."
