"""Random configurations of the Fair scheduler. Hadoop accepts every one."""

from ..confs import Files, Settings, fair, placement
from .dice import BOTH, Cluster, Dice, Options, Queues, leaves

SCHEDULER: Options = {
    "dynamic.max.assign": [False],
    "max.assign": [2, 4],
    "sizebasedweight": [True],
    "reservable-nodes": [0.2, 0.5, 1],
    "update-interval-ms": [300, 1000, 2000],
    "user-as-default-queue": [False],
    "allow-undeclared-pools": [False],
}
PREEMPTION: Options = {
    "preemption.cluster-utilization-threshold": [0, 0.5],
    "waitTimeBeforeKill": [0, 1000, 3000],
    "waitTimeBeforeNextStarvationCheck": [500, 3000],
}
SITE: Options = {
    "yarn.scheduler.increment-allocation-mb": [128, 512],
    "yarn.scheduler.increment-allocation-vcores": [2],
    "yarn.scheduler.reservation-threshold.increment-multiple": [0, 1, 3.5],
    "yarn.scheduler.fair.am.preemption": [False],
}
DEFAULTS: Options = {
    "queueMaxAppsDefault": [6, 15],
    "userMaxAppsDefault": [2, 5],
    "queueMaxAMShareDefault": [-1, 0.2, 0.8],
    "queueMaxResourcesDefault": ["80%"],
    "defaultFairSharePreemptionThreshold": [0.3, 0.8, 1],
}
ANY_QUEUE: Options = {
    "maxRunningApps": [1, 2, 4],
    "minSharePreemptionTimeout": [0, 2, 6],
    "fairSharePreemptionTimeout": [1, 5],
    "fairSharePreemptionThreshold": [0.2, 0.9],
    "allowPreemptionFrom": [False],
}
PASSING_RULES = [
    '<rule name="user" create="false"/>',
    '<rule name="primaryGroup" create="false"/>',
    '<rule name="secondaryGroupExistingQueue" create="false"/>',
    '<rule name="nestedUserQueue"><rule name="primaryGroup" create="false"/></rule>',
    '<rule name="nestedUserQueue"><rule name="secondaryGroupExistingQueue" create="false"/></rule>',
]
LAST_RULES = ['<rule name="default"/>', '<rule name="reject"/>', '<rule name="user"/>', '<rule name="primaryGroup"/>']


def _resources(dice: Dice, cluster: Cluster, share: float, percent_allowed: bool) -> str:
    memory, vcores = max(int(cluster.memory_mb * share), 8192), max(int(cluster.vcores * share * dice.uniform(1, 2)), 6)
    spellings = [f"memory-mb={memory}, vcores={vcores}" + ", yarn.io/gpu=6" * cluster.gpu]
    spellings += [f"{memory} mb, {vcores} vcores"] * (not cluster.gpu)
    spellings += [f"{share:.0%}", f"memory-mb={share:.0%}, vcores=90%"] * percent_allowed
    return dice.choice(spellings)


def _queue(dice: Dice, cluster: Cluster, is_leaf: bool) -> dict[str, object]:
    own = dice.some(0.12, ANY_QUEUE) | dice.some(0.6, {"weight": [0.5, 1, 2, 3, 7.3]})
    own |= dice.some(0.03, {"weight": [0], "maxContainerAllocation": ["memory-mb=4096, vcores=4"]})
    own |= dice.some(0.15, {"aclSubmitApps": [dice.acl()], "aclAdministerApps": [dice.acl()]})
    own |= dice.some(0.3, {"minResources": [_resources(dice, cluster, dice.uniform(0.05, 0.5), False)]})
    own |= dice.some(0.3, {"maxResources": [_resources(dice, cluster, dice.uniform(0.3, 0.9), True)]})
    if is_leaf:
        return own | dice.some(0.25, {"maxAMShare": [-1, 0.1, 0.3, 1], "schedulingPolicy": ["fifo", "fair"]})
    return own | dice.some(0.3, {"maxChildResources": [_resources(dice, cluster, 0.4, True)]})


def _rules(dice: Dice) -> list[str]:
    specified = f'<rule name="specified" create="{str(dice.choice(BOTH)).lower()}"/>'
    return placement(specified, *dice.sample(PASSING_RULES, dice.randint(0, 2)), dice.choice(LAST_RULES))


def configure(dice: Dice, cluster: Cluster) -> Queues:
    paths, policy = dice.tree(), "drf" if cluster.gpu or dice.chance(0.4) else "fair"
    settings = dice.some(0.2, SCHEDULER) | dice.some(0.75, {"assignmultiple": [True]})
    if dice.chance(0.35):
        settings |= {f"locality.threshold.{level}": dice.choice([0, 0.2, 0.5, 1]) for level in ("node", "rack")}
    if dice.chance(0.55):
        settings |= {"preemption": True, **dice.some(0.7, PREEMPTION)}
    site = {**cluster.site, **dice.some(0.15, SITE)}
    open_parents = ["pool"] * dice.chance(0.3)

    def files(tree: list[str]) -> Files:
        queues: dict[str, Settings] = {path: _queue(dice, cluster, path in leaves(tree)) for path in tree}
        queues |= {path: _queue(dice, cluster, False) | {"type": "parent"} for path in open_parents}
        queues[""] = dice.some(0.5, {"aclSubmitApps": [dice.acl()], "aclAdministerApps": [" "]})
        timeouts = {"defaultFairSharePreemptionTimeout": [0, 2, 5], "defaultMinSharePreemptionTimeout": [1, 4]}
        top = {"defaultQueueSchedulingPolicy": policy, **dice.some(0.15, DEFAULTS), **dice.some(0.7, timeouts)}
        raw = ['<user name="cy"><maxRunningApps>1</maxRunningApps></user>'] * dice.chance(0.15)
        return fair(queues, settings, site, top, raw + (_rules(dice) if dice.chance(0.35) else []), cluster.gpu)

    targets = [dice.choice([path, f"root.{path}"]) for path in leaves(paths)]
    targets += [f"{parent}.{name}" for parent in open_parents for name in ("one", "two")]
    changed = [path for path in paths if path != paths[-1] or dice.chance(0.7)] + ["added"] * dice.chance(0.3)
    return Queues(files(paths), files(changed), targets + ["added"] * dice.chance(0.2))
