"""The forms that compute a value, against what an H100 gave: the same table that the tracer is held to."""

import numpy as np
import pytest

from dse.ptx import parse
from tests.capture.execute.card import Card
from tests.trace.edge_cases import DECLARATIONS, PROLOGUE, ROWS, case, columns
from tests.trace.test_edge_cases import RECORDED, agrees


def executed(cases):
    """Cases that share their columns run in one kernel."""
    parameters = ", ".join(f".param .u64 p{name}" for name in "sabco")
    loads = "".join(f"ld.param.u64 %d, [p{x}]; mad.wide.u32 %d, %t, 8, %d; ld.global.b64 %{x}, [%d];" for x in "abc")
    body = "".join(f"{case(*each)[0]} st.global.b64 [%own+{8 * ROWS * at}], %d;\n" for at, each in enumerate(cases))
    head = f".reg .b32 %t; .reg .b64 %own, %out; {DECLARATIONS} mov.u32 %t, %tid.x; ld.param.u64 %own, [ps];"
    head += f"mad.wide.u32 %own, %t, 8, %own; ld.param.u64 %out, [po]; {loads} {PROLOGUE}"
    card = Card(parse(f".entry k({parameters}) {{ {head} {body} }}"))
    results = card.array(np.zeros((len(cases), ROWS), "u8"))
    card.run("k", 1, ROWS, results, *map(card.array, (*columns(*cases[0]), results[0])))
    return results


@pytest.mark.parametrize("step", [pytest.param(1, marks=pytest.mark.slow), 61], ids=["all", "some"])
def test_a_form_gives_what_the_gpu_gave(step):
    groups, faults = {}, []
    for each in list(RECORDED)[::step]:
        groups.setdefault((case(*each)[1], each[1]), []).append(each)
    for cases in groups.values():
        for each, got in zip(cases, executed(cases), strict=True):
            with np.errstate(all="ignore"):
                wrong = np.flatnonzero(~agrees(*each, got, RECORDED[each]))
            for row in wrong[:1]:
                sources = " ".join(f"{column[row]:x}" for column in columns(*each)[: each[1] - 1])
                faults.append(f"{each[0]} {sources}: {got[row]:x}, not {RECORDED[each][row]:x} ({len(wrong)} rows)")
    assert not faults, f"{len(faults)} forms:\n" + "\n".join(faults[:: 1 + len(faults) // 12])
