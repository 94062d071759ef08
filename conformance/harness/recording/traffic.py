"""Seeded NodeManagers and ApplicationMasters that turn a case into calls.

They only make plausible traffic. A recorded case is replayed from its calls and needs nothing in this file.
"""

import heapq
import itertools
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..case import Json
from .parts import Case, Job, Stage

HEARTBEAT_MS = 1000

type Run = tuple[int | None, int]  # a time in milliseconds, or None for "until stopped"; then the exit status
type AskKey = tuple[int, int | None, str]  # priority, allocation request id, location


@dataclass(eq=False)
class Task:
    stage: Stage
    hosts: list[str]
    done: bool = False


@dataclass
class Node:
    rack: str
    starting: dict[str, Run] = field(default_factory=dict)  # how long each is to run
    running: dict[str, Run] = field(default_factory=dict)  # when each ends


class Master:
    """One application attempt. Keeps its ask table the way Hadoop's AM client library does."""

    def __init__(self, world: World, app: int, container: str) -> None:
        self.world, self.app, self.container = world, app, container
        self.job, self.tasks = world.apps[app]
        self.table: Counter[AskKey] = Counter()
        self.changed: dict[AskKey, Json] = {}
        self.waiting: list[Task] = []
        self.running: dict[str, tuple[Task, int | None]] = {}
        self.release: list[str] = []
        self.stages_open = self.beats = 0

    def alive(self) -> bool:
        return self.container not in self.world.ended

    def count(self, task: Task, step: int) -> None:
        """Adds a task to, or takes it from, its node, rack and any asks."""
        s = task.stage
        racks = sorted({self.world.racks[h] for h in task.hosts})
        for location in task.hosts + racks + ["*"]:
            key = (s.priority, s.request, location)
            self.table[key] += step
            ask: Json = {"priority": s.priority, "location": location, "resource": s.resource, "count": self.table[key]}
            if s.request is not None:
                ask["request"] = s.request
            if not s.relax and location not in task.hosts:
                ask["relax"] = False
            if s.label is not None and location == "*":
                ask["label"] = s.label
            self.changed[key] = ask
        (self.waiting.append if step > 0 else self.waiting.remove)(task)

    def open_stages(self) -> None:
        while self.stages_open < len(self.tasks):
            before = self.tasks[self.stages_open - 1] if self.stages_open else []
            if sum(t.done for t in before) < self.job.stages[self.stages_open].after * len(before):
                return
            for task in self.tasks[self.stages_open]:
                if not task.done:
                    self.count(task, +1)
            self.stages_open += 1

    def use(self, container: Json) -> None:
        w, host = self.world, container["node"]
        fit = [
            t
            for t in self.waiting
            if (t.stage.priority, t.stage.request) == (container["priority"], container.get("request"))
        ]
        if not fit:
            self.release.append(container["id"])
            return
        task = min(fit, key=lambda t: (host not in t.hosts, all(w.racks[h] != w.racks[host] for h in t.hosts)))
        self.count(task, -1)
        millis = round(1000 * w.random.uniform(*task.stage.seconds))
        self.running[container["id"]] = (task, w.now + millis if task.stage.release else None)
        status = int(w.random.random() < task.stage.fails)
        w.start(container, None if task.stage.release else millis, status)

    def register(self) -> None:
        if self.alive():
            self.world.call("register", app=self.app)
            self.beat()

    def beat(self) -> None:
        w = self.world
        if not self.alive():
            return
        for id, (task, until) in list(self.running.items()):
            if until is not None and until <= w.now and id not in w.ended:
                task.done = True
                self.release.append(id)
                del self.running[id]
        if not self.release and all(t.done for stage in self.tasks for t in stage):
            w.call("finish", app=self.app)
            w.stop(self.container, 0, 0)
            return
        self.open_stages()
        self.beats += 1
        shun = {1: "blacklist", 16: "unblacklist"}.get(self.beats)
        answer = w.call(
            "allocate",
            app=self.app,
            asks=list(self.changed.values()),
            release=self.release,
            **({shun: list(self.job.blacklist)} if shun else {}),
        )
        self.changed, self.release = {}, []
        if "rejected" in answer:
            w.call("kill", app=self.app)
            return
        for id in answer.get("granted", ()):
            self.use(w.containers[id])
        for status in answer.get("completed", ()):
            if status["id"] not in self.running:
                continue
            task, _ = self.running.pop(status["id"])
            if status["exit"] == 0:
                task.done = True
            else:
                self.count(task, +1)  # failed, preempted or lost: try again
        w.after(HEARTBEAT_MS, self.beat)


class World:
    """Runs a case against `ask`, a function from a call to its answer."""

    def __init__(self, case: Case, ask: Callable[[Json], Json]) -> None:
        self.case, self.ask = case, ask
        self.random = random.Random(case.name)
        self.now, self.order = 0, itertools.count()
        self.agenda: list[tuple[int, int, Callable[..., None], tuple[Any, ...]]] = []
        self.nodes: dict[str, Node] = {}
        self.racks: dict[str, str] = {}
        self.apps: dict[int, tuple[Job, list[list[Task]]]] = {}
        self.containers: dict[str, Json] = {}
        self.attempts: set[tuple[int, int]] = set()
        self.masters: dict[str, Master] = {}
        self.ended: set[str] = set()
        self.live: set[int] = set()
        self.to_come = len(case.jobs) + len(case.events)

    def after(self, millis: float, action: Callable[..., None], *args: Any) -> None:
        heapq.heappush(self.agenda, (self.now + round(millis), next(self.order), action, args))

    def run(self) -> None:
        for label, exclusive in self.case.labels.items():
            self.call("add_label", label=label, exclusive=exclusive)
        for node in self.case.nodes:
            self.add_node(node)
        for app, spec in enumerate(sorted(self.case.jobs, key=lambda j: j.at), 1):
            self.after(1000 * spec.at, self.submit, app, spec)
        for at, op, fields in self.case.events:
            self.after(1000 * at, self.event, op, fields)
        for task, period in self.case.ticks():
            self.after(period, self.tick, task, period)
        while (self.live or self.to_come) and self.agenda[0][0] <= 1000 * self.case.until:
            self.now, _, action, args = heapq.heappop(self.agenda)
            action(*args)

    def call(self, op: str, **fields: Any) -> Json:
        answer = self.ask({"t": self.now, "op": op, **{k: v for k, v in fields.items() if v != []}})
        for container in answer.get("allocated", ()):
            id = container["id"]
            self.containers[id] = container
            app, attempt, _ = map(int, id.split("."))
            if (app, attempt) not in self.attempts:
                self.attempts.add((app, attempt))
                self.masters[id] = Master(self, app, id)
                self.start(container, None, 0)
        for status in answer.get("ended", ()):
            self.ended.add(status["id"])
            self.stop(status["id"], HEARTBEAT_MS + 1, 143)  # one heartbeat to hear, one to report
        for done in answer.get("done", ()):
            self.live.discard(done["app"])
        return answer

    def tick(self, task: str, period: int) -> None:
        self.call("tick", task=task)
        self.after(period, self.tick, task, period)

    def submit(self, app: int, spec: Job) -> None:
        self.to_come -= 1
        self.apps[app] = spec, [[Task(s, self.preferred(s)) for _ in range(s.count)] for s in spec.stages]
        if "accepted" in self.call("submit", app=app, **spec.submit):
            self.live.add(app)

    def preferred(self, stage: Stage) -> list[str]:
        return self.random.sample(list(self.nodes), stage.hosts) if isinstance(stage.hosts, int) else stage.hosts

    def event(self, op: str, fields: Json) -> None:
        self.to_come -= 1
        if op == "add_node":
            self.add_node(fields)
        elif "app" not in fields or fields["app"] in self.live:
            if op == "remove_node":
                del self.nodes[fields["node"]]
            self.call(op, **fields)

    def add_node(self, spec: Json) -> None:
        if "rejected" not in self.call("add_node", **spec):
            name = spec["node"]
            self.nodes[name], self.racks[name] = Node(spec["rack"]), spec["rack"]
            self.after(self.random.randrange(1, HEARTBEAT_MS), self.heartbeat, name, self.nodes[name])

    def start(self, container: Json, millis: int | None, status: int) -> None:
        if container["id"] not in self.ended:
            self.nodes[container["node"]].starting[container["id"]] = (millis, status)

    def stop(self, id: str, millis: int, status: int) -> None:
        node = self.nodes.get(self.containers[id]["node"])
        if node and not node.starting.pop(id, None) and id in node.running:
            node.running[id] = (self.now + millis, status)

    def heartbeat(self, name: str, node: Node) -> None:
        if self.nodes.get(name) is not node:
            return
        over = [id for id, (end, _) in node.running.items() if end is not None and end <= self.now]
        completed = [{"id": id, "exit": node.running.pop(id)[1]} for id in over]
        launched, node.starting = node.starting, {}
        for id, (millis, status) in launched.items():
            node.running[id] = (None if millis is None else self.now + millis, status)
            if id in self.masters:
                self.after(self.random.randrange(200, 1200), self.masters.pop(id).register)
        self.call("node_heartbeat", node=name, launched=list(launched), completed=completed)
        self.after(HEARTBEAT_MS, self.heartbeat, name, node)
