"""One scenario's way through yarnsim and Hadoop."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..compare import describe
from ..hadoop import ALL_EQUAL, Hadoop, Verdict, fresh_verdict
from .scenario import Scenario

RUN_TIMEOUT_S = 60

Kind = Literal["same", "differs", "skipping", "failed", "crash", "unstable"]
MEANINGS: dict[Kind, str] = {
    "same": "with the same answers throughout",
    "differs": "with a differing answer",
    "skipping": "whose output changes with --every-heartbeat",
    "failed": "that could not be run or compared",
    "crash": "set aside because Hadoop crashes or hangs",
    "unstable": "set aside because Hadoop disagrees with itself between JVMs",
}
FAULTS: set[Kind] = {"differs", "skipping", "failed"}


@dataclass(frozen=True)
class Outcome:
    kind: Kind
    text: str
    verdict: Verdict | None = None


class RunFailed(Exception):
    pass


@dataclass(frozen=True)
class Trial:
    """Leaves the scenario in `folder`, with its transcript and both sets of reports."""

    yarnsim: Path
    hadoop: Hadoop | None
    folder: Path

    @property
    def transcript(self) -> Path:
        return self.folder / "transcript"

    def run(self, scenario: Scenario) -> Outcome:
        shutil.rmtree(self.folder, ignore_errors=True)
        file = scenario.write(self.folder)
        try:
            recording = ["--transcript", str(self.transcript)] if self.hadoop else []
            every = self._simulate(file, "every-heartbeat", "--every-heartbeat", *recording)
            outcome = (
                self._judge(self.hadoop.verdict(self.transcript)) if self.hadoop else Outcome("same", "same output")
            )
            if outcome.kind in FAULTS:
                return outcome
            skipping = self._simulate(file, "skipping")
        except RunFailed as failure:
            return Outcome("failed", str(failure))
        if changed := sorted(name for name in every | skipping if every.get(name) != skipping.get(name)):
            return Outcome("skipping", f"--every-heartbeat changes {', '.join(changed)}")
        return outcome

    def confirm(self, outcome: Outcome) -> Outcome:
        """Asks a JVM that has seen no other case, since a crash or a difference might be the warm one's doing."""
        if not outcome.verdict or outcome.kind not in ("differs", "crash"):
            return outcome
        warm, fresh = outcome.verdict, fresh_verdict(self.transcript, ALL_EQUAL)
        if (fresh.outcome, fresh.line, fresh.hadoop) == (warm.outcome, warm.line, warm.hadoop):
            return outcome
        return Outcome("unstable", f"one JVM: {outcome.text}\nanother: {describe(self.transcript, fresh)}", warm)

    def _judge(self, verdict: Verdict) -> Outcome:
        text = describe(self.transcript, verdict)
        if verdict.outcome == "unsupported" or (verdict.outcome == "crash" and verdict.line == 0):
            return Outcome("failed", text, verdict)
        return Outcome("crash" if verdict.outcome == "hang" else verdict.outcome, text, verdict)

    def _simulate(self, file: Path, name: str, *options: str) -> dict[str, bytes]:
        """The reports that a run writes, by file name."""
        out = self.folder / name
        command = [str(self.yarnsim), "run", str(file), "--out", str(out), *options]
        try:
            run = subprocess.run(command, capture_output=True, text=True, timeout=RUN_TIMEOUT_S)
        except subprocess.TimeoutExpired as timeout:
            raise RunFailed(str(timeout)) from timeout
        if run.returncode not in (0, 1):
            raise RunFailed(f"yarnsim exits with {run.returncode}:\n{run.stderr}")
        return {path.name: path.read_bytes() for path in (out / file.stem).iterdir()}
