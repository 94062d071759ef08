"""Random faults and changes in mid-run, of the kinds that Hadoop's driver can be told of."""

from ..case import Json
from .dice import Dice, Options
from .jobs import SPAN_S

CHANCES: Options = {
    "task_failure": [0.02, 0.1],
    "task_memory_kill": [0.02],
    "straggler": [0.03],
    "am_crash_every": ["3m", "10m"],
}


def _moment(dice: Dice) -> str:
    return f"{dice.randrange(5000, SPAN_S * 1200)}ms"


def late_nodes(dice: Dice, groups: list[Json]) -> list[Json]:
    like = dice.choice(groups)
    return [like | {"count": dice.randint(1, 3), "joins_at": _moment(dice)}] * dice.chance(0.25)


def faults(dice: Dice, jobs: list[Json], hosts: list[str], move_targets: list[str]) -> Json:
    def outage(name: str) -> Json:
        # A node that falls silent is noticed only after ten minutes, unless it is back before then.
        kind = dice.choice(["unhealthy", "unhealthy", "crash"])
        return {"at": _moment(dice), "names": [name], "kind": kind, "for": f"{dice.randint(2, 90)}s"}

    def fate(job: Json) -> Json:
        kind = dice.choice(["kill", "am-crash", *["move", "move"] * bool(move_targets)])
        at = int(job["submit"].removesuffix("ms")) + dice.randrange(1, 40_000)
        target = {"queue": dice.choice([*move_targets, "nowhere"])} if kind == "move" else {}
        return {"at": f"{at}ms", "id": job["id"], "kind": kind, **target}

    lists: Options = {
        "node": [[outage(host) for host in dice.sample(hosts, dice.randint(1, min(len(hosts) - 1, 5)))]],
        "job": [[fate(job) for job in dice.sample(jobs, dice.randint(1, 6))]],
        "reconfigure": [[{"at": _moment(dice), "conf": "refreshed"}]],
    }
    return dice.some(0.2, CHANCES) | dice.some(0.4, lists) | dice.some(0.05, {"rack": [[outage("/rack0")]]})
