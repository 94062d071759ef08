"""A whole random scenario, made from a seed."""

import json
from dataclasses import dataclass
from pathlib import Path

from ..case import Json, write_files
from ..confs import ACLS, LABELS, Files, Settings, fifo
from . import capacity, fair
from .dice import GROUPS, Cluster, Dice, Options, Queues
from .faults import faults, late_nodes
from .jobs import Jobs

SCHEDULERS = ["capacity", "fair", "capacity", "fair", "capacity", "fifo", "capacity", "fair"]
SITE: Options = {
    "yarn.scheduler.minimum-allocation-mb": [256, 512, 768, 2048],
    "yarn.scheduler.maximum-allocation-mb": [7000, 16384],
    "yarn.scheduler.maximum-allocation-vcores": [8],
    "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": [700, 3000],
    "yarn.resourcemanager.am.max-attempts": [1, 4],
    "yarn.resourcemanager.am-scheduling.node-blacklisting-enabled": [True],
}
TIMING: Options = {"task_launch": ["0s", "300ms"], "heartbeat_on_exit": [False], "remote_slowdown": [1.5]}


@dataclass(frozen=True)
class Scenario:
    name: str
    top: Json  # the keys of the scenario file
    jobs: list[Json]
    confs: dict[str, Files]  # by folder

    def write(self, folder: Path) -> Path:
        """Returns the scenario file."""
        for name, files in self.confs.items():
            write_files(folder / name, files)
        keys = {"workload": "workload.json", "conf": "conf", **self.top}
        text = "".join(f"{key} = {_toml(value)}\n" for key, value in keys.items())
        workload = json.dumps({"yarnsim_workload": 1, "jobs": self.jobs})
        write_files(folder, {"scenario.toml": text, "workload.json": workload})
        return folder / "scenario.toml"


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value)


def _node_groups(dice: Dice, gpu: bool, labels: list[str]) -> list[Json]:
    def group(most: int) -> Json:
        memory = dice.choice([8192, 12288, 16384, 20000, 32768, 49152])
        vcores = max(4, memory // dice.choice([1024, 1024, 2048]))
        return {"count": dice.randint(2, most), "racks": dice.randint(1, 4), "memory": memory, "vcores": vcores}

    groups = [group(12) for _ in range(dice.randint(1, 3))] + [group(6) | {"label": label} for label in labels]
    if gpu:
        groups[0]["resources"] = {"yarn.io/gpu": dice.choice([4, 8])}
    return groups


def _fifo(_: Dice, cluster: Cluster) -> Queues:
    return Queues(fifo(cluster.site), fifo(cluster.site), ["default", "etl"])


def scheduler_of(seed: int) -> str:
    return SCHEDULERS[seed % len(SCHEDULERS)]


def generate(seed: int, containers: int) -> Scenario:
    dice, scheduler = Dice(seed), scheduler_of(seed)
    gpu = scheduler != "fifo" and dice.chance(0.12)
    names = ["ssd", "big"][: dice.choice([0, 0, 0, 0, 0, 1, 1, 2])] if scheduler == "capacity" else []
    labels = {name: dice.chance(0.4) for name in names}
    groups = _node_groups(dice, gpu, names)
    site: Settings = {
        **GROUPS,
        **dice.some(0.15, SITE),
        **(LABELS if labels else {}),
        **(ACLS if dice.chance(0.2) else {}),
    }
    memory, vcores = (sum(g["count"] * g[key] for g in groups if "label" not in g) for key in ("memory", "vcores"))
    cluster = Cluster(memory, vcores, gpu, labels, site)
    queues = {"capacity": capacity.configure, "fair": fair.configure, "fifo": _fifo}[scheduler](dice, cluster)
    hosts = [f"node{number}" for number in range(sum(group["count"] for group in groups))]
    jobs = Jobs(dice, cluster, queues, hosts).make(containers)
    top: Json = {"seed": seed, "nodes": groups + late_nodes(dice, groups), "timing": dice.some(0.2, TIMING)}
    top["labels"] = {name: {"exclusive": exclusive} for name, exclusive in labels.items()}
    top["faults"] = faults(dice, jobs, hosts, queues.targets * (scheduler != "fifo"))
    return Scenario(f"{scheduler}-seed-{seed}", top, jobs, {"conf": queues.conf, "refreshed": queues.refreshed})
