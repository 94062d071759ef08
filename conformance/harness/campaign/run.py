"""Runs a range of seeds and counts the outcomes."""

import shutil
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from ..hadoop import QUICK_START, Hadoop
from .scenario import generate, scheduler_of
from .shrink import save, shrink
from .trial import FAULTS, MEANINGS, Kind, Outcome, Trial

# The scenarios from which the optimising compiler repays itself.
LONG_CAMPAIGN = 100


@dataclass(frozen=True)
class Campaign:
    yarnsim: Path
    out: Path
    seeds: range
    scheduler: str | None
    tasks: int
    shrinks: bool
    asks_hadoop: bool

    def run(self) -> int:
        kinds: Counter[Kind] = Counter()
        calls = containers = 0
        seeds = [seed for seed in self.seeds if self.scheduler in (None, scheduler_of(seed))]
        with Hadoop(*[QUICK_START] * (len(seeds) < LONG_CAMPAIGN)) if self.asks_hadoop else nullcontext() as hadoop:
            for seed in seeds:
                outcome = self._try(seed, hadoop)
                kinds[outcome.kind] += 1
                if outcome.verdict and outcome.kind == "same":
                    calls, containers = calls + outcome.verdict.line, containers + outcome.verdict.containers
        print(f"{len(seeds)} scenarios")
        for kind, meaning in MEANINGS.items():
            totals = f" ({calls:,} calls, {containers:,} containers)" if kind == "same" and calls else ""
            print(f"{kinds[kind]:6} {meaning}{totals}")
        return int(any(kinds[kind] for kind in FAULTS))

    def _try(self, seed: int, hadoop: Hadoop | None) -> Outcome:
        scenario = generate(seed, self.tasks)
        trial = Trial(self.yarnsim.resolve(), hadoop, self.out.resolve() / scenario.name)
        outcome = trial.confirm(trial.run(scenario))
        if self.shrinks and outcome.kind in ("differs", "skipping"):
            outcome = shrink(trial, scenario, outcome)
        print(f"{scenario.name}: {outcome.text}", flush=True)
        if outcome.kind == "same":
            shutil.rmtree(trial.folder)
        else:
            print(f"  kept in {trial.folder}")
        if self.shrinks and outcome.kind == "differs" and outcome.verdict:
            print(f"  saved as {save(trial.transcript, outcome.verdict, scenario.name)}")
        return outcome
