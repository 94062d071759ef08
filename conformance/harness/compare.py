"""Puts transcripts to Hadoop and shows where they first part."""

import json
import textwrap
from pathlib import Path

from .case import read_lines
from .hadoop import QUICK_START, Hadoop, Verdict

CALLS_SHOWN = 4
CALL_WIDTH = 300


def describe(folder: Path, verdict: Verdict) -> str:
    if verdict.outcome == "same":
        return f"same answers to {verdict.line:,} calls ({verdict.containers:,} containers)"
    if verdict.outcome == "unsupported":
        return f"refused at line {verdict.line}, because Hadoop's driver lacks {verdict.detail}"
    calls = list(enumerate(read_lines(folder, "calls")[: verdict.line], 1))[-CALLS_SHOWN:]
    rows = [f"{number}: {call[:CALL_WIDTH]}" for number, call in calls]
    if verdict.outcome in ("crash", "hang"):
        headline = f"Hadoop {'crashes' if verdict.outcome == 'crash' else 'never returns'} at line {verdict.line}"
        rows += verdict.detail.splitlines()[:8]
    else:
        headline = f"the answer to line {verdict.line} differs, after {verdict.containers:,} equal containers"
        rows += _differing_keys(verdict)
        rows += ["Hadoop's state after the call, as <MB, vcores>:", textwrap.indent(verdict.detail.rstrip(), "  ")]
    return headline + "\n" + textwrap.indent("\n".join(rows), "  ")


def _differing_keys(verdict: Verdict) -> list[str]:
    sides = {"Hadoop": verdict.hadoop or {}, "yarnsim": verdict.expected or {}}
    keys = sorted({key for answer in sides.values() for key in answer})
    return [
        f"{who:>8} {key}: {json.dumps(answer[key]) if key in answer else 'none'}"
        for key in keys
        if sides["Hadoop"].get(key) != sides["yarnsim"].get(key)
        for who, answer in sides.items()
    ]


def compare(folders: list[Path], version: str, log: bool, debug_line: int) -> int:
    """Returns the exit status: 1 for a difference or a crash, 2 for a refusal."""
    outcomes = set()
    options = [QUICK_START, f"-Dyarnsim.log={'INFO' if log else 'OFF'}", f"-Dyarnsim.debugLine={debug_line}"]
    with Hadoop(*options, version=version) as hadoop:
        for folder in folders:
            verdict = hadoop.verdict(folder)
            outcomes.add(verdict.outcome)
            print(f"{folder.name}: {describe(folder, verdict)}", flush=True)
    return 2 if "unsupported" in outcomes else int(outcomes != {"same"})
