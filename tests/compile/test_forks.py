import os
import time

import pytest

from dse.compile import forks, toolchain


@pytest.fixture(autouse=True)
def forking(monkeypatch):
    monkeypatch.setattr(forks, "_may_fork", True)
    monkeypatch.setattr(forks, "WORTH_FORKS_S", 0)


def mapped(function, items):
    with toolchain.on_cores(2):
        return sorted(forks.map_cached(function, items))


def wait_for_a_copy(folder):
    """Each process leaves its mark, so that both must have taken an item."""
    (folder / f"{os.getpid()}.pid").touch()
    deadline = time.monotonic() + 30
    while len(list(folder.glob("*.pid"))) < 2 and time.monotonic() < deadline:
        time.sleep(0.005)


def test_copies_share_the_work_and_none_is_done_twice(tmp_path):
    def square(number):
        if not (kept := tmp_path / f"{number}.square").exists():
            wait_for_a_copy(tmp_path)
            with kept.open("a") as file:
                file.write(str(number**2))
        return int(kept.read_text())

    assert mapped(square, range(20)) == [number**2 for number in range(20)]
    assert len(list(tmp_path.glob("*.pid"))) == 2


def test_what_a_dead_copy_took_is_done_here(tmp_path):
    own = os.getpid()

    def dying(number):
        wait_for_a_copy(tmp_path)
        return number if os.getpid() == own else os._exit(1)

    assert mapped(dying, range(5)) == list(range(5))


def test_a_failure_ends_the_copies(tmp_path):
    own = os.getpid()

    def failing(_):
        wait_for_a_copy(tmp_path)
        if os.getpid() == own:
            raise ValueError("no")
        time.sleep(60)

    with pytest.raises(ValueError, match="no"):
        mapped(failing, range(5))
    (copy,) = {int(file.stem) for file in tmp_path.glob("*.pid")} - {own}
    with pytest.raises(ProcessLookupError):
        os.kill(copy, 0)
