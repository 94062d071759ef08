"""Times whole runs of a built yarnsim, and prints the tables of docs/performance.md.

python3 benches/suite day scaling awkward small race
"""

import argparse
import tempfile
from pathlib import Path

import tables
from runs import ROOT, SCHEDULERS, Bench


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+", choices=tables.ALL)
    parser.add_argument("--yarnsim", type=Path, default=ROOT / "target/release/yarnsim")
    parser.add_argument("--scheduler", action="append", choices=SCHEDULERS, help="default: all three")
    parser.add_argument("--only", default="", help="only the rows whose name holds this text")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the scenarios and reports")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        bench = Bench(args.yarnsim.resolve(), folder, tuple(args.scheduler or SCHEDULERS), args.only)
        for name in args.tables:
            tables.ALL[name](bench)
            print()


main()
