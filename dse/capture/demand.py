"""Puts off every launch and copy until something needs what it writes.

Work is held only by the allocations that it wrote last and by later work that reads those. So Python frees the work
whose results can no longer be seen, and it never runs.
"""

import itertools
import weakref
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

from dse.capture.memory import Allocation, new_version

DEFAULT_BUDGET = 10**11  # thread-instructions: under a minute on two cores
_LEAST_COST = 10**5  # starting a launch takes as long as so many
_OPTIONAL_SHARE = 0.1


class Work:
    """`run` takes a budget, and gives the thread-instructions that it used and why it failed, if it did."""

    __slots__ = ("__weakref__", "inputs", "is_whole", "kernel", "number", "reads", "run", "threads", "writes")

    def __init__(
        self,
        run: Callable[[int], tuple[int, str]],
        reads: Sequence[Allocation],
        writes: Sequence[Allocation],
        is_whole: bool = False,
        kernel: Hashable = None,
        threads: int = 0,
    ) -> None:
        self.run, self.reads, self.writes, self.kernel, self.threads = run, reads, writes, kernel, threads
        self.is_whole = is_whole  # it replaces all that they held
        self.number = 0
        self.inputs: Sequence[Work | None] = ()


class Demand:
    def __init__(self, budget: int) -> None:
        self.budget = self.left = budget
        self.past_budget = f"running the kernels behind it would pass the budget of {budget:.3g} thread-instructions"
        self._optional_left = budget * _OPTIONAL_SHARE
        self._numbers = itertools.count()
        self._per_thread: dict[Hashable, float] = {}  # instructions, in each kernel's last run

    @property
    def is_sparing(self) -> bool:
        """Whether it no longer runs kernels for optional needs."""
        return self._optional_left <= 0

    def is_new(self, what: Hashable, reads: Iterable[Allocation], writes: Sequence[Allocation], is_whole: bool) -> bool:
        """Gives new versions to what the work writes, unless that already holds the results of the same work."""
        key = hash((what, *(one.version for one in reads)))
        if all(one.last_key == key for one in writes):
            return False
        for place, one in enumerate(writes):
            one.version, one.last_key = hash((key, place, 0 if is_whole else one.version)), key
            one.writer = None if is_whole else one.writer
        return True

    def put_off(self, work: Work) -> None:
        work.number = next(self._numbers)
        work.inputs = [one.writer for one in (*work.reads, *work.writes)]
        entry = work.number, weakref.ref(work)
        for one in work.reads:
            one.readers.append(entry)
        for one in work.writes:
            one.writers.append(entry)
            one.writer = work

    def is_idle(self, allocation: Allocation) -> bool:
        """Whether no work that is put off uses it."""
        for users in (allocation.readers, allocation.writers):
            while users and not _is_pending(users[0][1]()):
                users.popleft()
        return not (allocation.readers or allocation.writers)

    def hand_over(self, allocation: Allocation) -> None:
        """To the host, which may read and write it unseen."""
        self.need([allocation], to_write=True)
        allocation.version, allocation.last_key = new_version(), None

    def need(self, allocations: Iterable[Allocation], to_write: bool = False, optional: bool = False) -> bool:
        """Brings them up to date, or marks them as lost. An optional need has a small budget, and loses nothing."""
        allocations = list(allocations)
        if optional and self.is_sparing:
            return not any(one.writer for one in allocations)
        chain = self._chain(allocations, to_write)
        threads_to_come: Counter[Hashable] = Counter()
        for work in chain:
            threads_to_come[work.kernel] += work.threads
        for at, work in enumerate(chain):
            expected = threads_to_come[work.kernel] * self._per_thread.get(work.kernel, 0)
            if optional and work.kernel and (expected > self._optional_left or self.is_sparing):
                self._optional_left = 0
                self._put_back(chain[at:])
                return False
            threads_to_come[work.kernel] -= work.threads
            self._optional_left -= optional * self._do(work, is_hopeless=expected > 1.5 * self.left)
        return True

    def _chain(self, allocations: list[Allocation], to_write: bool) -> list[Work]:
        """All that must run first, in the program's order."""
        chain: dict[int, Work] = {}
        wanted = [(one, to_write, float("inf")) for one in allocations]
        while wanted:
            allocation, is_written, before = wanted.pop()
            for users in (allocation.writers, allocation.readers)[: 1 + is_written]:
                while users and users[0][0] < before:
                    work = users.popleft()[1]()
                    if work and _is_pending(work) and work.number not in chain:
                        chain[work.number] = work
                        wanted += ((one, False, work.number) for one in work.reads)
                        wanted += ((one, True, work.number) for one in work.writes)
        return [chain[number] for number in sorted(chain)]

    def _put_back(self, chain: list[Work]) -> None:
        for allocation in {one for work in chain for one in (*work.reads, *work.writes)}:
            for users, role in ((allocation.readers, "reads"), (allocation.writers, "writes")):
                own = {work.number: weakref.ref(work) for work in chain if allocation in getattr(work, role)}
                merged = sorted((dict(users) | own).items())
                users.clear()
                users.extend(merged)

    def _do(self, work: Work, is_hopeless: bool) -> int:
        cost, lost = 0, next((one.lost for one in work.reads if one.lost), "")
        if work.kernel and not lost and (is_hopeless or self.left <= 0):
            lost = self.past_budget
        elif not (work.kernel and lost):
            cost, failure = work.run(self.left)
            lost = lost or failure
        if cost:
            self._per_thread[work.kernel] = (2 * self.left if lost == self.past_budget else cost) / work.threads
            self.left -= (cost := max(cost, _LEAST_COST))
        for one in work.writes:
            one.lost = lost if lost or work.is_whole else one.lost
            one.writer = None if one.writer is work else one.writer
        work.reads = work.writes = work.inputs = ()
        return cost


def _is_pending(work: Work | None) -> bool:
    return work is not None and bool(work.writes)
