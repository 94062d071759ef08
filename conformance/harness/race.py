"""Times yarnsim and Hadoop on one scenario, each as a whole process."""

import json
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

from .compare import describe
from .hadoop import Verdict, java

# A run of yarnsim is too short for one measurement to be trusted.
YARNSIM_RUNS = 5


def _timed(command: list[str], stdin: str = "") -> tuple[float, str]:
    """The user and system CPU-seconds of all the command's threads, and what it printed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run = subprocess.run(command, input=stdin, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if run.returncode not in (0, 1) or not run.stdout:
        raise SystemExit(f"{command[0]} failed:\n{run.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, run.stdout


def race(yarnsim: Path, scenario: Path) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        transcript = Path(scratch, "transcript")
        run = [str(yarnsim), "run", str(scenario), "--out", str(Path(scratch, "reports"))]
        _timed([*run, "--transcript", str(transcript)])
        ours = statistics.median(_timed(run)[0] for _ in range(YARNSIM_RUNS))
        theirs, reply = _timed([*java(), "compare"], f"{transcript}\n")
        verdict = Verdict(**json.loads(reply))
        print(f"{scenario.stem}: {describe(transcript, verdict)}")
    if verdict.outcome != "same":
        return 1
    for who, seconds in (("Hadoop", theirs), ("yarnsim", ours)):
        print(f"  {who:<8}{seconds:9.3f} CPU-seconds {verdict.containers / seconds:12,.0f} containers a second")
    print(f"  yarnsim uses {theirs / ours:,.0f} times less CPU")
    return 0
