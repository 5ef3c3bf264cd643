"""A source file's kernels, each with all the text that tells how it is meant to be launched."""

import re
from collections.abc import Sequence
from pathlib import Path

from dse.compile.brackets import closing
from dse.compile.kernels import KernelDeclaration, Parameter, list_kernels
from dse.compile.sources import is_ptx, named_files, read_source, without_comments, words_in

_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)((?:.*\\\n)*.*)", re.MULTILINE)
_DEVICE_FUNCTION = re.compile(r"\b__device__\b[^;{}()]{0,200}?\b(\w+)\s*\([^;{}]{0,2000}\{")


def declarations(source: Path, includes: Sequence[Path] = ()) -> tuple[list[KernelDeclaration], str]:
    """The file's kernels and those that it names from its headers, and all their text without comments."""
    files = named_files(source, includes)
    text = "\n".join(without_comments(read_source(file)) for file in reversed(files))
    own = list_kernels(source)
    if is_ptx(source):
        return [_from_ptx(kernel, text) for kernel in own], text
    included = [kernel for file in files[1:] for kernel in list_kernels(file)]
    named = words_in(without_comments(read_source(source)))
    launched = [kernel for kernel in included if kernel.name.rpartition("::")[2] in named]
    macros, functions = dict(_MACRO.findall(text)), {f[1]: f.end() - 1 for f in _DEVICE_FUNCTION.finditer(text)}
    kernels = {kernel.name: kernel for kernel in launched + own or included}
    return [
        kernel._replace(body=_with_helpers(kernel.body, text, macros, functions)) for kernel in kernels.values()
    ], text


def _with_helpers(body: str, text: str, macros: dict[str, str], functions: dict[str, int]) -> str:
    """A body, followed by the macros and device functions that it uses. `functions` are where their braces open."""
    parts, seen = [body], set()
    for part in parts:
        words = [word for word in dict.fromkeys(re.findall(r"\w+", part)) if word not in seen]
        seen.update(words)
        parts += [macros[word] for word in words if word in macros]
        parts += [text[functions[word] : closing(text, functions[word], "{}")] for word in words if word in functions]
    return ";\n".join(parts)


def _from_ptx(kernel: KernelDeclaration, ptx: str) -> KernelDeclaration:
    """The declaration and the telling words that the kernel's source would have had."""
    code = re.split(rf"\.entry\s+{re.escape(kernel.name)}\b", ptx)[-1].split(".entry")[0]
    element = "f64" if re.search(r"\b(?:ld|st)\.global[\w.]*\.[bfsu]64\b", code) else "f32"

    def parameter(declared: Parameter) -> Parameter:
        register = re.search(rf"(%\w+),\s*\[{re.escape(declared.name)}\]", code)
        is_address = register and re.search(rf"cvta[^;]*{register[1]}\s*;|\[{register[1]}\b", code)
        if "*" in declared.type or (
            declared.type[1:] == "64" and declared.type[0] != "f" and (is_address or not register)
        ):
            return declared._replace(type=f"{element}*")
        return declared._replace(type=re.sub(r"^[bs](?=\d+$)", "i", declared.type))

    words = [
        f"{word}.{axis};"
        for special, word in (("tid", "threadIdx"), ("ctaid", "blockIdx"), ("ntid", "blockDim"))
        for axis in "xyz"
        if f"%{special}.{axis}" in code
    ]
    if dynamic := re.search(r"\.extern\s+\.shared[^;]*?(\w+)\[\]", ptx):
        words += ["extern __shared__;"] * (dynamic[1] in code)
    if re.search(r"^\s*\.shared|\.(?:req|max)ntid", code, re.MULTILINE):
        sides = re.search(r"\.(?:req|max)ntid\s+([\d, ]+)", code)
        words.append(
            "__shared__ block" + "".join(f"[{side}]" for side in re.findall(r"\d+", sides[1] if sides else ""))
        )
    return kernel._replace(parameters=tuple(map(parameter, kernel.parameters)), body=" ".join(words))
