"""Compares `yarnsim check` with the facts in the README of a corpus: corpus_settings.py YARNSIM CORPUS."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SECTIONS = ("capacity", "fair", "settings", "rm-rest")
NUMBER = r"(\d+(?:\.\d+)?)"

# Files that cannot be used, and the words with which yarnsim must say why.
UNUSABLE = {
    "capacity-scheduler-low-load.xml": "the root has no queues",
    "spark-pools-not-yarn": "Spark's file of pools",
    "dataproc-describe": "Dataproc",
    "cloudera-pools": "Cloudera Manager",
    "cloudera-template": "Cloudera cluster template",
    "apache-scheduler": "/ws/v1/cluster/scheduler",
    "cdp-cluster/scheduler.json": "/ws/v1/cluster/scheduler",
    "cdp-cluster/nodes.json": "no Hadoop settings",
    "eagle-apps": "no Hadoop settings",
}
# Files with a tree, which Hadoop 3.4.1 would refuse all the same.
REFUSED = ("hdp22-client/capacity", "ambari-acls", "ambari-text", "cloudera-fs2cs-input", "three-teams")
# Words that some warning must hold.
MISTAKES = {
    "fair/wikimedia": ["reads 1800 as 1", "reads 300 as 1", "no <minResources>"],
    "fair/misplaced-elements": ["fair scheduler do nothing", "<queuePlacementPolicy>", "<userMaxJobsDefault>"],
    "fair/three-teams": ["less than one container"],
    "capacity/sequenceiq": ["root.default.capacity does nothing here"],
}


def check(path: Path) -> tuple[int, dict[str, Any], str]:
    ran = subprocess.run([sys.argv[1], "check", path, "--format", "json"], capture_output=True, text=True)
    return ran.returncode, json.loads(ran.stdout or "{}"), ran.stderr


def rows(corpus: Path) -> Iterator[tuple[Path, str]]:
    """Each file of the sections on settings, with its facts."""
    section = ""
    for line in (corpus / "README.md").read_text().splitlines():
        if heading := re.match(r"## .*\(`(.*)/`\)", line):
            section = heading[1]
        elif line.startswith("| `") and section in SECTIONS:
            cells = line.strip("| ").split(" | ")
            yield corpus / section / cells[0].strip("`"), cells[-1]


def unsaid(words: list[str], result: dict[str, Any]) -> Iterator[str]:
    warnings = " ".join(finding["message"] for finding in result["findings"] if finding["severity"] == "warning")
    return (f"no warning says {word}" for word in words if word not in warnings)


def wrong_leaves(facts: str, result: dict[str, Any]) -> Iterator[str]:
    leaves = {leaf["path"].removeprefix("root."): leaf for leaf in result["queues"]}
    count = re.search(r"(\d+) (?:declared )?lea(?:f|ves), depth \d+(?:, percent)?; (?:.*largest leaf )?([^;]*)", facts)
    if not count:
        return
    if int(count[1]) != len(leaves):
        yield f"{len(leaves)} leaves, not {count[1]}"
    for name, *shares in re.findall(rf"(\S+) {NUMBER}(?:/{NUMBER})?", count[2]):
        for field, share in zip(("guaranteed_percent", "max_percent"), shares, strict=True):
            found = leaves.get(name, {}).get(field, -1)
            if share and abs(found - float(share)) > 0.001:
                yield f"{name} has a {field} of {found}, not {share}"


def wrong_figures(facts: str, result: dict[str, Any]) -> Iterator[str]:
    sizes, leaves = result["sizes"], result["queues"]
    figures = {
        r"(\d+) properties": sum(result["files"].values()),
        r"depth (\d+)": max((leaf["path"].count(".") for leaf in leaves), default=0),
        r"(\d+) queues with root": len(leaves) + len(result["parents"]),
        r"(\d+) leaves at 0": sum(leaf["guaranteed_percent"] == 0 for leaf in leaves),
        r"node MB (\d+)": sizes["node_mb"],
        r"node vcores (\d+)": sizes["node_vcores"],
        r"min MB (\d+)": sizes["minimum_allocation_mb"],
        r"max MB (\d+)": sizes["maximum_allocation_mb"],
    }
    for pattern, found in figures.items():
        if (stated := re.search(pattern, facts)) and int(stated[1]) != found:
            yield f"{found}, not {stated[0]}"
    if (stated := re.search(r"calculator (\w+)", facts)) and stated[1].startswith("Dominant") != sizes["counts_vcores"]:
        yield f"not {stated[0]}"
    if stated := re.search(rf"AM share (?:{NUMBER}|unset)", facts):
        # A queue can have a share of its own, and a small one is rounded up to a container.
        shares = [leaf["masters_percent"] / leaf["max_percent"] for leaf in leaves if leaf["masters_percent"]]
        if all(abs(share - float(stated[1] or 0.1)) > 0.001 for share in shares):
            yield f"no leaf has {stated[0]}"


def faults(file: Path, facts: str) -> Iterator[str]:
    status, result, message = check(file)
    if why := next((why for part, why in UNUSABLE.items() if part in str(file)), None):
        if status != 2 or why not in message:
            yield f"not refused with '{why}'"
        return
    if status != any(part in str(file) for part in REFUSED):
        yield f"exit status {status}: {message}"
    if status < 2:
        yield from wrong_leaves(facts, result)
        yield from wrong_figures(facts, result)
        ignored = re.findall(r"\w+", facts.partition("elements YARN ignores:")[2])
        yield from unsaid([f"<{name}>" for name in ignored] + re.findall(r"unlisted (\S+)", facts), result)
        selected = re.search(r"scheduler (\w+)Scheduler", facts)
        if selected and selected[1].lower() != result["scheduler"]:
            yield f"selects {result['scheduler']}"


def main() -> int:
    corpus = Path(sys.argv[2])
    listed = dict(rows(corpus))
    failures = [f"{file}: {fault}" for file, facts in listed.items() for fault in faults(file, facts)]
    files = {file for section in SECTIONS for file in (corpus / section).rglob("*") if file.is_file()}
    failures += [f"{file} has no facts" for file in sorted(files - listed.keys())]
    for folder, words in MISTAKES.items():
        failures += [f"{folder}: {fault}" for fault in unsaid(words, check(corpus / folder)[1])]
    if any(finding["severity"] != "note" for finding in check(corpus / "capacity/apache-default")[1]["findings"]):
        failures.append("Apache's default file is alarming")
    for failure in failures:
        print("FAILED", failure, file=sys.stderr)
    print(f"corpus settings: {len(listed)} files checked, {len(failures)} failures")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
