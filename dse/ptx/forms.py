"""The forms of PTX instructions whose meaning is known. Anything else is refused by name.

A row gives opcodes, then the slots that modifiers fill, then the operands. A slot lists its words between bars, and `?`
makes a slot or an operand optional. Modifiers may come in any order. A row may allow more than ptxas does, since that
has seen the PTX first. Source: the PTX ISA, version 9.0.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from dse.ptx.syntax import Address, Instruction, Operand

_WORDS = {
    "SIGNED": "s16|s32|s64",
    "INT": "s16|s32|s64|u16|u32|u64",
    "WIDE": "s32|s64|u32|u64",
    "BITS": "b16|b32|b64",
    "WHOLE": "s8|s16|s32|s64|u8|u16|u32|u64",
    "HALVES": "f16|f16x2|bf16|bf16x2",
    "REAL": "f16|bf16|f32|f64",
    "VALUE": "b16|b32|b64|s16|s32|s64|u16|u32|u64|f32|f64",
    "STORED": "b8|b16|b32|b64|s8|s16|s32|s64|u8|u16|u32|u64|f32|f64",
    "ROUND": "rn|rz|rm|rp",
    "TO_WHOLE": "rni|rzi|rmi|rpi",
    "ORDER": "eq|ne|lt|le|gt|ge",
    "UNSIGNED_ORDER": "lo|ls|hi|hs",
    "UNORDERED": "equ|neu|ltu|leu|gtu|geu|num|nan",
    "LOGIC": "and|or|xor",
    "VECTOR": "v2|v4|v8",
    "SHARED": "shared|shared::cta|shared::cluster",
    "PARAM": "param|param::entry|param::func",
    "SCOPE": "cta|cluster|gpu|sys",
    "SEMANTICS": "relaxed|acquire|release|acq_rel",
    "L1_POLICY": "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate",
    "L2_POLICY": "L2::evict_normal|L2::evict_unchanged|L2::evict_first|L2::evict_last",
    "L2_FETCH": "L2::64B|L2::128B|L2::256B",
    "LAYOUT": "row|col",
    "MMA": "m8n8k4|m8n8k16|m8n8k32|m8n8k128|m16n8k4|m16n8k8|m16n8k16|m16n8k32|m16n8k64|m16n8k128|m16n8k256",
    "WMMA": "m16n16k16|m8n32k16|m32n8k16|m16n16k8|m8n8k4|m8n8k32|m8n8k128",
    "SUM": "f16|f32|f64|s32",
    "FACTOR": "f16|bf16|tf32|f64|s8|u8|s4|u4|b1|e4m3|e5m2|e3m2|e2m3|e2m1",
    "TINY": "e2m1x2|e2m3x2|e3m2x2|ue8m0x2",
    "KIND": "kind::f8f6f4|kind::mxf8f6f4|kind::mxf4|kind::mxf4nvf4",
    "SCALES": "scale_vec::1X|scale_vec::2X|scale_vec::4X",
    "WGMMA": "|".join(f"m64n{n}k{k}" for n in range(8, 257, 8) for k in (8, 16, 32, 64, 256)),
    "RANK": "1d|2d|3d|4d|5d",
    "SIGNALS": "mbarrier::complete_tx::bytes",
    "UPDATE": "add|min|max|inc|dec|and|or|xor",
    "GROUP": "cta_group::1|cta_group::2",
    "MAP_FIELD": "global_address|rank|box_dim|global_dim|global_stride|element_stride|elemtype|interleave_layout|"
    "swizzle_mode|swizzle_atomicity|fill_mode",
    "FIFTH_KIND": "kind::f16|kind::tf32|kind::i8|kind::f8f6f4|kind::mxf8f6f4|kind::mxf4|kind::mxf4nvf4",
    "COLLECTOR": "|".join(
        f"collector::{buffer}::{use}"
        for buffer in ("a", "b0", "b1", "b2", "b3")
        for use in ("fill", "use", "lastuse", "discard")
    ),
    "LANES": "16x64b|16x128b|16x256b|32x32b|16x32bx2",
    "TIMES": "x1|x2|x4|x8|x16|x32|x64|x128",
}

# Operands: x is a register, a number or a symbol; p may also be a pair `a|b`; v has as many parts as `.v2` and the like
# say; t has any number; a is an address; i is a texture or a tensor map and its coordinates;
# and o is anything.
_COMPUTED = """
add sub : sat? cc? INT : x x x
add min max : relu? s16x2|u16x2 : x x x
addc subc : cc? WIDE : x x x
mul : lo|hi|wide INT : x x x
mad : lo|hi|wide sat? cc? INT : x x x x
madc : lo|hi cc? WIDE : x x x x
mul24 : lo|hi s32|u32 : x x x
mad24 : lo|hi sat? s32|u32 : x x x x
sad : INT : x x x x
div rem : INT : x x x
abs neg : SIGNED : x x
min max : relu? INT : x x x
popc clz brev : b32|b64 : x x
bfind : shiftamt? WIDE : x x
fns : b32 : x x x x
bfe : WIDE : x x x x
bfi : b32|b64 : x x x x x
szext : clamp|wrap s32|u32 : x x x
bmsk : clamp|wrap b32 : x x x
dp4a : s32|u32 s32|u32 : x x x x
dp2a : lo|hi s32|u32 s32|u32 : x x x x
and or xor : pred|BITS : x x x
not : pred|BITS : x x
cnot : BITS : x x
lop3 : b32 : x x x x x
lop3 : and|or b32 : p x x x x x
shf : l|r clamp|wrap b32 : x x x x
shl : BITS : x x x
shr : BITS|INT : x x x
prmt : b32 f4e|b4e|rc8|ecl|ecr|rc16? : x x x x

add sub mul : ROUND? ftz? sat? f32|f32x2|f64|HALVES : x x x
fma mad : ROUND? ftz? sat? f32|f32x2|f64 : x x x x
fma : rn ftz? sat|relu? HALVES : x x x x
add sub : ROUND? sat? f32 f16|bf16 : x x x
fma : ROUND sat? f32 f16|bf16 : x x x x
div : ROUND|approx|full ftz? f32|f64 : x x x
rcp sqrt : ROUND|approx ftz? f32|f64 : x x
rsqrt : approx ftz? f32|f64 : x x
sin cos lg2 : approx ftz? f32 : x x
ex2 tanh : approx ftz? f32|HALVES : x x
abs neg : ftz? f32|f64|HALVES : x x
min max : ftz? NaN? f32|f64|HALVES : x x x
min max : ftz? NaN? xorsign abs f32|HALVES : x x x
min max : ftz? NaN? abs? f32 : x x x x
copysign : f32|f64 : x x x
testp : finite|infinite|number|notanumber|normal|subnormal f32|f64 : x x

setp : ORDER|UNSIGNED_ORDER|UNORDERED ftz? VALUE|HALVES : p x x
setp : ORDER|UNSIGNED_ORDER|UNORDERED LOGIC ftz? VALUE|HALVES : p x x x
set : ORDER|UNSIGNED_ORDER|UNORDERED ftz? s16|u16|s32|u32|f32|HALVES VALUE|HALVES : x x x
set : ORDER|UNSIGNED_ORDER|UNORDERED LOGIC ftz? s16|u16|s32|u32|f32|HALVES VALUE|HALVES : x x x x
selp : VALUE : x x x x
slct : ftz? VALUE s32|f32 : x x x x
mov : pred|VALUE : t t

cvt : ROUND|TO_WHOLE? ftz? sat? WHOLE|REAL WHOLE|REAL : x x
cvt : rn|rz|rna relu? satfinite? f16|bf16|tf32 f32 : x x
cvt : rn|rz relu? satfinite? f16x2|bf16x2|e4m3x2|e5m2x2 f32 : x x x
cvt : rn relu? satfinite? f16x2|e4m3x2|e5m2x2 f16x2|e4m3x2|e5m2x2 : x x
cvt : pack sat s16|u16 s32 : x x x
cvt : pack sat s2|u2|s4|u4|s8|u8 s32 b32 : x x x x

shfl : sync up|down|bfly|idx b32 : p x x x x
shfl : up|down|bfly|idx b32 : p x x x
vote : sync all|any|uni|ballot pred|b32 : x x x
vote : all|any|uni|ballot pred|b32 : x x
match : any|all sync b32|b64 : p x x
redux : sync add|min|max|LOGIC s32|u32|b32 : x x x
activemask : b32 : x
elect : sync : p x

atom : SEMANTICS? SCOPE? global|SHARED? add|min|max|inc|dec|exch|LOGIC noftz? L2::cache_hint? VECTOR? \
    VALUE|HALVES : v a v x?
atom : SEMANTICS? SCOPE? global|SHARED? cas BITS : x a x x
red : SEMANTICS? SCOPE? global|SHARED? add|min|max|inc|dec|LOGIC noftz? L2::cache_hint? VECTOR? VALUE|HALVES : a v x?
ld : weak|volatile|relaxed|acquire? mmio? SCOPE? global|local|const|SHARED|PARAM? ca|cg|cs|lu|cv? nc? L1_POLICY? \
    L2_POLICY? L2::cache_hint? L2_FETCH? VECTOR? STORED : v a x?
ldu : global? VECTOR? STORED : v a
st : weak|volatile|relaxed|release? mmio? SCOPE? global|local|SHARED|PARAM? wb|cg|cs|wt? L1_POLICY? L2_POLICY? \
    L2::cache_hint? VECTOR? STORED : a v x?
cp : async ca|cg SHARED global L2_FETCH? : a a x x?
cp : async ca|cg SHARED global L2::cache_hint L2_FETCH? : a a x x x?
cvta : to? global|local|const|SHARED|PARAM u32|u64 : x x
isspacep : global|local|SHARED : x x
tex : base? 1d|2d|3d|a1d|a2d v4 s32|u32|f16|f32 s32|f32 : t i
tex : level 1d|2d|3d|a1d|a2d v4 s32|u32|f16|f32 s32|f32 : t i x
tex : grad 1d|2d|3d|a1d|a2d v4 s32|u32|f16|f32 s32|f32 : t i t t
tld4 : r|g|b|a 2d|a2d v4 s32|u32|f32 f32 : t i
ldmatrix : sync aligned m8n8|m8n16|m16n16 x1|x2|x4 trans? SHARED? b16|b8|b8x16 b6x16_p32|b4x16_p64? : t a
stmatrix : sync aligned m8n8|m16n8 x1|x2|x4 trans? SHARED? b16|b8 : a t
wmma : load a|b|c sync aligned? LAYOUT WMMA global|SHARED? SUM|FACTOR : t a x?
wmma : store d sync aligned? LAYOUT WMMA global|SHARED? SUM : a t x?

bra : uni? : x
brx : idx uni? : x x
call : uni? : t t? t? x?
ret : uni? :
exit trap brkpt : :
bar barrier : cta? sync|arrive aligned? : x x?
bar barrier : cta? red popc|and|or aligned? u32|pred : x x x x?
mbarrier : init|inval SHARED? b64 : a x?
mbarrier : arrive|arrive_drop expect_tx|noComplete? SEMANTICS? SCOPE? SHARED? b64 : x a x?
mbarrier : expect_tx|complete_tx SEMANTICS? SCOPE? SHARED? b64 : a x
mbarrier : test_wait|try_wait parity? SEMANTICS? SCOPE? SHARED? b64 : x a x x?
nanosleep : u32 : x
"""

# These are left to other units or blocks. What they ask for is followed, and their values are not computed.
_ASYNCHRONOUS = """
cp : async mbarrier arrive noinc? SHARED? b64 : a
cp : async bulk SHARED global|SHARED SIGNALS multicast::cluster? L2::cache_hint? : a a x a x? x?
cp : async bulk global SHARED bulk_group L2::cache_hint? : a a x x?
cp : reduce async bulk global SHARED bulk_group L2::cache_hint? UPDATE noftz? VALUE|HALVES : a a x x?
cp : reduce async bulk SHARED SHARED SIGNALS UPDATE VALUE : a a x a
cp : async bulk tensor RANK SHARED global tile|tile::gather4? SIGNALS multicast::cluster? GROUP? L2::cache_hint? : \
    a i a x? x?
cp : async bulk tensor RANK global SHARED tile|tile::scatter4? bulk_group L2::cache_hint? : i a x?
cp : reduce async bulk tensor RANK global SHARED UPDATE tile? bulk_group L2::cache_hint? : i a x?
tensormap : replace tile MAP_FIELD global|SHARED? b1024 b32|b64 : a x x?
tensormap : cp_fenceproxy global SHARED tensormap::generic release SCOPE sync aligned : a a x
st : async weak? SHARED? SIGNALS VECTOR? VALUE : a v a
red : async relaxed cluster SHARED? SIGNALS UPDATE VALUE : a x a
mapa : SHARED? u32|u64 : x x x
barrier : cluster arrive|wait SEMANTICS? aligned? :
wgmma : mma_async sp? sync aligned WGMMA satfinite? SUM FACTOR FACTOR and? popc? : t t x x x? x? x? x? x? x?
tcgen05 : mma ws? sp? GROUP FIFTH_KIND block_scale? SCALES|block16|block32? ashift? COLLECTOR? : a o x o o o? o? o?
tcgen05 : alloc GROUP sync aligned SHARED? b32 : a x
tcgen05 : commit GROUP mbarrier::arrive::one SHARED? multicast::cluster? b64 : a x?
"""

# These are counted, and their results are not computed. If one steers, a warning says so.
_UNCOMPUTED = """
mma : sp|sp::ordered_metadata? sync aligned MMA LAYOUT LAYOUT KIND? block_scale? SCALES? satfinite? ROUND? \
    SUM FACTOR FACTOR SUM ue8m0|ue4m3? and|xor? popc? : t t t t t? t? t? t? t? t?
wmma : mma and|xor? popc? sync aligned? LAYOUT LAYOUT WMMA ROUND? SUM SUM|FACTOR FACTOR? SUM? satfinite? : t t t t
movmatrix : sync aligned m8n8 trans b16 : x x
cvt : rn|rz|rp relu? satfinite? TINY f32|bf16x2 : x x x?
cvt : rn relu? f16x2|bf16x2 TINY : x x
cvt : rs relu? satfinite? f16x2|bf16x2|e4m3x4|e5m2x4|e2m1x4|e2m3x4|e3m2x4 f32 : x t x x?
fma : rn oob relu? HALVES : x x x x
redux : sync min|max abs? NaN? f32 : x x x
tcgen05 : ld sync aligned LANES TIMES pack::16b? b32 : t a x?
getctarank : SHARED? u32|u64 : x x
mbarrier : pending_count b64 : x x
createpolicy : fractional|cvt L2|L2_POLICY L2_POLICY? b64 : x x?
createpolicy : range global? L2_POLICY L2_POLICY? b64 : x a x x
vadd vsub vabsdiff vmin vmax vshl vshr : s32|u32 s32|u32 s32|u32 sat? clamp|wrap? add|min|max? : x x x x?
vmad : s32|u32 s32|u32 s32|u32 po? sat? shr7|shr15? : x x x x
vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 : s32|u32 s32|u32 s32|u32 sat|add? \
    : x x x x
vset vset2 vset4 : s32|u32 s32|u32 ORDER add|min|max? : x x x x?
"""

# These change no value, and ask for no data that the GPU has to bring. The machine code gives their time.
_WITHOUT_EFFECT = """
bar : warp sync : x
cp : async commit_group|wait_all :
cp : async wait_group : x
cp : async bulk commit_group :
cp : async bulk wait_group read? : x
cp : async bulk prefetch L2 global L2::cache_hint? : a x x?
cp : async bulk prefetch tensor RANK L2 global tile? L2::cache_hint? : i x?
prefetch : const|param? tensormap : a
wgmma : fence|commit_group|wait_group sync aligned : x?
tcgen05 : dealloc|relinquish_alloc_permit GROUP sync aligned b32? : x? x?
tcgen05 : st sync aligned LANES TIMES unpack::16b? b32 : a t t?
tcgen05 : wait::ld|wait::st sync aligned :
tcgen05 : fence::before_thread_sync|fence::after_thread_sync :
tcgen05 : cp GROUP 128x256b|4x256b|128x128b|64x128b|32x128b warpx2::02_13|warpx2::01_23|warpx4? b8x16? \
    b6x16_p32|b4x16_p64? : a x
fence : proxy tensormap::generic release|acquire SCOPE : a? x?
prefetch : global|local? L1|L2|L2_POLICY : a
prefetchu : L1 : a
membar : cta|gl|sys :
fence : sc|SEMANTICS? SCOPE :
membar fence : proxy alias|async global|SHARED? :
fence : mbarrier_init release cluster :
griddepcontrol : launch_dependents|wait :
setmaxnreg : inc|dec sync aligned u32 : x
pmevent : mask? : x
applypriority : global? L2::evict_normal : a x
discard : global? L2 : a x
"""

COMPUTED, UNCOMPUTED, WITHOUT_EFFECT = range(3)


class Slot(NamedTuple):
    words: tuple[str, ...]
    optional: bool


class Form(NamedTuple):
    base: str
    slots: tuple[Slot, ...]
    operands: tuple[Slot, ...]
    kind: int
    is_asynchronous: bool = False


def _slots(text: str) -> tuple[Slot, ...]:
    def words(slot: str) -> Iterator[str]:
        for word in slot.rstrip("?").split("|"):
            yield from _WORDS.get(word, word).split("|")

    return tuple(Slot(tuple(dict.fromkeys(words(slot))), slot.endswith("?")) for slot in text.split())


def _read(table: str, kind: int) -> Iterator[Form]:
    for row in filter(None, table.splitlines()):
        bases, slots, operands = row.split(" :")
        yield from (Form(base, _slots(slots), _slots(operands), kind) for base in bases.split())


FORMS = (
    *_read(_COMPUTED, COMPUTED),
    *(form._replace(is_asynchronous=True) for form in _read(_ASYNCHRONOUS, UNCOMPUTED)),
    *_read(_UNCOMPUTED, UNCOMPUTED),
    *_read(_WITHOUT_EFFECT, WITHOUT_EFFECT),
)


def form_of(instruction: Instruction) -> Form | None:
    return _form(instruction.opcode, tuple(map(_shape, instruction.operands)))


def _shape(operand: Operand) -> str | int:
    """`x`, `a` or `i`, or else the number of its parts."""
    if isinstance(operand, Address):
        return "i" if operand.coordinates else "a" if operand.in_brackets else "x"
    return len(operand) if isinstance(operand, tuple) else "x"


@functools.lru_cache(maxsize=4096)
def _form(opcode: str, shapes: tuple[str | int, ...]) -> Form | None:
    base, *modifiers = opcode.split(".")
    width = next((int(word[1:]) for word in modifiers if word in ("v2", "v4", "v8")), 1)

    def takes(letter: str, shape: str | int) -> bool:
        if letter == "o":
            return True
        parts = 1 if shape == "x" else shape
        return {"x": parts == 1, "p": parts in (1, 2), "v": parts == width, "t": isinstance(parts, int)}.get(
            letter, letter == shape
        )

    def fits(form: Form) -> bool:
        free = list(form.slots)
        for word in modifiers:
            slot = next((slot for slot in free if word in slot.words), None)
            if slot is None:
                return False
            free.remove(slot)
        left = (*free, *form.operands[len(shapes) :])
        given = zip(form.operands, shapes, strict=False)
        return (
            len(shapes) <= len(form.operands)
            and all(slot.optional for slot in left)
            and all(takes(slot.words[0], shape) for slot, shape in given)
        )

    return next((form for form in FORMS if form.base == base and fits(form)), None)
