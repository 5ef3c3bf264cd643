"""A folder that builds take for a CUDA toolkit: the wheels' compiler and headers, and our stand-in libraries."""

import fcntl
import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from dse.cache import cache_folder, code_digest, digest
from dse.capture import interface
from dse.capture.interface import Prototype
from dse.compile import toolchain
from dse.errors import DseError

DEVICE_BASE, DEVICE_BYTES = 0x2000_0000_0000, 1 << 38

_NATIVE = Path(__file__).parent / "native"
_STAND_IN = "libdse_cudart.so"
_LIBRARIES = "cudart cuda cublas cublasLt curand cufft cusparse cusolver nvToolsExt culibos nvidia-ml"
_ROOTS = "CUDA_HOME CUDA_PATH CUDA_DIR CUDA_ROOT CUDA_INSTALL_PATH CUDA_TOOLKIT_PATH CUDAToolkit_ROOT CUDA_BIN_PATH"
_REMOVED_PROPERTIES = (
    "clockRate memoryClockRate deviceOverlap kernelExecTimeoutEnabled computeMode maxTexture1DLinear "
    "singleToDoublePrecisionPerfRatio cooperativeMultiDeviceLaunch"
)


class Toolkit:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        facts = json.loads((folder / "interface.json").read_bytes())
        self.functions = [Prototype(result, name, tuple(types)) for result, name, types in facts["functions"]]
        self.constants: dict[str, int] = facts["constants"]
        self.layout: dict[str, list[int]] = facts["layout"]  # an offset and a size, for each type and `struct.member`

    def environment(self, base: Mapping[str, str]) -> dict[str, str]:
        root, nvcc = str(self.folder), str(self.folder / "bin/nvcc")
        roots = dict.fromkeys(_ROOTS.split(), root)
        paths = {
            "PATH": "bin", "LD_LIBRARY_PATH": "lib64", "LIBRARY_PATH": "lib64", "CPATH": "include",
            "COMPILER_PATH": "linker", "LD_PRELOAD": "lib64/libdse_redirect.so",
        }  # fmt: skip
        first = {name: os.pathsep.join(filter(None, (f"{root}/{at}", base.get(name)))) for name, at in paths.items()}
        # These count as given on make's command line, and so replace a Makefile's own idea of where CUDA is.
        given = " ".join(f"{name}={value}" for name, value in roots.items())
        flags = base.get("MAKEFLAGS", "")
        made = {"MAKEFLAGS": f"{flags} {given}" if " -- " in f" {flags}" else f"{flags} -- {given}"}
        # A sanitizer wants to be the first library that is loaded.
        sanitizer = {"ASAN_OPTIONS": f"verify_asan_link_order=0:{base.get('ASAN_OPTIONS', '')}"}
        return {**base, **roots, **first, **made, **sanitizer, "CUDACXX": nvcc}

    def members(self, struct: str, data: bytes) -> dict[str, Any]:
        """A struct's members: integers, or bytes if they are wider than one."""
        places = ((name.partition("."), place) for name, place in self.layout.items())
        pieces = {name: data[at : at + size] for (owner, _, name), (at, size) in places if owner == struct}
        return {name: int.from_bytes(piece, "little") if len(piece) <= 8 else piece for name, piece in pieces.items()}

    def packed(self, struct: str, values: Mapping[str, Any]) -> bytes:
        """A value is an integer, a tuple of 32-bit ones, or text."""
        data = bytearray(self.size(struct))
        for name, value in values.items():
            at, size = self.layout[f"{struct}.{name}"]
            parts = [(part, 4) for part in value] if isinstance(value, tuple) else [(value, size)]
            for part, width in parts:
                is_text = isinstance(part, str)
                piece = part.encode()[: width - 1] if is_text else (int(part) % 256**width).to_bytes(width, "little")
                data[at : at + len(piece)] = piece
                at += width
        return bytes(data)

    def size(self, struct: str) -> int:
        return self.layout[f"struct {struct}"][1]


@cache
def toolkit() -> Toolkit:
    """Made once for each installation."""
    code = code_digest("capture/native/*.*", "capture/interface.py", "capture/toolkit.py")
    folder = cache_folder("toolkits").absolute() / digest(toolchain.fingerprint(), code, sys.executable)[:16]
    if any(character in str(folder) for character in " :\"'\\$#"):
        raise DseError(
            f"builds cannot use a toolkit in {folder.parent}; set DSE_CACHE to a path without spaces or signs"
        )
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "interface.json").exists():
            shutil.rmtree(folder, ignore_errors=True)
            _make(folder)
    return Toolkit(folder)


def _make(folder: Path) -> None:
    if not (shutil.which("gcc") and shutil.which("g++")):
        raise DseError("capturing a program needs gcc and g++ on PATH")
    wheels = toolchain.locate("headers").parent
    for part in ("bin", "include"):
        (folder / part).mkdir(parents=True)
        for file in (wheels / part).iterdir():
            (folder / part / file.name).symlink_to(file)
    (folder / "nvvm").symlink_to(wheels / "nvvm")
    _add_programs(folder)
    _restore_removed(folder / "include")
    facts = _add_libraries(folder, wheels)
    (folder / "interface.json").write_text(json.dumps(facts))


def _add_programs(folder: Path) -> None:
    real = (folder / "bin/nvcc").rename(folder / "bin/nvcc-13")  # it finds its parts by the path that it is called by
    shutil.copy(_NATIVE / "nvcc.py", folder / "bin/dse_nvcc.py")
    start = (
        f"import sys; sys.path.append({str(real.parent)!r}); from dse_nvcc import main; sys.exit(main({str(real)!r}))"
    )
    _script(folder / "bin/nvcc", sys.executable, "-IS", "-c", start)
    # gcc looks here for the linker. Our libraries then come before those of any toolkit that -L names.
    (folder / "linker").mkdir()
    _script(folder / "linker/ld", shutil.which("ld") or "ld", f"-L{folder}/lib64", f"-rpath={folder}/lib64")


def _script(file: Path, *command: str) -> None:
    file.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    file.chmod(0o755)


def _restore_removed(include: Path) -> None:
    def replace(name: str, text: str) -> None:
        (include / name).unlink(missing_ok=True)
        (include / name).write_text(text, encoding="latin-1")

    def text_of(file: Path) -> str:
        return file.read_text(encoding="latin-1")

    removed = _REMOVED_PROPERTIES.split()
    members = "".join(f"int {name}; " for name in removed) + f"int reserved[{56 - len(removed)}];"
    replace("driver_types.h", text_of(include / "driver_types.h").replace("int          reserved[56];", members))
    replace("cuda_runtime.h", text_of(include / "cuda_runtime.h") + text_of(_NATIVE / "removed.h"))
    renamed = (
        line for line in text_of(_NATIVE / "removed.h").splitlines(True) if line.startswith("#define cudaThread")
    )
    replace("cuda_runtime_api.h", text_of(include / "cuda_runtime_api.h") + "\n" + "".join(renamed))
    replace("nvToolsExt.h", "#include <nvtx3/nvToolsExt.h>\n")
    if not (include / "cufft.h").exists():
        replace("cufft.h", text_of(_NATIVE / "cufft.h"))


def _add_libraries(folder: Path, wheels: Path) -> dict[str, Any]:
    libraries = folder / "lib64"
    libraries.mkdir()
    (folder / "lib").symlink_to("lib64")

    def gcc(*words: str | Path) -> str:
        return _output(["gcc", "-w", f"-I{folder}/include", f"-I{_NATIVE}", *words], libraries)

    includes = "#define CUBLASAPI\n" + "".join(f"#include <{name}>\n" for name in interface.HEADERS)
    (libraries / "all.c").write_text(includes)
    preprocessed = gcc("-E", "-P", "all.c")
    functions = interface.prototypes(preprocessed)
    (libraries / "all.c").write_text(includes + interface.layout_printer(preprocessed, functions))
    gcc("all.c", "-o", "layout")
    rows = (line.split("\t") for line in _output([libraries / "layout"], libraries).splitlines())
    layout = {name: (int(at), int(size)) for name, at, size in rows}
    (libraries / "all.c").write_text(includes + interface.forwarders(functions))
    memory = f"-DDEVICE_BASE={DEVICE_BASE}L", f"-DDEVICE_BYTES={DEVICE_BYTES}L"
    gcc("-fPIC", "-O2", "-c", *memory, _NATIVE / "stand_in.c")
    gcc("-fPIC", "-shared", "-pthread", "all.c", "stand_in.o", "-ldl", f"-Wl,-soname,{_STAND_IN}", "-o", _STAND_IN)
    gcc("-fPIC", "-shared", f'-DTOOLKIT="{folder}"', _NATIVE / "redirect.c", "-ldl", "-o", "libdse_redirect.so")
    for made in ("all.c", "layout", "stand_in.o"):
        (libraries / made).unlink()

    # Each library is a linker script. A link by gcc needs the C++ library, which the real runtime brings along.
    script = f"INPUT({libraries / _STAND_IN} AS_NEEDED(-lstdc++))\n"
    for name in _LIBRARIES.split():
        (libraries / f"lib{name}.so").write_text(script)
        (libraries / f"lib{name}_static.a").write_text(script)
    (libraries / "libcudadevrt.a").symlink_to(wheels / "lib/libcudadevrt.a")
    (libraries / "stubs").symlink_to(".")
    return {"functions": functions, "constants": interface.constants(preprocessed), "layout": layout}


def _output(command: Sequence[str | Path], folder: Path) -> str:
    done = toolchain.run(command, folder)
    if done.returncode:
        raise DseError(f"the stand-in for CUDA's runtime does not build:\n{done.stdout[-2000:]}")
    return done.stdout
