"""Many launches of a Triton kernel, in three steps of which each keeps all cores busy: compile, assemble, trace."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import closing
from typing import Any, TypeVar

from dse.compile import forks, targets, toolchain
from dse.compile.together import assemble_together
from dse.compile.triton import client
from dse.compile.triton.launches import Specialised
from dse.progress import tracked
from dse.spec.launch import Launch

_STAGE = "compiling and tracing"

Pair = tuple[Launch, int]  # with a compute capability
Result = TypeVar("Result")


def build_all(
    pairs: Sequence[Pair],
    specialise: Callable[[Launch, int], Specialised | Result],
    trace: Callable[[Specialised, int], Result],
    load_tracer: Callable[[], Any],
) -> dict[Pair, Result]:
    """`specialise` gives a result where it fails, and `trace` keeps its work in the cache."""
    codes: dict[Pair, Specialised] = {}
    results: dict[Pair, Result] = {}

    def compile_all() -> None:
        # Where stages change nothing, the later ones then find their code in the cache.
        by_stages = sorted(pairs, key=lambda pair: dict(pair[0].variant.defines).get("num_stages", ""), reverse=True)
        groups = _grouped(by_stages, lambda pair: (pair[0].variant, pair[1]))
        made = toolchain.each_on_spare_cores(lambda group: {pair: specialise(*pair) for pair in group}, groups)
        with closing(made):
            for group in tracked(_STAGE, made, len(groups)):
                if client.has_started():  # then there will be tracing, and this thread only waits
                    load_tracer()
                codes.update((pair, one) for pair, one in group.items() if isinstance(one, Specialised))
                results.update((pair, one) for pair, one in group.items() if not isinstance(one, Specialised))

    def trace_all() -> None:
        assemblies = [one.assembly for one in codes.values()]
        assemble_together(assemblies, {one for one in assemblies if one.target in targets.TARGETS}, in_forks=True)
        by_size = sorted(codes, key=lambda pair: -len(codes[pair].compiled.ptx))  # so that the cores end together
        groups = _grouped(by_size, lambda pair: codes[pair].assembly)
        made = forks.map_cached(
            lambda group: {pair: trace(codes[pair], pair[1]) for pair in group}, groups, client.has_started()
        )
        with closing(made):
            for group in tracked(_STAGE, made, len(groups)):
                results.update(group)

    for half in tracked(_STAGE, (compile_all, trace_all) if pairs else ()):
        half()
    return results


def _grouped(pairs: Iterable[Pair], key: Callable[[Pair], Hashable]) -> list[list[Pair]]:
    """Those that share work go to one core."""
    groups = defaultdict(list)
    for pair in pairs:
        groups[key(pair)].append(pair)
    return list(groups.values())
