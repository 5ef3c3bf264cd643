"""From a launch's PTX and machine code to its workload."""

import functools
from typing import NamedTuple

from dse.compile.assemble import Assembly
from dse.compile.listing import disassemble
from dse.ptx import parse
from dse.spec.launch import Launch
from dse.trace.launches import trace_launch
from dse.trace.machine.execution import Machine, Reading
from dse.trace.records import Trace
from dse.trace.summary import Summary, as_assembled, summarise, with_straggler, workload
from dse.workload.record import Shape, Site, Workload

_parsed = functools.lru_cache(maxsize=8)(parse)


class Traced(NamedTuple):
    trace: Trace
    summary: Summary


def traced(ptx: str, entry: str, launch: Launch) -> Traced:
    trace = trace_launch(_parsed(ptx), entry, launch)
    return Traced(trace, summarise(trace))


@functools.lru_cache(maxsize=32)
def machine_of(assembly: Assembly, ptx: str, entry: str, cc: int) -> Machine:
    return Machine(_reading(assembly, ptx, entry), cc)


@functools.lru_cache(maxsize=8)
def _reading(assembly: Assembly, ptx: str, entry: str) -> Reading:
    return Reading(disassemble(assembly, entry), _parsed(ptx), entry)


def workload_on(machine: Machine, launch: Traced, shape: Shape, stack_bytes: int) -> tuple[Workload, tuple[Site, ...]]:
    trace, summary = launch
    execution = machine.execute(trace, stack_bytes)
    summary = as_assembled(summary, trace, execution)
    work = workload(summary, execution, shape._replace(**trace.activity))
    if alone := trace.straggler:
        work = with_straggler(work, summarise(alone), machine.execute(alone, stack_bytes), trace.straggler_is_last)
    return work, summary.sites
