"""Random workloads, in yarnsim's own format."""

from ..case import Json
from .dice import USERS, Cluster, Dice, Queues

# The work arrives within about this long, and is meant to keep the cluster more than full.
SPAN_S = 150
# What only the plain ApplicationMaster leaves to a stage.
STAGE_KEYS = {"after", "priority", "strict_locality"}


class Jobs:
    def __init__(self, dice: Dice, cluster: Cluster, queues: Queues, hosts: list[str]) -> None:
        self.dice, self.cluster, self.queues, self.hosts = dice, cluster, queues, hosts
        self.users = dice.sample(USERS, dice.choice([1, 2, 3, 5, 5]))
        self.locality = dice.choice([0, 0.3, 0.8])

    def make(self, containers: int) -> list[Json]:
        """Jobs with about this many tasks in all, in order of submission."""
        dice = self.dice
        counts = dice.split(containers, dice.randint(8, 50))
        task_s = self.cluster.memory_mb / 2200 * SPAN_S / containers * dice.choice([0.5, 1, 1.5])
        step_ms = dice.choice([1, 1, 5000])  # A coarse step makes jobs arrive together.
        times = sorted(dice.randrange(0, SPAN_S * 1000, step_ms) for _ in counts)
        return [self._job(f"job{n}", times[n], count, task_s) for n, count in enumerate(counts)]

    def _job(self, name: str, submit_ms: int, tasks: int, task_s: float) -> Json:
        dice = self.dice
        queue = dice.choice(self.queues.targets if dice.chance(0.93) else ["default", "default", "nowhere", "root"])
        labels = self.queues.labels.get(queue, []) if dice.chance(0.97) else list(self.cluster.labels)
        master = dice.some(0.3, {"memory": [512, 1536, 2048, 3000], "vcores": [2], "exit": ["2s"]})
        master |= dice.some(0.2, {"startup": ["0s", "700ms"], "heartbeat": ["400ms", "3s"]})
        job: Json = {"id": name, "user": dice.choice(self.users), "queue": queue, "submit": f"{submit_ms}ms"}
        job |= {"master": master, **dice.some(0.4, {"priority": [0, 1, 2, 5, 20]})}
        job |= dice.some(0.1, {"name": ["nightly"]}) | (dice.some(0.3, {"label": labels}) if labels else {})
        framework = dice.choice(["stages"] * 6 + ["mapreduce"] * 3 + ["executors"] * 2 + ["service"] * (tasks < 30))
        counts = dice.split(tasks, min(tasks, dice.choice([1, 2] if framework == "mapreduce" else [1, 1, 2, 3])))
        job["stages"] = [self._stage(position, count, task_s, labels) for position, count in enumerate(counts)]
        if framework != "stages":
            job["stages"] = [{k: v for k, v in stage.items() if k not in STAGE_KEYS} for stage in job["stages"]]
        return job | {"framework": framework} | self._settings(framework)

    def _settings(self, framework: str) -> Json:
        dice = self.dice
        if framework == "mapreduce":
            return {"mapreduce": dice.some(0.5, {"slow_start": [0, 0.5, 1], "speculation": [False]})}
        if framework == "executors":
            pools: list[Json] = [
                {"count": dice.randint(2, 30)},
                {"max": 40, "idle": "2s", "backlog": "0s"},
                {"idle": "5s"},
            ]
            return {"executors": self._size() | dice.choice(pools)}
        return {}

    def _size(self) -> Json:
        dice = self.dice
        memory = dice.choice([100, 1024, 1024, 1024, 1500, 2048, 2048, 3072, 4096, 6144])
        size: Json = {"memory": 9000 if dice.chance(0.01) else memory, **dice.some(0.3, {"vcores": [2, 3, 4]})}
        if self.cluster.gpu and dice.chance(0.2):
            size["resources"] = {"yarn.io/gpu": dice.choice([1, 2])}
        return size

    def _stage(self, position: int, count: int, task_s: float, labels: list[str]) -> Json:
        dice = self.dice
        stage = self._size() | {"priority": dice.choice([20, 10, 5]) + position}
        stage |= dice.some(0.3, {"after": [[]]}) | dice.some(0.1, {"delay": ["4s"]})
        # A few long tasks hold on to their room, which is what brings out preemption and reservations.
        mean_ms = 1000 * (dice.uniform(20, 60) if count < 40 and dice.chance(0.5) else task_s * dice.uniform(0.3, 2))
        tasks: list[Json] = [{"duration": f"{round(mean_ms * dice.uniform(0.3, 1.7))}ms"} for _ in range(count)]
        if labels and dice.chance(0.3):
            stage["label"] = dice.choice(labels)
        elif dice.chance(self.locality):
            near = dice.sample(self.hosts, dice.randint(1, len(self.hosts))) + ["elsewhere"] * dice.chance(0.1)
            replicas, share = min(len(near), dice.randint(1, 3)), dice.choice([1, 1, 0.5])
            for task in tasks:
                task |= {"hosts": dice.sample(near, replicas)} if dice.chance(share) else {}
            stage |= dice.some(0.1 * (share == 1 and count < 60), {"strict_locality": [True]})
        return stage | {"tasks": tasks}
