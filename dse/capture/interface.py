"""The functions, constants and structs of CUDA's headers, and the C that hands each function's calls to Python."""

import re
from typing import NamedTuple

# The headers of the functions that the stand-in has
HEADERS = ("cuda_runtime_api.h", "cuda_profiler_api.h", "cuda.h", "cublas_api.h", "curand.h", "cufft.h", "unlisted.h")
_IN_C = ("cudaGetLastError", "cudaPeekAtLastError", "cudaGetDriverEntryPoint", "cudaGetDriverEntryPointByVersion")
_PROTOTYPE = re.compile(r"([\w\s*]+?)\b((?:__)?(?:cuda|cublas|curand|cufft|cu)[A-Z]\w*)\s*\(([^()]*)\)\s*;")
_ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)")
_TAKES_A_STREAM = re.compile(
    r"cuda(Mem(cpy|set|Prefetch)|Stream|Event|Launch|Graph|MallocAsync|FreeAsync)|__cudaLaunch"
)

# The members that the runtime reads or writes, other than those of `cudaDeviceProp`
_MEMBERS = {
    "cudaFuncAttributes": "sharedSizeBytes localSizeBytes maxThreadsPerBlock numRegs ptxVersion binaryVersion "
    "maxDynamicSharedSizeBytes preferredShmemCarveout",
    "cudaPointerAttributes": "type devicePointer hostPointer",
    "cudaResourceDesc": "resType res.array.array res.pitch2D.devPtr res.pitch2D.desc res.pitch2D.width "
    "res.pitch2D.height res.pitch2D.pitchInBytes res.linear.sizeInBytes",
    "cudaTextureDesc": "addressMode filterMode readMode normalizedCoords borderColor",
    "cudaMemcpy3DParms": "srcArray srcPos srcPtr dstArray dstPos dstPtr extent",
    "cudaKernelNodeParams": "func gridDim blockDim sharedMemBytes kernelParams",
    "cudaMemsetParams": "dst pitch value elementSize width height",
    "cudaHostNodeParams": "fn userData",
    "cudaLaunchConfig_st": "gridDim blockDim dynamicSmemBytes stream attrs numAttrs",
    "cudaLaunchAttribute_st": "id val.clusterDim val.cooperative",
}


class Prototype(NamedTuple):
    result: str
    name: str
    parameters: tuple[str, ...]  # their types

    @property
    def outputs(self) -> list[int]:
        """The parameters that it may write through."""
        return [at for at, type in enumerate(self.parameters) if "*" in type and not type.startswith("const")]


def prototypes(preprocessed: str) -> list[Prototype]:
    def type_of(declaration: str) -> str:
        named = re.fullmatch(r"(.*[\s*])\w+\s*(\[\w*\])?", " ".join(declaration.split()))
        return named[1].strip() + "*" * bool(named[2]) if named else declaration.strip()

    found = {}
    for statement in re.split(r"(?<=[;{}])", _ATTRIBUTE.sub("", preprocessed)):
        prototype = _PROTOTYPE.fullmatch(statement.strip())
        if prototype and prototype[2] not in _IN_C and not prototype[1].startswith(("return", "typedef", "static")):
            types = tuple(type_of(one) for one in prototype[3].split(",") if one.strip() not in ("", "void"))
            found[prototype[2]] = Prototype(" ".join(prototype[1].replace("extern", "").split()), prototype[2], types)
    return list(found.values())


def constants(preprocessed: str) -> dict[str, int]:
    return {name: int(value, 0) for name, value in re.findall(r"\b(cuda\w+)\s*=\s*(0x\w+|\d+)\s*[,}]", preprocessed)}


def forwarders(functions: list[Prototype]) -> str:
    """A call's arguments go as one struct, in which each starts at a multiple of 8 bytes."""
    lines = ["void dse_forward(int, const void*, unsigned, void*, size_t);"]
    for number, (result, name, types) in enumerate(functions):
        declared = [f"{type} a{at}" for at, type in enumerate(types)]
        members = "".join(f"{one} __attribute__((aligned(8)));" for one in declared)
        values = ",".join(f"a{at}" for at in range(len(types)))
        held, ending = ("int", "") if result == "void" else (result, "return r;")
        lines.append(
            f"{result} {name}({', '.join(declared) or 'void'}) {{ struct {{ {members} }} all = {{ {values} }}; "
            f"{held} r; dse_forward({number}, &all, sizeof all, &r, sizeof r); {ending} }}"
        )
        if _TAKES_A_STREAM.match(name):  # its names under --default-stream per-thread
            lines += (f'__typeof__({name}) {name}_{end} __attribute__((alias("{name}")));' for end in ("ptds", "ptsz"))
    return "\n".join(lines)


def layout_printer(preprocessed: str, functions: list[Prototype]) -> str:
    """A program that prints the size of each type, and the offset and size of each member."""
    properties = re.search(r"struct\s+cudaDeviceProp\s*\{(.*?)\}", preprocessed, re.DOTALL)
    assert properties
    members = _MEMBERS | {"cudaDeviceProp": " ".join(re.findall(r"(\w+)(?:\[\d+\])?;", properties[1]))}
    types = {type for function in functions for type in function.parameters} | {f"struct {name}" for name in members}
    lines = [f'printf("{type}\\t0\\t%zu\\n", sizeof({type}));' for type in sorted(types)]
    lines += (
        f'printf("{name}.{member}\\t%zu\\t%zu\\n", offsetof(struct {name}, {member}), '
        f"sizeof ((struct {name}*)0)->{member});"
        for name, listed in members.items()
        for member in listed.split()
    )
    return "#include <stddef.h>\n#include <stdio.h>\nint main(void) {\n" + "\n".join(lines) + "\n}"
