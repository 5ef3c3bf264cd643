"""The video instructions: arithmetic on a register's bytes or halves, side by side."""

from dse.ptx import codes as c
from dse.ptx.lowering.context import Context, UnknownFormError

_VIDEO = {"vadd": c.ADD, "vsub": c.SUBTRACT, "vabsdiff": c.SUBTRACT, "vmin": c.MINIMUM, "vmax": c.MAXIMUM}


def is_plain(at: Context) -> bool:
    """Whether it selects no part of an operand, and ends with no minimum or maximum."""
    return not at.choice(("min", "max")) and not any("." in str(operand) for operand in at.operands)


def _video(at: Context) -> None:
    if not is_plain(at):
        raise UnknownFormError
    out, name, count = at.out, at.base.rstrip("24"), int(at.base[-1]) if at.base[-1] in "24" else 1
    (a, b, *third), (type, a_type, b_type) = at.inputs(), (each // count for each in at.types)
    results = []
    for start in range(0, 32, abs(type)):
        result = out.emit(_VIDEO[name], out.field(a, start, a_type), out.field(b, start, b_type), type=c.S64)
        result = out.absolute(result, c.S64) if name == "vabsdiff" else result
        if "sat" in at.modifiers:
            low = -(1 << -type - 1) if type < 0 else 0
            result = out.clamp(result, out.constant(low), out.constant(low + (1 << abs(type)) - 1))
        results.append(result)
    if "add" not in at.modifiers:
        at.assign(out.pack(results, abs(type)))
        return
    for result in results:
        third = [out.emit(c.ADD, result, *third)]
    at.assign(*third)


VIDEO_RULES = {name + count: _video for name in _VIDEO for count in ("", "2", "4")}
