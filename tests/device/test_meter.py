"""The meter on a made-up counter, which steps every 100 ms of a made-up clock and is sometimes read late."""

import itertools
import sys
from types import SimpleNamespace

import pytest

from dse.device import meter
from dse.errors import DseError


def metered(monkeypatch, energy_j, capped=lambda at_s: False):
    now_s, polls = [0.0], itertools.count()

    def sleep(seconds):
        now_s[0] += seconds + 0.03 * (next(polls) % 97 == 0)

    nvml = SimpleNamespace(
        NVMLError=LookupError,
        NVML_CLOCK_SM=1,
        nvmlClocksEventReasonSwPowerCap=4,
        nvmlInit=lambda: None,
        nvmlDeviceGetHandleByPciBusId=lambda bus: None,
        nvmlDeviceGetPowerManagementDefaultLimit=lambda card: 700_000,
        nvmlDeviceGetEnforcedPowerLimit=lambda card: 700_000,
        nvmlDeviceGetTotalEnergyConsumption=lambda card: 1e3 * energy_j(int(now_s[0] * 10) / 10),
        nvmlDeviceGetCurrentClocksEventReasons=lambda card: 4 * capped(now_s[0]),
        nvmlDeviceGetClockInfo=lambda card, kind: 1700 if capped(now_s[0]) else 1980,
    )
    monkeypatch.setitem(sys.modules, "pynvml", nvml)
    monkeypatch.setattr(meter, "time", SimpleNamespace(sleep=sleep, perf_counter=lambda: now_s[0]))
    card = meter.Meter("0000:00:00.0")
    steps = card._watch()
    return card._power_w(steps), steps[-1].capped


def test_late_readings_do_not_move_the_power(monkeypatch):
    assert metered(monkeypatch, lambda at_s: 400 * at_s) == (pytest.approx(400, rel=0.005), False)


def test_a_card_that_passes_its_limit_is_read_once_its_clock_has_fallen(monkeypatch):
    found = metered(monkeypatch, lambda at_s: 700 * at_s + 80 * min(at_s, 1), lambda at_s: at_s > 1)
    assert found == (pytest.approx(700, rel=0.005), True)


def test_a_counter_that_stands_still_is_an_error(monkeypatch):
    with pytest.raises(DseError, match="does not move"):
        metered(monkeypatch, lambda at_s: 5)
