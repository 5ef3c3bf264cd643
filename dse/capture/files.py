"""A capture's code: each kernel's PTX, and the program's own source files that it names."""

import codecs
import os
import re
from pathlib import Path

from dse.capture.code import Function

CODE = "code"  # the folder
_FILE = re.compile(r'^\s*\.file\s+(\d+)\s+"([^"\n]*)".*\n?', re.MULTILINE)
_LIBRARY = re.compile(r"^/usr/(include|lib|local/cuda)|/toolkits/\w+/|/site-packages/nvidia/")


class CodeFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / CODE
        self._by_function: dict[Function, str] = {}
        self._by_text: dict[str, str] = {}
        self._copies: dict[bytes, str] = {}

    def source_of(self, function: Function) -> str:
        if function not in self._by_function:
            used = set(re.findall(r"(?:\.loc|inlined_at)\s+(\d+)", function.ptx))
            text = _FILE.sub(lambda f: f'.file {f[1]} "{self._copy(f[2])}"\n' if f[1] in used else "", function.ptx)
            same = re.sub(r"\.target sm_\d+\b", "", text)  # the sweep gives each GPU its own
            if same not in self._by_text:
                self._by_text[same] = self._write(f"{function.name[:80]}.ptx", text.encode("latin-1"))
            self._by_function[function] = f"{CODE}/{self._by_text[same]}"
        return self._by_function[function]

    def _copy(self, name: str) -> str:
        """Its name in the capture, which says nothing of this machine's folders."""
        path = Path(os.fsdecode(codecs.decode(name, "unicode_escape").encode("latin-1")))  # PTX has octal escapes
        plain = re.sub(r"[^\w.+-]", "_", path.name, flags=re.ASCII)
        if _LIBRARY.search(name) or not path.is_file():
            return f"absent/{plain}"
        content = path.read_bytes()
        if content not in self._copies:
            self._copies[content] = self._write(plain, content)
        return self._copies[content]

    def _write(self, name: str, content: bytes) -> str:
        self._folder.mkdir(exist_ok=True)
        file, copies = self._folder / name, 1
        while file.exists():
            copies += 1
            file = file.with_stem(f"{Path(name).stem}_{copies}")
        file.write_bytes(content)
        return file.name
