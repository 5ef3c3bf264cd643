"""One launch of a kernel that has source, with every expression worked out."""

from dataclasses import dataclass
from pathlib import Path

ELEMENT_BYTES = {
    "f16": 2, "bf16": 2, "f32": 4, "f64": 8, "e4m3": 1, "e5m2": 1,
    "i8": 1, "u8": 1, "i16": 2, "u16": 2, "i32": 4, "u32": 4, "i64": 8, "u64": 8,
}  # fmt: skip
# A word of `pointers` with this in its top 12 bits holds a place in `buffers` in the next 12, and an offset
POINTER_TAG, TAG_SHIFT, PLACE_SHIFT = 0x7D5, 52, 40
MAX_NAMED_BUFFERS = 1 << TAG_SHIFT - PLACE_SHIFT


@dataclass(frozen=True)
class Scalar:
    value: int | float
    type: str | None = None  # given for a struct's field; otherwise the parameter's type decides


NOTHING = Scalar(0, "none")  # Python's None for Triton, and a null pointer for CUDA


@dataclass(frozen=True)
class Buffer:
    """With neither `fill` nor `file`, floats are uniform in [0, 1) and integers are zero."""

    type: str
    count: int
    fill: str | None = None  # an expression in which only `i` and `randint` are left open
    file: Path | None = None  # a .npy file of `count` elements
    seed: int = 0  # of its random numbers; set when a launch's memory is laid out
    has_pointers: bool = False
    is_thinned: bool = False  # each row of the file stands for several runs of its length

    @property
    def bytes(self) -> int:
        return self.count * ELEMENT_BYTES[self.type]


@dataclass(frozen=True)
class Texture:
    buffer: Buffer
    shape: tuple[int, ...]  # width first


@dataclass(frozen=True)
class Pointer:
    """Into one of the launch's `buffers`."""

    place: int
    offset_bytes: int = 0


@dataclass(frozen=True)
class TensorMap:
    """A dense tensor, and the box of it that one bulk copy moves. The last dimension is the contiguous one."""

    buffer: Buffer
    shape: tuple[int, ...]
    box: tuple[int, ...]
    swizzle_bytes: int | None = None  # by default, the length of the box's rows if the hardware has that pattern


@dataclass(frozen=True)
class Struct:
    fields: tuple["Argument", ...]


Argument = Scalar | Buffer | Texture | TensorMap | Pointer | Struct


@dataclass(frozen=True)
class Variant:
    """What decides the compiler's output."""

    source: Path  # .cu, .ptx or .py
    entry: str  # as the user spells it, with template arguments filled in
    defines: tuple[tuple[str, str], ...] = ()
    options: tuple[str, ...] = ()  # any -I is absolute
    max_registers: int | None = None
    retarget: bool = False  # a PTX file's own `.target` gives way to each GPU's


@dataclass(frozen=True)
class Launch:
    variant: Variant
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    args: tuple[Argument, ...] = ()
    constants: tuple[tuple[str, Argument], ...] = ()
    dynamic_shared: int = 0
    buffers: tuple[tuple[str, Buffer], ...] = ()  # those that have names
    failure: tuple[str, str] | None = None  # a status and a reason that the sweep file gives in place of a time
    cluster: tuple[int, int, int] = (1, 1, 1)  # in blocks
