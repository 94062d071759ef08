"""Case folders: configuration, calls and answers."""

import gzip
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

type Json = dict[str, Any]

HOME = Path(__file__).resolve().parent.parent
CASES = HOME / "cases"


def read_lines(folder: Path, name: str) -> list[str]:
    """The lines of `calls` or `answers`, packed or not."""
    plain = folder / f"{name}.jsonl"
    data = plain.read_bytes() if plain.exists() else gzip.decompress((folder / f"{name}.jsonl.gz").read_bytes())
    return data.decode().splitlines()


def write_lines(folder: Path, name: str, lines: Iterable[str]) -> None:
    """Packs without a time stamp, so that the same lines give the same file."""
    text = "".join(line + "\n" for line in lines)
    (folder / f"{name}.jsonl.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def write_files(folder: Path, files: dict[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
