"""Checks yarnsim against the real Hadoop ResourceManager. Needs Java 25 and Maven 3.10."""

import argparse
import sys
from pathlib import Path

from harness.campaign.run import Campaign
from harness.campaign.scenario import SCHEDULERS
from harness.case import CASES, HOME
from harness.compare import compare
from harness.hadoop import VERSION, DriverError
from harness.race import race
from harness.recording.record import record


def case_folder(text: str) -> Path:
    folder = Path(text).resolve()
    if not all(any(folder.glob(pattern)) for pattern in ("conf", "calls.jsonl*", "answers.jsonl*")):
        raise argparse.ArgumentTypeError(f"{text} is no case folder; write one with `yarnsim run --transcript DIR`")
    return folder


def seed_range(text: str) -> range:
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="python3 conformance", description=__doc__)
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    binary = argparse.ArgumentParser(add_help=False)
    default_binary = HOME.parent / "target/release/yarnsim"
    binary.add_argument("--yarnsim", type=Path, default=default_binary, help="default: the release build")

    command = commands.add_parser("compare", help="put transcripts to Hadoop and show the first differing answer")
    command.add_argument("folders", nargs="*", type=case_folder, metavar="CASE", help="default: the recorded cases")
    command.add_argument("--hadoop", default=VERSION, metavar="VERSION", help=f"default: {VERSION}")
    command.add_argument("--log", action="store_true", help="print the ResourceManager's log on standard error")
    command.add_argument("--debug", type=int, default=0, metavar="LINE", help="print its reasons for this one call")
    command.set_defaults(run=lambda a: compare(a.folders or sorted(CASES.iterdir()), a.hadoop, a.log, a.debug))

    command = commands.add_parser("campaign", parents=[binary], help="compare the two on random scenarios")
    command.add_argument("--seeds", type=seed_range, default="1-16", metavar="FIRST-LAST", help="default: 1-16")
    command.add_argument("--scheduler", choices=sorted(set(SCHEDULERS)), help="only the seeds that draw this one")
    command.add_argument("--tasks", type=int, default=5000, help="in each scenario; default: 5000")
    command.add_argument("--shrink", action="store_true", help="cut each fault down, and save a difference as a case")
    command.add_argument("--no-hadoop", action="store_true", help="only compare with and without --every-heartbeat")
    command.add_argument("--out", type=Path, default=HOME / "target/campaign", help="where faults are kept")
    command.set_defaults(
        run=lambda a: Campaign(a.yarnsim, a.out, a.seeds, a.scheduler, a.tasks, a.shrink, not a.no_hadoop).run()
    )

    command = commands.add_parser("race", parents=[binary], help="time yarnsim and Hadoop on one scenario")
    command.add_argument("scenario", type=Path)
    command.set_defaults(run=lambda a: race(a.yarnsim, a.scenario))

    command = commands.add_parser("record", help="record hand-written cases from Hadoop")
    command.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    command.set_defaults(run=lambda a: record(a.names))
    return top


if __name__ == "__main__":
    arguments = parser().parse_args()
    try:
        sys.exit(arguments.run(arguments))
    except (DriverError, FileNotFoundError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
