"""Cuts a scenario down to what still shows its fault, and keeps a difference as a case."""

import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from ..case import CASES, Json, compact, read_lines, write_lines
from ..hadoop import Verdict
from .scenario import Scenario
from .trial import Outcome, Trial

MAX_TRIALS = 150


class _Shrinker:
    def __init__(self, trial: Trial, scenario: Scenario, outcome: Outcome) -> None:
        self.trial, self.scenario, self.outcome = trial, scenario, outcome
        self.trials_left = MAX_TRIALS

    def adopts(self, smaller: Scenario) -> bool:
        """Takes the smaller scenario if it has the same kind of fault, and no later."""
        if self.trials_left == 0 or smaller == self.scenario:
            return False
        self.trials_left -= 1
        outcome, known = self.trial.run(smaller), self.outcome
        if outcome.kind != known.kind or (
            outcome.verdict and known.verdict and outcome.verdict.line > known.verdict.line
        ):
            return False
        self.scenario, self.outcome = smaller, outcome
        return True

    def thin_out[Item](self, items: list[Item], rebuild: Callable[[list[Item]], Scenario]) -> None:
        """Drops ever shorter runs of the items, from the end."""
        for length in _halves(len(items)):
            for end in range(len(items), 0, -length):
                fewer = items[: max(end - length, 0)] + items[end:]
                if self.adopts(rebuild(fewer)):
                    items = fewer

    def shrink(self) -> None:
        self.thin_out(list(self.scenario.top["faults"].items()), self.with_faults)
        self.thin_out(self.scenario.jobs, self.with_jobs)
        while self.adopts(replace(self.scenario, jobs=list(map(_with_half_the_tasks, self.scenario.jobs)))):
            pass
        for file in self.scenario.confs["conf"]:
            self.drop_settings(file)

    def with_faults(self, faults: list[tuple[str, object]]) -> Scenario:
        return replace(self.scenario, top=self.scenario.top | {"faults": dict(faults)})

    def with_jobs(self, jobs: list[Json]) -> Scenario:
        faults, ids = self.scenario.top["faults"], {job["id"] for job in jobs}
        fates = [fate for fate in faults.get("job", []) if fate["id"] in ids]
        return replace(self.with_faults([*faults.items(), ("job", fates)]), jobs=jobs)

    def drop_settings(self, file: str) -> None:
        def rebuild(rows: list[str]) -> Scenario:
            conf = self.scenario.confs["conf"] | {file: "".join(rows)}
            return replace(self.scenario, confs=self.scenario.confs | {"conf": conf})

        rows = self.scenario.confs["conf"][file].splitlines(keepends=True)
        for position in reversed(range(len(rows))):
            is_optional = rows[position].count("<") > 1 and "scheduler.class" not in rows[position]
            if is_optional and self.adopts(rebuild(rows[:position] + rows[position + 1 :])):
                del rows[position]


def _halves(length: int) -> Iterator[int]:
    while length > 1:
        length = (length + 1) // 2
        yield length
    yield 1


def _with_half_the_tasks(job: Json) -> Json:
    return job | {"stages": [stage | {"tasks": stage["tasks"][::2]} for stage in job["stages"]]}


def shrink(trial: Trial, scenario: Scenario, outcome: Outcome) -> Outcome:
    """Leaves the smallest scenario that it found in the trial's folder."""
    shrinker = _Shrinker(trial, scenario, outcome)
    shrinker.shrink()
    return trial.run(shrinker.scenario)


def save(transcript: Path, verdict: Verdict, name: str) -> Path:
    """Keeps the calls up to the difference. Up to there the answers are Hadoop's too, and the last is its alone."""
    case = CASES / name
    shutil.rmtree(case, ignore_errors=True)
    for conf in transcript.glob("conf*"):
        shutil.copytree(conf, case / conf.name)
    answers = [row for row in read_lines(transcript, "answers") if json.loads(row)["line"] < verdict.line]
    last = [compact({"line": verdict.line, **verdict.hadoop})] if verdict.hadoop else []
    write_lines(case, "calls", read_lines(transcript, "calls")[: verdict.line])
    write_lines(case, "answers", answers + last)
    return case
