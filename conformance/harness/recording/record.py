"""Records the hand-written cases from Hadoop, and keeps a recording only if it tests what it claims."""

import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..case import CASES, Json, compact, read_lines, write_files, write_lines
from ..hadoop import HASH_MODES, DriverError, conversation, fresh_verdict
from . import capacity_limits, capacity_preemption, capacity_queues, fair, fifo
from .parts import Case
from .traffic import World

ALL = [*fifo.CASES, *capacity_limits.CASES, *capacity_queues.CASES, *capacity_preemption.CASES, *fair.CASES]


def _write_confs(case: Case, folder: Path, without: str | None = None) -> None:
    def kept(text: str) -> str:
        return "".join(row for row in text.splitlines(keepends=True) if not (without and without in row))

    for name, files in {"conf": case.conf, **case.more_confs}.items():
        write_files(folder / name, {file: kept(text) for file, text in files.items()})


def _converse(case: Case, folder: Path) -> list[Json]:
    """Writes the case folder and returns every answer."""
    _write_confs(case, folder)
    calls: list[Json] = []
    answers: list[Json] = []
    with conversation(folder) as hadoop:

        def ask(call: Json) -> Json:
            calls.append(call)
            answers.append(hadoop(call))
            return answers[-1]

        World(case, ask).run()
    write_lines(folder, "calls", map(compact, calls))
    write_lines(folder, "answers", (compact({"line": n, **answer}) for n, answer in enumerate(answers, 1) if answer))
    return answers


def _facts(answers: list[Json]) -> set[str]:
    seen: Counter[str] = Counter()
    for answer in answers:
        for key in ("allocated", "reserved", "unreserved", "marked", "preempt"):
            seen[key] += len(answer.get(key, ()))
        seen.update(f"{key}:{answer[key]}" for key in ("accepted", "rejected") if key in answer)
        seen.update(f"exit:{status['exit']}" for status in answer.get("ended", ()))
        seen.update(done["state"] for done in answer.get("done", ()))
        for container in answer.get("allocated", ()):
            seen.update([container["locality"], *list(container["resource"])[2:]])
            seen["retry"] += container["id"].split(".")[1] != "1"
    return set(+seen)


def _hinges_on(setting: str, case: Case, folder: Path, answers: list[Json]) -> bool:
    """Whether deleting the setting changes a decision. Headroom alone does not count."""
    with tempfile.TemporaryDirectory() as other:
        _write_confs(case, Path(other), without=setting)
        with conversation(Path(other)) as hadoop:
            for line, (call, answer) in enumerate(zip(read_lines(folder, "calls"), answers, strict=True)):
                try:
                    if {**hadoop(json.loads(call)), "headroom": None} != {**answer, "headroom": None}:
                        return True
                except DriverError:
                    return line > 0
    return False


def _faults(case: Case, folder: Path, answers: list[Json]) -> Iterator[str]:
    yield from (f"does not show {fact}" for fact in sorted(set(case.shows.split()) - _facts(answers)))
    for mode in HASH_MODES:
        if fresh_verdict(folder, mode).outcome != "same":
            yield f"replays differently with hashCode={mode}"
    for setting in case.hinges.split():
        if not _hinges_on(setting, case, folder, answers):
            yield f"does not hinge on {setting}"


def record(names: list[str]) -> int:
    if unknown := set(names) - {case.name for case in ALL}:
        raise SystemExit(f"no hand-written case is named {', '.join(sorted(unknown))}")
    status = 0
    for case in (case for case in ALL if not names or case.name in names):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, case.name)
            faults = list(_faults(case, folder, _converse(case, folder)))
            if faults:
                status = 1
            else:
                shutil.rmtree(CASES / case.name, ignore_errors=True)
                shutil.copytree(folder, CASES / case.name)
        print(f"{case.name} ({case.about}): {'; '.join(faults) or 'recorded'}", flush=True)
    return status
