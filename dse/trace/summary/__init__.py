"""Reduce a trace, and then one target's machine code, to a workload."""

from dse.trace.summary.reduce import Summary, as_assembled, summarise, with_straggler, workload

__all__ = ["Summary", "as_assembled", "summarise", "with_straggler", "workload"]
