"""First guesses at a kernel's arguments, from its signature and its body."""

import re
from collections.abc import Collection
from typing import Any

from dse.compile.brackets import split_at_commas
from dse.compile.kernels import KernelDeclaration, Parameter
from dse.formats.draft import Noted
from dse.formats.source_names import SourceNames, axis_name
from dse.spec.types import element_type, is_type

USUAL_SIZE = {1: 2**22, 2: 2048, 3: 256}  # of each dimension, by how many the data has
USUAL_COUNT = 64  # of steps, bins and the like
UNKNOWN_ELEMENT_BYTES = 16

_SIZE_LIKE = re.compile(
    r"[nmkwhd]|n[a-z]|n_\w+|ld[a-z]?|\w*(size|len|count|num|width|height|depth|rows|cols|dim|param_\d)\w*|(?-i:n[A-Z]\w*)",
    re.IGNORECASE,
)


def usual_value(name: str, dimensions: int) -> int:
    """A first value for an integer of which only the name is known."""
    if re.search("steps|iter|rounds|limit|bins", name, re.IGNORECASE):
        return USUAL_COUNT
    return USUAL_SIZE[dimensions] if _SIZE_LIKE.fullmatch(name) else int("offset" not in name.lower())


def thread_dimensions(body: str) -> int:
    return max((" xyz".index(axis) for axis in re.findall(r"\b(?:threadIdx|blockIdx)\s*\.\s*([xyz])", body)), default=1)


class Arguments:
    """`types` are axes."""

    def __init__(self, kernel: KernelDeclaration, source: SourceNames, types: Collection[str] = ()) -> None:
        self._kernel, self._source, self._types = kernel, source, types
        names = [parameter.name or f"argument{at}" for at, parameter in enumerate(kernel.parameters)]
        self._parameters = [p._replace(name=name) for p, name in zip(kernel.parameters, names, strict=True)]
        self._bounds = {axis: self._bound(axis) for axis in "xyz"[: thread_dimensions(kernel.body)]}
        integers = [p.name for p in self._parameters if "*" not in p.type and self._is_integer(p.type)]
        sizes = [name for name in integers if name in self._bounds.values() or _SIZE_LIKE.fullmatch(name)]
        # A thread that indexes a[i * n + j] reads a matrix, even in a one-dimensional grid.
        is_matrix = any(re.search(rf"\*\s*{n}\b|\b{n}\s*\*", kernel.body) for n in map(re.escape, sizes))
        self._rank = max(len(self._bounds), 1 + is_matrix)
        covers_data = re.search(
            r"blockIdx\.x\s*\*\s*blockDim|blockDim\.x\s*\*\s*blockIdx|blockIdx[^;]*threadIdx", kernel.body
        )
        self.is_by_rows = is_matrix and len(self._bounds) == 1 and "blockIdx" in kernel.body and not covers_data
        self.guessed: set[str] = set()  # the axes that stand for its integers
        self._integers = {
            name: self._integer(name, USUAL_SIZE[self._rank] if name in sizes else usual_value(name, self._rank))
            for name in integers
        }
        self._sizes = list(dict.fromkeys([self._integers[name] for name in sizes]))

    def extents(self) -> list[str]:
        """The threads that the data needs along each axis of the grid."""
        usual = self._sizes or [str(USUAL_SIZE[self._rank])]
        found = (self._integers.get(bound) or self._source.expression(bound) for bound in self._bounds.values())
        return [extent or usual[at % len(usual)] for at, extent in enumerate(found)]

    def listed(self) -> list[Noted]:
        return [self._argument(parameter) for parameter in self._parameters]

    def _bound(self, axis: str) -> str:
        """What the thread's index along this axis is compared with."""
        index = re.search(rf"\b(\w+)\s*=[^;,=]{{0,200}}\bblockIdx\s*\.\s*{axis}", self._kernel.body)
        bound = index and re.search(rf"\b{index[1]}\s*(?:<|>=)\s*\(?\s*([A-Za-z_]\w*)", self._kernel.body)
        return bound[1] if bound else ""

    def _is_integer(self, written: str) -> bool:
        name = self._source.type_of(written)
        return is_type(name) and element_type(name)[0][0] in "iu" and element_type(name)[1] == 1

    def _integer(self, name: str, usual: int) -> str:
        axis = axis_name(re.sub(r".*_(?=param_\d+$)", "", name))
        self._source.values.setdefault(axis, usual)
        self.guessed.add(axis)
        return axis

    def _usual_count(self) -> str:
        sizes = self._sizes or list(dict.fromkeys(self.extents()))
        if len(sizes) == self._rank or len(sizes) == 1:
            return " * ".join(size if size.isalnum() else f"({size})" for size in (sizes * self._rank)[: self._rank])
        return f"max({', '.join(sizes)})" + f" ** {self._rank}" * (self._rank > 1)

    def _argument(self, parameter: Parameter) -> Noted:
        name, kind = parameter.name, self._source.type_of(parameter.type)
        if "*" in parameter.type:
            return self._buffer(name, kind)
        if name in self._integers:
            return Noted(self._integers[name], name)
        if kind == "cudaTextureObject_t":
            return Noted(f"texture(f32[{', '.join(self.extents())}])", f"{name}: CHECK its type and size")
        if kind in self._types or is_type(kind):
            is_vector = kind not in self._types and element_type(kind)[1] > 1
            return Noted(f"{kind}(1)" if is_vector else 1.0, f"{name}: CHECK its value")
        if fields := self._fields(kind):
            return Noted(fields, f"{name}: CHECK the fields of {kind}")
        return Noted(1, f"{name}: CHECK, since {kind} is not known here; a struct is a list of its fields")

    def _buffer(self, name: str, kind: str) -> Noted:
        if kind not in self._types and not is_type(kind):
            count = f"{UNKNOWN_ELEMENT_BYTES} * {self._usual_count()}"
            return Noted(f"u8[{count}]", f"{name}: CHECK the bytes of its {kind}")
        element = f"{{{axis_name(kind)}}}" if kind in self._types else kind
        note = f"{name}: CHECK its size"
        if kind not in self._types and element_type(kind)[0][0] in "iu":
            note += "; zeros unless you add contents such as `= i`"
        return Noted(f"{element}[{self._usual_count()}]", note)

    def _fields(self, kind: str) -> list[Any]:
        if raw := re.fullmatch(r"b8\[(\d{1,4})\]", kind):  # PTX says only how big a struct is
            return ["i32(1)"] * (int(raw[1]) // 4)
        name = re.escape(kind)
        body = re.search(
            rf"\bstruct\s+{name}\s*\{{([^{{}}]*)\}}|\bstruct\s*\w*\s*\{{([^{{}}]*)\}}\s*{name}\s*;", self._source.text
        )
        fields = []
        for declaration in (body[1] or body[2] or "").split(";") if body else []:
            members = split_at_commas(declaration)
            element = self._source.type_of(re.sub(r"\w+$", "", members[0])) if members else ""
            if members and not is_type(element):
                return []
            for member in members:
                is_size = _SIZE_LIKE.fullmatch(re.split(r"\W", member)[-1]) and self._is_integer(element)
                scalar = f"{element}({self.extents()[0] if is_size else 1})"
                fields.append(f"{element}[{self._usual_count()}]" if "*" in member else scalar)
        return fields
