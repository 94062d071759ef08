"""What a hand-written case is made of."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..case import Json
from ..confs import NONE, Files, Settings, groups

type Resource = dict[str, int]
type Seconds = tuple[float, float]


def res(memory: int, vcores: int = 1, gpu: int = 0) -> Resource:
    return {"memory-mb": memory, "vcores": vcores, **({"yarn.io/gpu": gpu} if gpu else {})}


NODE = res(8192, 8)
SMALL_AM = res(1024)
ROOMY: Settings = {"maximum-am-resource-percent": 0.5}
GROUPS = groups(ann="eng,ml", bob="eng", cy="ops,ml", dee="sales,ops", eve="guests")
USERS = ["ann", "bob", "cy", "dee"]


@dataclass
class Stage:
    """Tasks of one size and priority."""

    count: int
    resource: Resource
    seconds: Seconds = (5, 10)
    priority: int = 20
    hosts: int | list[str] = 0  # how many random hosts each task prefers, or a list of hosts
    relax: bool = True
    label: str | None = None
    request: int | None = None  # allocation request id
    after: float = 0  # share of the previous stage that must be done first
    release: bool = False  # the AM gives the container back instead of letting it exit
    fails: float = 0  # chance that a run exits with status 1


@dataclass
class Job:
    at: float
    stages: list[Stage]
    submit: Json  # fields of the submit call
    blacklist: Sequence[str] = ()  # nodes shunned for the AM's first 15 allocate calls


@dataclass
class Case:
    name: str  # also seeds the traffic
    about: str
    conf: Files
    nodes: list[Json]
    jobs: list[Job]
    shows: str = ""  # facts that the answers must contain
    hinges: str = ""  # settings; deleting any one of them must change a decision
    events: Sequence[tuple[float, str, Json]] = ()  # seconds, op, fields
    labels: dict[str, bool] = field(default_factory=dict)  # name -> exclusive
    more_confs: dict[str, Files] = field(default_factory=dict)  # by folder
    until: float = 150

    def ticks(self) -> Iterator[tuple[str, int]]:
        """The background tasks that the configuration has, with their periods in milliseconds."""
        site = self.conf["yarn-site.xml"]
        if "FairScheduler" in site:
            yield "fair_update", 500
        if "fair.preemption</name><value>true" in site:
            yield "fair_preempt", 500
        if "monitor.enable</name><value>true" in site:
            yield "capacity_preempt", 3000


def nodes(count: int, resource: Resource, racks: int = 1, first: int = 1, **extra: str) -> list[Json]:
    return [
        {"node": f"n{i}", "rack": f"/r{(i - 1) % racks + 1}", "resource": resource, **extra}
        for i in range(first, first + count)
    ]


def job(
    at: float,
    queue: str | None,
    user: str,
    *stages: Stage,
    am: Resource = SMALL_AM,
    blacklist: Sequence[str] = (),
    **submit: Any,
) -> Job:
    named = {"queue": queue} if queue else {}
    given = {field: value for field, value in submit.items() if value is not None}
    return Job(at, list(stages), {"user": user, **named, "resource": am, **given}, blacklist)


def tasks(count: int, memory: int = 1024, vcores: int = 1, seconds: Seconds = (5, 10), **more: Any) -> Stage:
    return Stage(count, res(memory, vcores), seconds, **more)


def mapreduce(
    maps: int, reduces: int = 0, memory: int = 1024, seconds: Seconds = (4, 10), hosts: int = 2, fails: float = 0
) -> list[Stage]:
    stages = [Stage(maps, res(memory), seconds, 20, hosts, fails=fails)]
    return stages + [Stage(reduces, res(2 * memory), seconds, 10, after=0.8)] * bool(reduces)


def elastic(share: object, more: Settings = NONE) -> Settings:
    """A Capacity leaf queue in which one user may grow past the queue's guarantee."""
    return {"capacity": share, "user-limit-factor": 10, **more}


def mix(
    seed: int, count: int, queues: Sequence[str | None], span: float, priorities: int = 0, seconds: Seconds = (4, 10)
) -> list[Job]:
    """A seeded blend of MapReduce-like and Spark-like jobs."""
    r = random.Random(seed)
    jobs = []
    for _ in range(count):
        if r.random() < 0.6:
            stages = mapreduce(r.randint(4, 16), r.randint(0, 3), r.choice([1024, 1536, 2048]), seconds, fails=0.05)
        else:
            executors, size = r.randint(2, 6), res(r.choice([2048, 3072, 4096]), r.randint(1, 3))
            stages = [Stage(executors, size, (3 * seconds[0], 3 * seconds[1]), priority=1, release=True)]
        more: Json = {"priority": r.randint(0, priorities)} if priorities else {}
        at, queue, user = round(r.uniform(0, span), 3), r.choice(queues), r.choice(USERS)
        jobs.append(job(at, queue, user, *stages, am=res(r.choice([1024, 1536])), **more))
    return jobs


BIG_AND_SMALL = [
    job(0, "a", "ann", tasks(70, seconds=(4, 14))),
    job(8, "b", "bob", tasks(6, 6144)),
    job(14, "a", "cy", tasks(5, 4096)),
    job(16, "b", "dee", tasks(12, 3072)),
]
