"""The workloads and settings that are timed. Most are the benchmark day, scaled down or with one thing changed."""

import json
import random
import re
from dataclasses import replace

from runs import ROOT, Case, queue_paths

DAY = (ROOT / "benches/day/workload.toml").read_text()
JOBS_PER_NODE_DAY = 30
TREE = (10, 6, 5)
CAPACITY = "yarn.scheduler.capacity"
PREEMPTION = "yarn.resourcemanager.monitor.capacity.preemption"


def day(nodes: int = 1000, days: int = 1, tree: tuple[int, int, int] = TREE, load: float = 1) -> str:
    text = re.sub(r"(?m)^jobs = .*", f"jobs = {round(JOBS_PER_NODE_DAY * nodes * days * load)}", DAY)
    text = text.replace('duration = "24h"', f'duration = "{24 * days}h"')
    orgs, teams, leaves = (count - 1 for count in tree)
    return text.replace("org{0..9}.team{0..5}.q{0..4}", f"org{{0..{orgs}}}.team{{0..{teams}}}.q{{0..{leaves}}}")


def leaves() -> list[str]:
    return [path for path in queue_paths(TREE) if path.count(".") == 3]


def own_format(jobs: list[dict[str, object]]) -> str:
    return json.dumps({"yarnsim_workload": 1, "jobs": jobs})


def backlog(waiting: int) -> Case:
    """Each job is submitted when an earlier one ends, so that about `waiting` more are there than can run."""
    draw, queues, present = random.Random(1), leaves(), 900 + waiting
    jobs: list[dict[str, object]] = []
    for number in range(30_000):
        tasks = [{"count": 5, "duration": f"{draw.randint(300_000, 1_140_000)}ms"} for _ in range(10)]
        jobs.append(
            {
                "id": f"job{number}",
                "user": f"user{draw.randrange(500)}",
                "queue": draw.choice(queues),
                "after": [f"job{number - present}"] if number >= present else [],
                "stages": [{"memory": "4g", "tasks": tasks}],
            }
        )
    return Case(f"{waiting} waiting", own_format(jobs))


def sls_trace(local_fraction: float) -> Case:
    """An entry for each of 100,000 tasks, some of which name a host, that keep 1,000 nodes busy."""
    draw, queues, jobs = random.Random(1), leaves(), []
    for number in range(1000):
        tasks = []
        for _ in range(min(round(draw.lognormvariate(4.1, 1.0)) + 1, 2000)):
            task: dict[str, object] = {"container.type": "map", "container.memory-mb": 4096, "container.vcores": 1}
            task["container.duration.ms"] = round(draw.lognormvariate(11, 0.5))
            if draw.random() < local_fraction:
                node = draw.randrange(1000)
                task["container.host"] = f"/rack{node % 25}/node{node}"
            tasks.append(task)
        job = {"job.id": f"job{number}", "job.start.ms": 250 * number, "job.queue.name": draw.choice(queues)}
        jobs.append(json.dumps(job | {"job.user": f"user{draw.randrange(50)}", "job.tasks": tasks}))
    return Case("SLS trace", "\n".join(jobs))


def one_stage(*submissions: str, tasks: int) -> str:
    stage = {"memory": "4g", "count": tasks, "duration": "1m"}
    return own_format([{"queue": leaves()[0], "submit": at, "stages": [stage]} for at in submissions])


def unpreempted(case: Case) -> Case:
    off = {"yarn.resourcemanager.scheduler.monitor.enable": "false", "yarn.scheduler.fair.preemption": "false"}
    return replace(case, name=f"{case.name} unpreempted", settings=case.settings | off)


def scaling() -> list[tuple[str, Case, Case]]:
    def with_tree(tree: tuple[int, int, int]) -> Case:
        return Case(f"{tree[0] * tree[1] * tree[2]} queues", day(tree=tree), tree=tree)

    few, many = backlog(100), backlog(10_000)
    return [
        ("30 to 3,000 queues", with_tree((5, 3, 2)), with_tree((20, 15, 10))),
        ("100 to 10,000 waiting applications", few, many),
        ("the same, without preemption", unpreempted(few), unpreempted(many)),
        ("one day to ten, on 300 nodes", Case("1 day", day(300), nodes=300), Case("10 days", day(300, 10), nodes=300)),
    ]


def awkward() -> list[Case]:
    capacity, fair, both = ("capacity",), ("fair",), ("capacity", "fair")
    half, third = day(load=0.5), day(load=0.33)
    labelled: dict[str, object] = {
        f"{CAPACITY}.{path}.accessible-node-labels.big.capacity": "1w" for path in queue_paths(TREE)
    }
    extra_nodes = '[[nodes]]\ncount = 200\nracks = 5\nmemory = "128g"\nvcores = 32\n'
    million = f'jobs = 1\nduration = "1s"\nqueues = "{leaves()[0]}"\n[[kind]]\nname = "big"\n[[kind.stage]]\n'
    million += 'tasks = 1_000_000\nduration = { median = "10m", sigma = 0.6 }\nmemory = "4g"\n'
    million += "replicas = 3\nlocal_fraction = 0.5\n"
    return [
        Case("Blocked by user limits", half, settings={f"{CAPACITY}.user-limit-factor": 0.3}, schedulers=capacity),
        Case(
            "Blocked by AM limits",
            day(load=0.7),
            settings={f"{CAPACITY}.maximum-am-resource-percent": 0.00001, "fair.queueMaxAMShareDefault": 0.005},
            schedulers=both,
        ),
        # FIFO ignores strictness, so its run is nearly all containers that are granted and released at once.
        Case("Strict locality", re.sub(r"local_fraction = .*", "strict_locality = true", third), schedulers=both),
        Case(
            "Many reservations",
            day(load=0.45).replace('["2g", "4g", "6g"]', '["2g", "4g", "48g"]'),
            settings={"yarn.scheduler.maximum-allocation-mb": 65536, "yarn.scheduler.fair.reservable-nodes": 0.5},
            schedulers=both,
        ),
        Case(
            "Node labels",
            day().replace('name = "spark"', 'name = "spark"\nlabel = "big"'),
            nodes=800,
            settings={"yarn.node-labels.enabled": "true"} | labelled,
            more_toml=f'{extra_nodes}label = "big"\n[labels.big]\nexclusive = false\n',
            schedulers=capacity,
        ),
        Case(
            "DRF with GPUs",
            day().replace("vcores = 2, max", 'vcores = 2, resources = { "yarn.io/gpu" = 1 }, max'),
            nodes=800,
            settings={
                "yarn.resource-types": "yarn.io/gpu",
                f"{CAPACITY}.resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
                "fair.defaultQueueSchedulingPolicy": "drf",
            },
            more_toml=f'{extra_nodes}resources = {{ "yarn.io/gpu" = 8 }}\n',
            schedulers=both,
        ),
        Case(
            "Locality thresholds",
            day(),
            settings={f"yarn.scheduler.fair.locality.threshold.{level}": 0.5 for level in ("node", "rack")},
            schedulers=fair,
        ),
        Case(
            "Asynchronous or continuous scheduling",
            day(),
            settings={
                f"{CAPACITY}.schedule-asynchronously.enable": "true",
                "yarn.scheduler.fair.continuous-scheduling-enabled": "true",
            },
            schedulers=both,
        ),
        Case(
            "Preemption storm",
            day(),
            settings={
                f"{PREEMPTION}.max_wait_before_kill": 1000,
                f"{PREEMPTION}.natural_termination_factor": 1,
                f"{PREEMPTION}.max_ignored_over_capacity": 0,
                "yarn.scheduler.fair.waitTimeBeforeKill": 1000,
                "fair.defaultFairSharePreemptionTimeout": 1,
                "fair.defaultFairSharePreemptionThreshold": 1,
            },
            schedulers=both,
        ),
        Case("One application with a million tasks", million, settings={f"{CAPACITY}.user-limit-factor": -1}),
    ]


BASELINE = Case("1000 nodes", day())
# The same load in three queues, without preemption, as most clusters of that size have.
PLAIN = unpreempted(Case("1000 nodes in 3 queues", day(tree=(3, 1, 1)), tree=(3, 1, 1)))
