"""Which launches to time, and which GPU's name their times go under."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dse.arch import catalog, vary
from dse.arch.gpu import Gpu
from dse.device.calibrate import catalog_id
from dse.device.driver import Card
from dse.errors import InputError
from dse.spec.load import load
from dse.spec.space import Space, spaces
from dse.spec.suggest import unknown
from dse.store.columns import OBJECTIVES
from dse.store.folder import RunFolder


class Candidate(NamedTuple):
    space: Space
    row: int
    predicted_s: float | None = None


class Target:
    """A run or a sweep file. Mistakes in what the user asked for show here, before the GPU is opened."""

    def __init__(
        self,
        path: Path,
        only: Sequence[str] = (),
        best: int | None = None,
        arch: str | None = None,
        objective: str | None = None,
    ) -> None:
        self._run, self._best = RunFolder(path) if path.is_dir() else None, best
        self.objective = objective or (self._run.objective if self._run else "time")
        if self.objective not in OBJECTIVES:
            raise InputError(unknown("--objective", self.objective, OBJECTIVES))
        if best and self._run:
            from dse.analysis.energy import judged

            self._run = judged(self._run, objective)
        sweep = self._run.sweep if self._run else load(path)
        if best and not self._run:
            raise InputError(f"--best needs predictions: run `dse sweep {path}`, and measure its run")
        if best and self._run and self._run.vary:
            raise InputError(f"{path} is a sweep of imagined GPUs; --best needs a run without [vary]")
        kernels = sweep.narrowed(only=only).kernels if only else sweep.kernels
        self.spaces = {name: space for name, space in spaces(sweep).items() if name in kernels}
        gpus = self._run.gpus if self._run else catalog.resolve(sweep.arch, sweep.folder)
        self._gpus = {gpu.id: gpu for gpu in gpus}
        self._named: Gpu | None = None
        if arch:
            self._named = self._gpus[catalog.match_id(arch, self._gpus)] if self._run else catalog.find(arch)

    def gpu(self, card: Card) -> Gpu:
        return self._named or local_gpu(card, self._gpus.values())

    def candidates(self, gpu: Gpu) -> tuple[int, Iterable[Candidate]]:
        """How many launches there are to time, and which."""
        if self._run and self._best:
            shortlist = self._shortlist(self._run, gpu)
            return len(shortlist), shortlist
        return sum(space.count for space in self.spaces.values()), every_launch(self.spaces.values())

    def _shortlist(self, run: RunFolder, gpu: Gpu) -> list[Candidate]:
        from dse.analysis.table import table

        if gpu.id not in self._gpus:
            raise InputError(
                f"{run.path} has no predictions for {gpu.id}; pick from {', '.join(self._gpus)} with --arch"
            )
        rows = table(run, where=f"arch == {gpu.id!r}", best=self._best).collect().select("kernel", "launch", "time_s")
        return [
            Candidate(self.spaces[kernel], launch - run.kernels[kernel].launches.start, time_s)
            for kernel, launch, time_s in rows.iter_rows()
            if kernel in self.spaces
        ]


def every_launch(spaces: Iterable[Space]) -> Iterator[Candidate]:
    return (Candidate(space, row) for space in spaces for row in range(space.count))


def local_gpu(card: Card, among: Iterable[Gpu] = ()) -> Gpu:
    """The record that stands for this card: one of those given, or the catalog's, or one made for it."""
    id = catalog_id(card)
    if same := [gpu for gpu in among if gpu.id == id or gpu.name == card.name]:
        return same[0]
    if id:
        return catalog.find(id)
    typical = catalog.capability(card.cc)
    values = vary.apply(typical.values, {"sms": card.sms, "l2_kib": card.l2_bytes / 1024})
    return Gpu(card.name, card.name, card.cc, typical.generation, values, typical.origins)
