"""One function for each table."""

import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import cases
import traces
from runs import ROOT, Bench, Case, Run


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(first: str, columns: Iterable[str]) -> None:
    names = list(columns)
    row(first, *names)
    print("|---|" + "--:|" * len(names))


@cache
def run_once(bench: Bench, scenario: Path) -> Run:
    return bench.run(scenario)


def day(bench: Bench) -> None:
    header("Run", ["Containers", "Allocated", "CPU", "Containers a second", "Peak memory"])
    for scheduler in bench.schedulers:
        for name, scenario in [
            ("1,000 nodes, plain", bench.write(cases.PLAIN, scheduler)),
            ("1,000 nodes", bench.write(cases.BASELINE, scheduler)),
            ("10,000 nodes", ROOT / f"benches/day/scenarios/{scheduler}.toml"),
        ]:
            if bench.only in name:
                run = run_once(bench, scenario)
                allocated = run.summary["memory_mb_seconds"] / run.summary["cluster_memory_mb"] / 86_400
                rate = round(run.containers / run.cost.cpu_s, -3)
                cost = [f"{run.cost.cpu_s:.1f} s", f"{rate:,.0f}", f"{run.cost.peak_mb:,.0f} MB"]
                row(f"{scheduler}, {name}", f"{run.containers:,}", f"{allocated:.0%}", *cost)


def ratios(bench: Bench, title: str, pairs: list[tuple[str, Case, Case]]) -> None:
    """The CPU for each container of the second case, over that of the first."""
    header(title, bench.schedulers)
    for name, easy, hard in pairs:
        if bench.only not in name:
            continue
        cells = []
        for scheduler in bench.schedulers:
            if scheduler not in hard.schedulers:
                cells.append("")
                continue
            before, after = (run_once(bench, bench.write(case, scheduler)) for case in (easy, hard))
            memory = f" ({before.cost.peak_mb:.0f} to {after.cost.peak_mb:.0f} MB)" if "day" in name else ""
            cells.append(f"{after.us_each / before.us_each:.1f}x{memory}")
        row(name, *cells)


def scaling(bench: Bench) -> None:
    ratios(bench, "From", cases.scaling())


def awkward(bench: Bench) -> None:
    ratios(bench, "Regime", [(case.name, cases.BASELINE, case) for case in cases.awkward()])


def small(bench: Bench) -> None:
    header("Wall time, best of five", bench.schedulers)
    for case in [
        Case("One job of 10 tasks on 4 nodes", cases.one_stage("0s", tasks=10), nodes=4, tree=(1, 1, 1)),
        Case("Two such jobs a minute apart on 10,000 nodes", cases.one_stage("0s", "1m", tasks=10), nodes=10_000),
        Case("The same a week apart", cases.one_stage("0s", "168h", tasks=10), nodes=10_000),
    ]:
        scenarios = [bench.write(case, scheduler) for scheduler in bench.schedulers]
        row(case.name, *(f"{min(bench.cost(path).wall_s for _ in range(5)) * 1000:.0f} ms" for path in scenarios))


def sweep(bench: Bench) -> None:
    header("benches/sweep.toml, wall time", ["One core", "Two cores", "Ratio"])
    one, two = (bench.cost(ROOT / "benches/sweep.toml", jobs, f"sweep-{jobs}").wall_s for jobs in (1, 2))
    row("100 points of a 200-node day", f"{one:.0f} s", f"{two:.0f} s", f"{one / two:.2f}x")


def readers(bench: Bench) -> None:
    columns = ["Size", "MB a second", "Peak memory", "Ten times the size: MB a second", "Peak memory"]
    header("CPU time, best of five", columns)
    for name, trial in traces.ALL.items():
        if bench.only in name:
            (size, *usual), (_, *tenfold) = (trial.cells(bench, scale) for scale in (1, 10))
            row(name, size, *usual, *tenfold)


def race(bench: Bench) -> None:
    """Needs Java and Maven."""
    for scheduler in bench.schedulers:
        # Hadoop's FIFO crashes on asks for hosts.
        scenario = bench.write(cases.sls_trace(0 if scheduler == "fifo" else 0.5), scheduler)
        command = [sys.executable, str(ROOT / "conformance"), "race", "--yarnsim", str(bench.yarnsim), str(scenario)]
        subprocess.run(command, check=True)


ALL: dict[str, Callable[[Bench], None]] = {
    table.__name__: table for table in (day, scaling, awkward, small, sweep, readers, race)
}
