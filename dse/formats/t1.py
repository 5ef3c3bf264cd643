"""T1, the autotuning community's format for a tuning problem (schema 1.0.0), as Kernel Tuner and KTT write it."""

import logging
import re
from pathlib import Path
from typing import Any

from dse.compile.kernels import KernelDeclaration
from dse.compile.options import check_options
from dse.errors import InputError
from dse.formats import t1_values
from dse.formats.draft import KernelDraft, Noted, bare, relative
from dse.formats.source_arguments import Arguments
from dse.formats.source_kernels import declarations
from dse.formats.source_names import SourceNames
from dse.formats.text import member
from dse.spec.expression import Expression
from dse.spec.table import at

TUNER_BLOCK = {"block_size_x": 256, "block_size_y": 1, "block_size_z": 1}  # where they are not parameters
_ELEMENTS = {"int": "i", "uint": "u", "half": "f16", "float": "f32", "double": "f64", "bool": "u8", "custom": "u8"}
_TYPE = re.compile(r"(u?int)(8|16|32|64)|(half|float|double|bool|custom)(2|4|8|16)?")


def t1_draft(data: Any, path: Path, folder: Path) -> KernelDraft:
    """`folder` is where the sweep file will be."""
    return _Problem(data, path).draft(folder)


class _Problem:
    def __init__(self, data: Any, path: Path) -> None:
        self.path = path
        self.space, self.kernel = member(data, "ConfigurationSpace", dict), member(data, "KernelSpecification", dict)
        self.parameters: dict[str, list[Any]] = {}
        for parameter in member(self.space, "TuningParameters", list):
            with at(name := member(parameter, "Name", str)):
                self.parameters[name] = t1_values.values(str(member(parameter, "Values", str | list)))
        size = member(self.kernel, "ProblemSize", int | str | list, [])
        self.problem_size = [str(side) for side in (size if isinstance(size, list) else [size])][:3]

    def warn(self, message: str) -> None:
        logging.getLogger("dse").warning(f"{self.path}: {message}")

    def expression(self, written: object) -> Expression:
        return t1_values.expression(written, self.parameters, self.problem_size)

    def draft(self, folder: Path) -> KernelDraft:
        entry, language = member(self.kernel, "KernelName", str), member(self.kernel, "Language", str, "CUDA")
        name = entry.partition("<")[0].rpartition("::")[2].strip()
        source = self._source()
        kernels: list[KernelDeclaration] = []
        text = ""
        if language.upper() != "CUDA":
            self.warn(f"the kernel is {language}, and only CUDA can be swept; --dry-run still counts its launches")
        elif not source.is_file():
            self.warn(f"the source {source.name} is not there, so the arguments are unchecked; --dry-run needs none")
        else:
            kernels, text = declarations(source)
        declared = next((kernel for kernel in kernels if kernel.name.rpartition("::")[2] == name), None)

        block = self._block()
        grid = self._grid(block)
        from_tuner = {
            **dict(zip(TUNER_BLOCK, block, strict=True)),
            **{f"grid_size_{a}": g for a, g in zip("xyz", grid, strict=True)},
        }
        defines: dict[str, Any] = {
            key: values if len(values) != 1 else values[0] for key, values in self.parameters.items()
        }
        defines |= {key: {"expr": size} for key, size in from_tuner.items() if key in text and key not in defines}
        conditions = member(self.space, "Conditions", list, [])
        keys = {
            "source": relative(source, folder),
            "entry": name
            + re.sub(r"\w+", lambda w: f"{{{w[0]}}}" if w[0] in defines else w[0], entry.partition(name)[2])
            if name
            else entry,
            "options": [*self._options(folder), *["-Dkernel_tuner=1"] * ("kernel_tuner" in text)],
            "defines": defines,
            "where": [Noted(Expression(member(condition, "Expression", str)).text, "") for condition in conditions],
            "block": block,
            "grid": Noted(grid, "from ProblemSize and GridDiv" if self.problem_size else "from GlobalSize"),
            "dynamic_shared": member(self.kernel, "SharedMemory", int | str, None) or None,
            **self._arguments(declared, text),
        }
        return KernelDraft(name, f"{entry}, with the parameters and conditions of {self.path.name}.", keys)

    def _source(self) -> Path:
        """Kernel Tuner looks beside the T1 file, and in the folder above."""
        written = member(self.kernel, "KernelFile", str).replace("\\", "/")
        if not written.isprintable() or len(written.encode()) > 255:
            raise InputError("'KernelFile' is not the name of a file")
        places = [folder / written for folder in (self.path.parent, self.path.resolve().parent.parent)]
        return next((place for place in places if place.is_file()), places[0])

    def _options(self, folder: Path) -> list[str]:
        kept = []
        for option in re.sub(
            r"(?<!\S)-([ID]) +", r"-\1", " ".join(map(str, member(self.kernel, "CompilerOptions", list, [])))
        ).split():
            try:
                check_options([option])
            except InputError:
                self.warn(f"the compiler option {option!r} is not allowed, and is left out")
            else:
                is_folder = option.startswith("-I") and option.isprintable()
                kept.append(f"-I{relative(self.path.parent / option[2:], folder)}" if is_folder else option)
        return kept

    def _block(self) -> list[str]:
        local = member(self.kernel, "LocalSize", dict, {})
        block = []
        for axis, tuner_name in zip("XYZ", TUNER_BLOCK, strict=True):
            side = self.expression(
                member(local, axis, str | int, tuner_name if tuner_name in self.parameters or not local else 1)
            )
            if absent := {name: TUNER_BLOCK[name] for name in side.names & TUNER_BLOCK.keys() - self.parameters.keys()}:
                side = side.bind(absent)
                if local:
                    self.warn(
                        f"LocalSize reads {min(absent)}, which is no parameter; check `block`, where {axis} is {side}"
                    )
            block.append(side.text)
        return block

    def _grid(self, block: list[str]) -> list[str]:
        """Real files keep a stale GlobalSize beside ProblemSize, which is what Kernel Tuner uses."""
        if self.problem_size:
            grid = []
            for axis, size, side in zip("XYZ", self.problem_size, block, strict=False):
                divisors = member(self.kernel, f"GridDiv{axis}", list, None) or [side]
                product = self.expression(" * ".join(f"({divisor})" for divisor in divisors))
                grid.append(f"ceil_div({self.expression(size)}, {product})")
            return [*grid, "1", "1"][:3]
        sizes = [
            self.expression(member(member(self.kernel, "GlobalSize", dict), axis, str | int, 1)).text for axis in "XYZ"
        ]
        if member(self.kernel, "GlobalSizeType", str, "CUDA") == "OpenCL":  # which counts threads, not blocks
            return [f"ceil_div({size}, {side})" for size, side in zip(sizes, block, strict=True)]
        return sizes

    def _arguments(self, declared: KernelDeclaration | None, text: str) -> dict[str, Any]:
        listed = []
        constants = {}
        shared_bytes = []
        for number, argument in enumerate(member(self.kernel, "Arguments", list, [])):
            with at(name := member(argument, "Name", str, f"argument {number}")):
                memory, written = member(argument, "MemoryType", str), self._argument(argument)
                if memory == "Local":
                    shared_bytes.append(re.sub(r"(\w+)\[(.*)\].*", r"sizeof(\1) * (\2)", str(written)))
                    continue
                if memory == "Symbol" or member(argument, "MemType", str, "") == "Constant":
                    constants[name] = written
                if memory != "Symbol":
                    listed.append(Noted(written, name))
        if declared:
            constants = {
                n: c for n, c in constants.items() if re.search(rf"__(constant|device)__[^;(]*\b{re.escape(n)}\b", text)
            }
            listed = self._fitted(listed, declared, text)
        return {"args": listed, "constants": constants} | (
            {"dynamic_shared": " + ".join(shared_bytes)} if shared_bytes else {}
        )

    def _argument(self, argument: Any) -> Any:
        kind = _TYPE.fullmatch(member(argument, "Type", str))
        if not kind:
            raise InputError(f"the Type {argument['Type']!r} is not one of T1's")
        element = _ELEMENTS[kind[1]] + kind[2] if kind[1] else _ELEMENTS[kind[3]]
        value = member(argument, "FillValue", int | float, 1)
        if argument["MemoryType"] == "Scalar" or "Size" not in argument:
            return value if argument["MemoryType"] == "Scalar" else f"{element}[1] = {value}"
        lanes = member(argument, "TypeSize", int, 1) if kind[3] == "custom" else int(kind[4] or 1)
        size = member(argument, "Size", int | str)
        buffer = f"{element}[{self.expression(size if lanes == 1 else f'({size}) * {lanes}')}]"
        match member(argument, "FillType", str, "Random"):
            case "Constant":
                return f"{buffer} = {value}"
            case "Random":
                return buffer if element[0] == "f" else f"{buffer} = randint(0, {max(value, 2) // 1:.0f})"
        self.warn(f"the contents of {argument.get('Name')} are not read; give them in the sweep file if they steer it")
        return buffer

    def _fitted(self, listed: list[Noted], declared: KernelDeclaration, text: str) -> list[Noted]:
        """The arguments in the kernel's own order, where the file's do not fit its signature."""

        def fits(argument: Noted, kind: str) -> bool:
            return ("[" in str(bare(argument))) == ("*" in kind)

        kinds = [parameter.type for parameter in declared.parameters]
        if len(listed) == len(kinds) and all(map(fits, listed, kinds)):
            return listed
        signature = ", ".join(f"{parameter.type} {parameter.name}" for parameter in declared.parameters)
        self.warn(f"its {len(listed)} arguments do not fit {declared.name}({signature}); check `args`")
        source = SourceNames(text)
        names = {parameter.name for parameter in declared.parameters}
        unused = list(listed)
        fitted = []
        for parameter, guess in zip(declared.parameters, Arguments(declared, source).listed(), strict=True):
            by_name = [one for one in unused if one.note == parameter.name] or [
                one for one in unused if one.note not in names
            ]
            if chosen := next((one for one in by_name if fits(one, parameter.type)), None):
                unused.remove(chosen)
                fitted.append(
                    chosen
                    if chosen.note == parameter.name
                    else Noted(chosen.value, f"{parameter.name}: CHECK, was {chosen.note}")
                )
            else:
                value = guess.value
                if isinstance(value, str):
                    value = re.sub(r"\w+", lambda word: str(source.values.get(word[0], word[0])), value)
                fitted.append(Noted(value, f"{parameter.name}: CHECK, not in the T1 file"))
        return fitted
