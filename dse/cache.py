"""Where everything that can be made again is kept."""

import contextlib
import functools
import hashlib
import json
import os
import uuid
from pathlib import Path
from typing import Any


def cache_folder(*parts: str) -> Path:
    """A folder under `DSE_CACHE`, made if need be."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dse"
    folder = Path(os.environ.get("DSE_CACHE") or default).joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest(*parts: str | bytes) -> str:
    """A key for some content."""
    whole = hashlib.sha256()
    for part in parts:
        whole.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return whole.hexdigest()[:32]


@functools.cache
def code_digest(*patterns: str) -> str:
    """Changes when any of these files of the package does."""
    root = Path(__file__).parent
    return digest(*(file.read_bytes() for pattern in patterns for file in sorted(root.glob(pattern))))


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, even if the writer is killed or another writes at the same time."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def parsed_toml(text: str) -> dict[str, Any]:
    """Kept as JSON, which is read many times faster. The catalog would else be a tenth of a small command."""
    name = f"{digest(text)}.json"
    with contextlib.suppress(OSError, RuntimeError, ValueError):  # reading a run takes no cache, and no home folder
        return json.loads((cache_folder("toml") / name).read_bytes())
    import tomllib

    data = tomllib.loads(text)
    with contextlib.suppress(OSError, RuntimeError, TypeError):  # JSON has no dates
        write_atomically(cache_folder("toml") / name, json.dumps(data).encode())
    return data
