"""From CUDA source or PTX to the kernels of a first sweep file."""

import math
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from dse.compile.kernels import KernelDeclaration, plain_name
from dse.errors import InputError
from dse.formats.draft import KernelDraft, Noted, bare, relative
from dse.formats.source_arguments import Arguments, thread_dimensions, usual_value
from dse.formats.source_kernels import declarations
from dse.formats.source_names import SourceNames, axis_name

BLOCK_SIZES = {1: [[64, 128, 256, 512, 1024]], 2: [[16, 32, 64], [2, 4, 8, 16]], 3: [[16, 32], [2, 4, 8], [1, 2, 4]]}
TILE_SIZES = {1: [64, 128, 256, 512], 2: [8, 16, 32], 3: [4, 8]}  # where one name sizes every side
USUAL_SIDE = {1: 256, 2: 16, 3: 8}
ON_CHIP_SIDE = 5  # of an array in shared or constant memory, such as a filter
_SIDE_NAME = re.compile(r"(?i:block)|TILE|THREADS|^B[XYS]$")
_TUNER_NAME = re.compile(r"\b(?:block_size_[xyz]|tile_size_[xyz]|loop_unroll_factor\w*)\b")


def source_drafts(
    source: Path, folder: Path, includes: Sequence[Path] = (), undefined: Collection[str] = ()
) -> list[KernelDraft]:
    """`folder` is where the sweep file will be. `undefined` are macros that the source expects from outside."""
    kernels, text = declarations(source, includes)
    if not kernels:
        raise InputError("it has no kernel; `dse init` looks for __global__ functions, or .entry in PTX")
    files = {"source": relative(source, folder), "options": [f"-I{relative(path, folder)}" for path in includes]}
    drafts = []
    for kernel in kernels:
        name = plain_name(kernel.name).rpartition("::")[2]
        heading = f"{plain_name(kernel.name)}, once, with usual sizes. CHECK: add `repeat` if a loop launches it."
        drafts.append(KernelDraft(name, heading, files | _Guess(kernel, text).keys(undefined)))
    return drafts


class _Guess:
    def __init__(self, kernel: KernelDeclaration, text: str) -> None:
        self.kernel = kernel
        self.dimensions = thread_dimensions(kernel.body)
        self.source = SourceNames(text)
        self.tuned: dict[str, Any] = {}  # axes that leave the work the same
        self.types: dict[str, Any] = {}
        self.macros: set[str] = set()  # the axes that the source reads as macros

    def keys(self, undefined: Collection[str]) -> dict[str, Any]:
        entry = self._entry()
        self._outside_macros(undefined)
        arguments = Arguments(self.kernel, self.source, self.types)
        written = self._written_block()
        before = [self.source.number(self.source.expression(side)) for side in written]
        block, note = self._block(written, before)
        launch = {
            "where": self._where(block),
            "block": Noted(block, note),
            "grid": self._grid(block, arguments),
            "dynamic_shared": self._dynamic_shared(block),
            "args": arguments.listed(),
        }
        used = set(re.findall(r"\w+", str([entry, bare(launch)]))) | self.macros
        sizes = {name: value for name, value in self.source.values.items() if name in used and name not in self.tuned}
        noted = {name: Noted(v, "CHECK: a guess") if name in arguments.guessed else v for name, v in sizes.items()}
        axes = {**self.types, **noted, **{name: values for name, values in self.tuned.items() if name in used}}
        macros = self.macros | {name for name in axes if self.source.is_overridable(name)}
        return {
            "entry": entry,
            "defines": {name: values for name, values in axes.items() if name in macros},
            "params": {name: values for name, values in axes.items() if name not in macros},
            "problem": Noted([*self.types, *sizes], "launches that agree on these do the same work"),
            **launch,
        }

    def _entry(self) -> str:
        """Each template parameter becomes an axis."""
        axes = []
        for at, parameter in enumerate(self.kernel.template):
            axis, written = axis_name(parameter.name or f"T{at}"), parameter.default
            axes.append(f"{{{axis}}}")
            if parameter.type in ("class", "typename"):
                known = self.source.type_of(written)
                self.types[axis] = known if known and known != parameter.name else Noted("float", "CHECK: a guess")
                continue
            value = self.source.number(self.source.expression(written))
            usual = 0 if parameter.type == "bool" else USUAL_SIDE[self.dimensions]
            self.source.values[axis] = usual if value is None else value
            self.tuned[axis] = Noted(usual, "CHECK: a guess") if value is None else value
            self.source.axes[parameter.name] = axis
        return self.kernel.name + (f"<{', '.join(axes)}>" if axes else "")

    def _outside_macros(self, undefined: Collection[str]) -> None:
        """Those that the compiler found undefined, and those that Kernel Tuner would have set."""
        source = self.source
        for name in set(_TUNER_NAME.findall(source.text)):
            is_declared = re.search(rf"\bint\s+{name}\b", source.text) or source.macro(name)
            if not is_declared or source.is_overridable(name) or source.is_overridable("kernel_tuner"):
                self.macros.add(name)
        self.macros.update(undefined)
        for name in sorted(self.macros):
            if any(source.type_of(parameter.type) == name for parameter in self.kernel.parameters):
                self.types[name] = Noted("float", "CHECK: a guess")
                continue
            value = self._macro_value(name)
            source.values[name], self.tuned[name] = value, Noted(value, "CHECK: the source needs it; this is a guess")
            source.axes[name] = name

    def _macro_value(self, name: str) -> int:
        if _SIDE_NAME.search(name):
            return USUAL_SIDE[self.dimensions]
        sizes_an_array = re.search(rf"__(?:shared|constant)__[^;]{{0,200}}\[[^;]{{0,200}}\b{name}\b", self.source.text)
        usual = usual_value(name, self.dimensions)
        is_unrolled = re.search(rf"#\s*pragma\s+unroll\s+for\s*\([^;]*;[^;]{{0,200}}\b{name}\b", self.source.text)
        return min(usual, ON_CHIP_SIDE) if sizes_an_array or is_unrolled else usual

    def _written_block(self) -> list[str]:
        """The block as the kernel's indices or its shared array suggest."""
        if "block_size_x" in self.macros:
            return [
                name if name in self.macros else "1"
                for name in (f"block_size_{axis}" for axis in "xyz"[: self.dimensions])
            ]
        shared = re.search(r"__shared__[^;\[]*((?:\[[^\]]+\])+)", self.kernel.body)
        sides = re.findall(r"\[([^\]]+)\]", shared[1]) if shared else []
        strides = dict(re.findall(r"blockIdx\.([xyz])\s*\*\s*(\w+)\s*\+\s*threadIdx\.\1", self.kernel.body))
        if len(strides) == self.dimensions:
            return [strides[axis] for axis in sorted(strides)]
        return sides[:1] * self.dimensions if len(sides) == self.dimensions else sides

    def _block(self, written: list[str], before: list[Any]) -> tuple[list[Any], str]:
        is_known = bool(before) and None not in before and 1 <= math.prod(before) <= 1024
        sides = [str(self.source.expression(side)) for side in written]
        names = {side for side in sides if side != "1"}
        if is_known and names and all(name in self.tuned or self.source.is_overridable(name) for name in names):
            for at, side in enumerate(sides):
                if side in names:
                    self.tuned[side] = (
                        BLOCK_SIZES[len(sides)][at] if len(names) == len(sides) else TILE_SIZES[len(sides)]
                    )
            return [1 if side == "1" else side for side in sides], "CHECK: the sizes that the kernel is right for"
        has_static_shared = re.search(r"(?<!extern )__shared__", " ".join(self.kernel.body.split()))
        if has_static_shared or "blockDim" not in self.kernel.body:
            note = "the source fixes it; to sweep a macro, put its #define inside #ifndef"
            return before if is_known else [USUAL_SIDE[self.dimensions]] * self.dimensions, f"CHECK: {note}"
        count = len(before) if is_known else self.dimensions
        axes = ["block_threads"] if count == 1 else [f"block_{axis}" for axis in "xyz"[:count]]
        self.tuned |= dict(zip(axes, BLOCK_SIZES[count], strict=True))
        return list(axes), ""

    def _where(self, block: list[Any]) -> list[str]:
        name = re.escape(self.kernel.name.rpartition("::")[2])
        bounds = re.search(rf"__launch_bounds__\s*\(([^,()]+)[^;{{]{{0,200}}\b{name}\s*\(", self.source.text)
        most = self.source.expression(bounds[1]) if bounds else None
        is_swept = any(isinstance(side, str) for side in block)
        return [f"{_product(block)} <= {most or 1024}"] if is_swept and (most or len(block) > 1) else []

    def _grid(self, block: list[Any], arguments: Arguments) -> Noted:
        if arguments.is_by_rows:
            return Noted(arguments.extents(), "CHECK: a block for each row")
        sizes = zip(arguments.extents(), [*block, 1, 1], strict=False)
        return Noted([f"ceil_div({extent}, {side})" for extent, side in sizes], "CHECK: a thread for each element")

    def _dynamic_shared(self, block: list[Any]) -> Noted | None:
        is_used = re.search(r"extern\s+(?:volatile\s+)?__shared__", self.kernel.body)
        return Noted(f"8 * {_product(block)}", "CHECK: bytes") if is_used else None


def _product(block: list[Any]) -> str:
    return " * ".join(map(str, block))
