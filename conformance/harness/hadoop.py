"""Builds and runs the Java driver."""

import json
import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from .case import HOME, Json, compact

VERSION = "3.4.1"

# Ways in which a JVM can hand out identity hashes. They order sibling queues in Capacity's preemption.
ALL_EQUAL, COUNTER, RANDOM, USUAL = 2, 3, 0, 5
HASH_MODES = (ALL_EQUAL, COUNTER, RANDOM, USUAL)

# Without the optimising compiler, which repays its own CPU only after minutes.
QUICK_START = "-XX:TieredStopAtLevel=1"


class DriverError(Exception):
    """The driver could not be built, or stopped."""


@dataclass(frozen=True)
class Verdict:
    """How far Hadoop agreed with a case."""

    outcome: Literal["same", "differs", "crash", "hang", "unsupported"]
    line: int
    containers: int
    detail: str = ""
    hadoop: Json | None = None
    expected: Json | None = None


def _classpath(version: str) -> str:
    """Builds the driver if a source is newer than its jar."""
    target = HOME / "target" / version
    jar, libraries = target / "oracle-0.1.0.jar", target / "classpath"
    newest = max(path.stat().st_mtime for path in [HOME / "pom.xml", *(HOME / "src").rglob("*.*")])
    if not libraries.exists() or libraries.stat().st_mtime < newest:
        goals = ["package", "dependency:build-classpath", f"-Dmdep.outputFile={libraries}"]
        command = ["mvn", "-B", "-q", f"-Dhadoop.version={version}", *goals]
        build = subprocess.run(command, cwd=HOME, capture_output=True, text=True)
        if build.returncode:
            raise DriverError(f"the driver does not build against Hadoop {version}:\n{build.stdout}{build.stderr}")
        libraries.touch()
    return f"{jar}:{libraries.read_text()}"


def java(*options: str, version: str = VERSION, hashes: int = USUAL) -> list[str]:
    """The command that starts the driver. One thread does all the work, so the serial collector is the cheapest."""
    tuning = ["-XX:+UseSerialGC", "-XX:+UnlockExperimentalVMOptions", f"-XX:hashCode={hashes}"]
    quiet = "--sun-misc-unsafe-memory-access=allow"  # Hadoop's protobuf uses it.
    return ["java", *tuning, quiet, *options, "-cp", _classpath(version), "yarnsim.oracle.Oracle"]


@contextmanager
def _driver(command: Sequence[str]) -> Iterator[Callable[[str], Json]]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(line: str) -> Json:
            assert process.stdin and process.stdout
            print(line, file=process.stdin, flush=True)
            reply = process.stdout.readline()
            if not reply:
                raise DriverError(f"the driver stopped at: {line}")
            answer: Json = json.loads(reply)
            return answer

        yield ask


@contextmanager
def conversation(folder: Path) -> Iterator[Callable[[Json], Json]]:
    """A function from a call to Hadoop's answer, under the configuration in a case folder."""
    with _driver([*java(), "answer", str(folder)]) as ask:
        yield lambda call: ask(compact(call))


class Hadoop:
    """Judges case after case in JVMs that stay warm."""

    def __init__(self, *options: str, version: str = VERSION, hashes: int = ALL_EQUAL) -> None:
        self._command = [*java(*options, version=version, hashes=hashes), "compare"]
        self._drivers: dict[tuple[str, ...], Callable[[str], Json]] = {}
        self._running = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def verdict(self, folder: Path) -> Verdict:
        # Hadoop bakes the list of resource types into constants, so each list needs its own JVM.
        settings = "".join(path.read_text() for path in sorted(folder.glob("conf/*.xml")))
        types = tuple(re.findall(r"yarn\.resource-types\s*</name>\s*<value>([^<]*)", settings))
        if types not in self._drivers:
            self._drivers[types] = self._running.enter_context(_driver(self._command))
        verdict = Verdict(**self._drivers[types](str(folder)))
        if verdict.outcome == "hang":
            del self._drivers[types]  # It has exited.
        return verdict


def fresh_verdict(folder: Path, hashes: int) -> Verdict:
    """From a JVM that has seen no other case."""
    with Hadoop(QUICK_START, hashes=hashes) as hadoop:
        return hadoop.verdict(folder)
