"""Writes a scenario, runs it, and measures the whole process."""

import json
import os
import re
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
SCHEDULERS = ("fifo", "capacity", "fair")


@dataclass(frozen=True)
class Case:
    """A variation on the benchmark day."""

    name: str
    workload: str
    nodes: int = 1000
    # How many children each queue has, level by level.
    tree: tuple[int, int, int] = (10, 6, 5)
    settings: dict[str, object] = field(default_factory=dict)
    # Appended to the scenario's first group of nodes.
    more_toml: str = ""
    schedulers: tuple[str, ...] = SCHEDULERS


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float


@dataclass(frozen=True)
class Run:
    cost: Cost
    summary: dict[str, Any]

    @property
    def containers(self) -> int:
        return int(self.summary["containers"])

    @property
    def us_each(self) -> float:
        return self.cost.cpu_s * 1e6 / self.containers


@dataclass(frozen=True)
class Bench:
    yarnsim: Path
    folder: Path
    schedulers: tuple[str, ...]
    only: str

    def write(self, case: Case, scheduler: str) -> Path:
        stem = re.sub(r"\W+", "-", case.name.lower())
        workload = self.folder / f"{stem}.workload"
        workload.write_text(case.workload)
        settings = "".join(
            f'"{key}" = "{value}"\n' for key, value in (base_settings(scheduler, case.tree) | case.settings).items()
        )
        scenario = self.folder / f"{stem}-{scheduler}.toml"
        scenario.write_text(
            f'workload = "{workload.name}"\nscheduler = "{scheduler}"\n'
            f'conf = ["{ROOT}/benches/day/conf/yarn-site.xml"]\n\n'
            f'[[nodes]]\ncount = {case.nodes}\nracks = {max(case.nodes // 40, 1)}\nmemory = "128g"\nvcores = 32\n'
            f"{case.more_toml}\n[set]\n{settings}"
        )
        return scenario

    def cost(self, scenario: Path, jobs: int = 1, out: str = "reports") -> Cost:
        return self.measure("run", str(scenario), "--jobs", str(jobs), "--out", str(self.folder / out))

    def measure(self, *arguments: str) -> Cost:
        # GNU time reports the peak memory, because a direct child would be charged this script's own.
        command = ["/usr/bin/time", "--format=%M", str(self.yarnsim), *arguments]
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        errors = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit(f"yarnsim {' '.join(arguments)} did not run cleanly:\n{errors}")
        return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, int(errors.split()[-1]) / 1024)

    def run(self, scenario: Path) -> Run:
        cost = self.cost(scenario)
        return Run(cost, json.loads((self.folder / "reports" / scenario.stem / "summary.json").read_text()))

    def run_case(self, case: Case, scheduler: str) -> Run:
        return self.run(self.write(case, scheduler))


def queue_paths(tree: tuple[int, int, int]) -> list[str]:
    """Every queue below the root, parents first."""
    paths, level = [], ["root"]
    for prefix, count in zip(("org", "team", "q"), tree, strict=True):
        level = [f"{parent}.{prefix}{i}" for parent in level for i in range(count)]
        paths += level
    return paths


def base_settings(scheduler: str, tree: tuple[int, int, int]) -> dict[str, object]:
    """The settings of benches/day/conf, for a tree of any shape."""
    paths = queue_paths(tree)
    if scheduler == "fair":
        return {"fair.defaultFairSharePreemptionTimeout": 120} | {f"fair.{path}.weight": 1 for path in paths}
    if scheduler == "fifo":
        return {}
    settings: dict[str, object] = {
        "maximum-applications": 1_000_000,
        "user-limit-factor": 10,
        "minimum-user-limit-percent": 25,
    }
    children: dict[str, list[str]] = {}
    for path in paths:
        parent, _, name = path.rpartition(".")
        children.setdefault(parent, []).append(name)
        settings[f"{path}.capacity"] = "1w"
    settings |= {f"{parent}.queues": ",".join(names) for parent, names in children.items()}
    return {f"yarn.scheduler.capacity.{key}": value for key, value in settings.items()}
