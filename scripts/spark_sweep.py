"""Spreads the shards of a yarnsim sweep over Spark executors, then merges them on the driver.

Example, from a folder that holds the scenario and all that it names:
  spark-submit --master yarn scripts/spark_sweep.py --shards 50 --ship conf traces -- sweep.toml
"""

import argparse
import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from pyspark import SparkContext, SparkFiles

BUNDLE = "yarnsim-sweep.tar"
PROGRAM = ".yarnsim"


def run_shard(shard: str, scenario: str) -> bytes:
    """Runs one shard on an executor and returns its reports as a compressed archive."""
    with tempfile.TemporaryDirectory(dir=".") as name:
        inputs, reports = Path(name, "inputs").resolve(), Path(name, "reports").resolve()
        reports.mkdir()
        shutil.unpack_archive(SparkFiles.get(BUNDLE), inputs)
        # Spark gives a task one core.
        command = [str(inputs / PROGRAM), "run", scenario, "--shard", shard, "--jobs", "1", "--out", str(reports)]
        done = subprocess.run(command, cwd=inputs, capture_output=True, text=True, check=False)
        # 1 is a missed SLO, which the merge reports.
        if done.returncode not in (0, 1):
            raise RuntimeError(f"shard {shard} exited with {done.returncode}: {done.stderr}")
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            archive.add(reports, arcname=".")
        return packed.getvalue()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenario", help="the scenario file, below the current folder")
    parser.add_argument("--ship", nargs="*", default=[], help="its workload and configuration, below the same folder")
    parser.add_argument("--shards", type=int, required=True, help="how many Spark tasks share the runs")
    parser.add_argument("--yarnsim", default="yarnsim", help="a yarnsim that the executors' machines can run")
    parser.add_argument("--out", default="reports", help="where the merged reports go")
    options = parser.parse_args()
    for path in map(Path, [options.scenario, *options.ship]):
        if path.is_absolute() or ".." in path.parts or not path.exists():
            parser.error(f"{path} is not a relative path to something below the current folder")
    if options.shards < 1:
        parser.error("--shards must be at least 1")
    options.yarnsim = shutil.which(options.yarnsim) or parser.error(f"cannot find the program {options.yarnsim}")
    return options


def main() -> int:
    options = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch, SparkContext(appName="yarnsim sweep") as spark:
        bundle, packed, shards = (Path(scratch, name) for name in (BUNDLE, "shard.tar.gz", "shards"))
        with tarfile.open(bundle, "w", dereference=True) as archive:
            archive.add(options.yarnsim, arcname=PROGRAM)
            for path in [options.scenario, *options.ship]:
                archive.add(path)
        spark.addFile(str(bundle))
        names = [f"{number}/{options.shards}" for number in range(1, options.shards + 1)]
        results = spark.parallelize(names, len(names)).map(lambda name: run_shard(name, options.scenario)).cache()
        # Counting runs the shards side by side; the driver then fetches one at a time.
        results.count()
        for result in results.toLocalIterator():
            packed.write_bytes(result)
            shutil.unpack_archive(packed, shards)
        merge = [options.yarnsim, "merge", options.scenario, "--from", str(shards), "--out", options.out]
        return subprocess.run(merge, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
