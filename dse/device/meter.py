"""The board's power, from NVML's energy counter. Nothing else in the package speaks to NVML, and it only reads."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean, median
from typing import NamedTuple

from dse.errors import DseError

POLL_S = 2e-3
SETTLE_S, COUNTED_S = 0.12, 0.5
# The limit holds for the mean over about a second, so a card may pass it for that long before its clock falls.
HOT_SETTLE_S, HOT_COUNTED_S, HOT_SHARE = 1.2, 1.0, 0.98
FEWEST_GAPS = 10  # that tell the counter's period
LONGEST_S = 5  # of waiting for the counter to move


class Sample(NamedTuple):
    at_s: float
    energy_j: float
    sm_mhz: float
    capped: bool  # whether the driver holds the clock down to meet the power limit


class Load(NamedTuple):
    """A launch that repeats."""

    power_w: float
    sustained_s: float
    sm_mhz: float
    capped: bool


class Meter:
    def __init__(self, pci_bus_id: str) -> None:
        try:
            import pynvml
        except ImportError as error:
            raise DseError("reading power needs nvidia-ml-py: pip install 'gpu-dse[gpu]'") from error
        self._nvml, self._gaps_s = pynvml, list[float]()
        try:
            pynvml.nvmlInit()
            self._card = pynvml.nvmlDeviceGetHandleByPciBusId(pci_bus_id)
            self.default_limit_w = pynvml.nvmlDeviceGetPowerManagementDefaultLimit(self._card) / 1e3
            self.limit_w = pynvml.nvmlDeviceGetEnforcedPowerLimit(self._card) / 1e3
            self.sample()
        except pynvml.NVMLError as error:
            raise DseError(f"this GPU's energy counter cannot be read ({error})") from error

    def sample(self) -> Sample:
        nvml, card = self._nvml, self._card
        energy_j, at_s = nvml.nvmlDeviceGetTotalEnergyConsumption(card) / 1e3, time.perf_counter()
        capped = nvml.nvmlDeviceGetCurrentClocksEventReasons(card) & nvml.nvmlClocksEventReasonSwPowerCap
        return Sample(at_s, energy_j, nvml.nvmlDeviceGetClockInfo(card, nvml.NVML_CLOCK_SM), bool(capped))

    def load(self, advance: Callable[[], int]) -> Load:
        """`advance` keeps the GPU busy for a moment, and says how many more launches have ended."""
        with ThreadPoolExecutor(1) as pool:
            watching = pool.submit(self._watch)
            progress = [(time.perf_counter(), 0)]
            while len(progress) < 3 or not watching.done():
                launches = progress[-1][1] + advance()
                progress.append((time.perf_counter(), launches))
        steps = watching.result()
        first = min(sum(at_s < steps[0].at_s for at_s, _ in progress), len(progress) - 2)
        (start_s, before), (end_s, after) = progress[first], progress[-1]
        sustained_s = (end_s - start_s) / (after - before)
        capped = 2 * sum(step.capped for step in steps) >= len(steps)
        return Load(self._power_w(steps), sustained_s, fmean(step.sm_mhz for step in steps), capped)

    def _watch(self) -> list[Sample]:
        """The samples at which the counter stepped, once the load had settled. It steps every 20 to 100 ms."""
        start = last = self.sample()
        steps: list[Sample] = []
        while not (counted := self._counted(steps, start.at_s)):
            time.sleep(POLL_S)
            if (sample := self.sample()).energy_j != last.energy_j:
                self._gaps_s += [sample.at_s - before.at_s for before in steps[-1:]]
                steps.append(last := sample)
            elif sample.at_s - last.at_s > LONGEST_S:
                raise DseError("this GPU's energy counter does not move")
        return counted

    def _counted(self, steps: Sequence[Sample], start_s: float) -> list[Sample]:
        def window(settle_s: float, counted_s: float) -> list[Sample]:
            settled = [step for step in steps if step.at_s >= start_s + settle_s]
            return settled if settled and settled[-1].at_s - settled[0].at_s > 0.85 * counted_s else []

        if len(self._gaps_s) < FEWEST_GAPS or not (early := window(SETTLE_S, COUNTED_S)):
            return []
        is_hot = any(step.capped for step in early) or self._power_w(early) > HOT_SHARE * self.limit_w
        return window(HOT_SETTLE_S, HOT_COUNTED_S) if is_hot else early

    def _power_w(self, steps: Sequence[Sample]) -> float:
        """The counter keeps time better than its readings do, which come up to 30 ms late."""
        period_s = median(self._gaps_s)
        periods = max(1, round((steps[-1].at_s - steps[0].at_s) / period_s))
        return (steps[-1].energy_j - steps[0].energy_j) / (periods * period_s)
