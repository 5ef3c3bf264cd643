"""What predictions have been checked against, generation by generation. docs/accuracy.md has the figures."""

from collections.abc import Iterable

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
    "Volta": "the counters of 29 kernels on a V100",
    "Ampere": "1 kernel on an A100 and an A40",
    "Ada": "1 kernel on an L40",
    "Hopper": "122 kernels on an H100 and an H200",
}


def is_checked(gpu: Gpu) -> bool:
    return gpu.generation in CHECKED_ON


def trust(gpu: Gpu) -> str:
    """One sentence on how far to trust predictions for this GPU."""
    if is_checked(gpu):
        return f"{gpu.generation} predictions were checked against {CHECKED_ON[gpu.generation]}."
    return f"There are no measurements for the {gpu.generation} generation: its predictions are unchecked."


def energy_trust(gpus: Iterable[Gpu]) -> str:
    """How far to trust the power of these GPUs."""
    generations = dict.fromkeys(gpu.generation for gpu in gpus)
    sentences = [
        f"{name}'s power was checked against {POWER_CHECKED_ON[name]}."
        for name in generations
        if name in POWER_CHECKED_ON
    ]
    if others := [name for name in generations if name not in POWER_CHECKED_ON]:
        sentences.append(f"Power is scaled from Hopper's by design power, and unchecked, for {', '.join(others)}.")
    return " ".join(sentences)
