"""Random configurations of the Capacity scheduler. Hadoop accepts every one."""

import json

from ..confs import DOMINANT, Settings, capacity, children, preemption, under
from .dice import BOTH, USERS, Cluster, Dice, Options, Queues, leaves

SCHEDULER: Options = {
    "maximum-applications": [12, 40, 200],
    "global-queue-max-application": [6, 30],
    "minimum-user-limit-percent": [20, 50],
    "max-parallel-apps": [4, 10],
    "user.max-parallel-apps": [2, 5],
    "user.ann.max-parallel-apps": [1, 3],
    "rack-locality-additional-delay": [0, 3, 15],
    "rack-locality-full-reset": [False],
    "per-node-heartbeat.multiple-assignments-enabled": [False],
    "per-node-heartbeat.maximum-container-assignments": [-1, 2, 5],
    "reservations-continue-look-all-nodes": [False],
}
LEAF: Options = {
    "minimum-user-limit-percent": [10, 25, 34, 50],
    "maximum-am-resource-percent": [0.05, 0.2, 0.5, 1],
    "ordering-policy": ["fair", "fair", "fifo"],
    "ordering-policy.fair.enable-size-based-weight": [True],
    "default-application-priority": [1, 4],
}
ANY_QUEUE: Options = {
    "max-parallel-apps": [1, 2, 4],
    "disable_preemption": BOTH,
    "intra-queue-preemption.disable_preemption": BOTH,
    "user-settings.bob.weight": [0.3, 0.5],
}
MONITOR: Options = {
    "monitoring_interval": [1000, 2000, 5000],
    "total_preemption_per_round": [0.03, 0.3, 1],
    "max_ignored_over_capacity": [0, 0.3],
    "natural_termination_factor": [0.05, 0.6, 1],
    "conservative-drf": [True],
    "select_based_on_reserved_containers": [True],
    "additional_res_balance_based_on_reserved_containers": [True],
    "preemption-to-balance-queue-after-satisfied.enabled": [True],
    "preemption-to-balance-queue-after-satisfied.max-wait-before-kill": [0, 4000],
    "intra-queue-preemption.conservative-drf": [False],
    "intra-queue-preemption.minimum-threshold": [0, 0.9],
    "intra-queue-preemption.max-allowable-limit": [0.5, 1],
    "intra-queue-preemption.preemption-order-policy": ["priority_first"],
}
BY_QUEUE_PRIORITY = "ordering-policy.priority-utilization.underutilized-preemption."
ACL_KEYS = ["acl_submit_applications", "acl_administer_queue"]
PRIORITY_ACL = "[user=ann,bob max_priority=4 default_priority=2][group=ops max_priority=2]"
GROUP_MAPPINGS = ["u:%user:%primary_group", "u:%user:%secondary_group", "u:ann:%user"]
JSON_POLICIES = ["user", "primaryGroup", "secondaryGroup", "primaryGroupUser", "specified", "defaultQueue", "reject"]


class _Tree:
    """What a refresh leaves alone: the queues, their kinds of capacity and their labels."""

    def __init__(self, dice: Dice, cluster: Cluster) -> None:
        self.dice, self.cluster = dice, cluster
        self.paths = dice.tree()
        self.mode = dice.choice(["relative"] * 5 + ["absolute", "mixed"])
        self.by_weight = {path: dice.chance(0.3) for path in ["", *self.paths]}
        self.access = {"": list(cluster.labels)}
        for path in self.paths:
            parent = path.rpartition(".")[0]
            is_first = path == children(self.paths, parent)[0]
            self.access[path] = [label for label in self.access[parent] if is_first or dice.chance(0.6)]
        last = leaves(self.paths)[-1]
        self.creates = {last: dice.choice([1, 2])} if self.mode == "relative" and dice.chance(0.3) else {}
        self.leaves = [path for path in leaves(self.paths) if path not in self.creates]

    def queues(self) -> dict[str, dict[str, object]]:
        queues = {path: self._own(path) for path in ["", *self.paths]}
        for label in ["", *self.cluster.labels]:
            self._share(queues, "", label, self.cluster.memory_mb * self.dice.uniform(0.6, 1.3))
        return queues

    def _own(self, path: str) -> dict[str, object]:
        dice = self.dice
        own = dice.some(0.08, ANY_QUEUE) | dice.some(0.5 if path else 0, {"priority": [1, 2]})
        own |= dice.some(0.15 if path else 0.5, {key: [dice.acl()] for key in ACL_KEYS})
        if self.cluster.labels and path:
            own["accessible-node-labels"] = ",".join(self.access[path]) or " "
        if path in self.creates:
            return own | self._template(self.creates[path])
        if path not in self.leaves:
            return own | dice.some(0.3, {"ordering-policy": ["priority-utilization"]})
        own |= self._leaf() | dice.some(0.05, {"maximum-applications": [2, 5], "maximum-allocation-mb": [4096]})
        own |= dice.some(0.03, {"state": ["STOPPED"], "acl_application_max_priority": [PRIORITY_ACL]})
        if "minimum-user-limit-percent" in own:
            own |= dice.some(0.3, {"user-settings.ann.weight": [1.5, 2]})
        if self.access[path]:
            own |= dice.some(0.25, {"default-node-label-expression": self.access[path]})
        return own

    def _leaf(self) -> dict[str, object]:
        return self.dice.some(0.3, LEAF) | self.dice.some(0.85, {"user-limit-factor": [-1, -1, 0.7, 1.5, 3, 10, 100]})

    def _template(self, version: int) -> dict[str, object]:
        dice, leaf = self.dice, self._leaf() | self.dice.some(0.3, {"maximum-capacity": [60, 85]})
        if version == 1:
            template = under("leaf-queue-template.", {"capacity": dice.choice([15, 30, 50]), **leaf})
            return {"auto-create-child-queue.enabled": True, **template}
        template = under(dice.choice(["template.", "leaf-template."]), dice.some(0.5, {"capacity": ["2w", "0.5w"]}))
        settings = {"enabled": True, **dice.some(0.2, {"max-queues": [3]}), **template, **under("leaf-template.", leaf)}
        return dict(under("auto-queue-creation-v2.", settings))

    def _share(self, queues: dict[str, dict[str, object]], parent: str, label: str, memory_mb: float) -> None:
        """Shares a parent's part of one partition among the children that may use it."""
        dice, prefix = self.dice, f"accessible-node-labels.{label}." if label else ""
        members = [path for path in children(self.paths, parent) if not label or label in self.access[path]]
        if not members:
            return
        if label and not parent and self.mode != "absolute":
            queues[""][prefix + "capacity"] = 100
        percents = [part * 2.5 for part in dice.split(40, len(members))]
        if len(members) > 2 and members[1] in self.leaves and self.mode == "relative" and dice.chance(0.15):
            percents[0], percents[1] = percents[0] + percents[1], 0
            queues[members[1]]["maximum-applications"] = 50
        for path, percent in zip(members, percents, strict=True):
            own_mb = memory_mb * percent / 100
            queues[path] |= under(prefix, self._bounds(path, parent, percent, own_mb))
            self._share(queues, path, label, own_mb)

    def _bounds(self, path: str, parent: str, percent: float, memory_mb: float) -> Settings:
        dice, weight = self.dice, f"{percent / 10:g}w"

        def absolute(mb: float) -> str:
            vcores = int(mb * self.cluster.vcores / self.cluster.memory_mb)
            return f"[memory={max(int(mb), 1)},vcores={vcores}]"

        if self.mode == "absolute":
            capped = path in self.leaves and dice.chance(0.4)
            return {"capacity": absolute(memory_mb)} | ({"maximum-capacity": absolute(2 * memory_mb)} if capped else {})
        kinds = [weight if self.by_weight[parent] else f"{percent:g}"]
        if self.mode == "mixed" and not self.cluster.gpu:
            kinds += [absolute(memory_mb), f"[memory={percent:g}%,vcores={weight}]"]
        most = [limit for limit in (35, 50, 70, 85.5) if limit >= percent] or [100]
        return {"capacity": dice.choice(kinds), **dice.some(0.3, {"maximum-capacity": most})}


def _mappings(dice: Dice, tree: _Tree) -> Settings:
    fixed = [f"root.{path}" for path in tree.leaves]
    created = [f"root.{path}" for path in tree.creates]
    override = dice.some(0.3, {"queue-mappings-override.enable": [True]})
    if not fixed or dice.chance(0.6):
        rules = [f"u:{user}:{parent}.%user" for parent in created for user in dice.sample(USERS, 4)]
        if fixed and dice.chance(0.4):
            rules += dice.sample([f"g:ml:{fixed[0]}", f"u:bob:{fixed[-1]}", *GROUP_MAPPINGS], 2)
        return {"queue-mappings": ",".join(rules), **override} if rules else {}

    def rule(policy: str, **more: object) -> Settings:
        kind, matches = dice.choice([("user", "*"), ("user", "cy"), ("group", "eng"), ("application", "nightly")])
        fallback = dice.some(0.4, {"fallbackResult": ["skip", "placeDefault", "reject"]})
        return {"type": kind, "matches": "dee" if policy == "reject" else matches, "policy": policy, **fallback, **more}

    json_rules = [rule("user", parentQueue=parent) for parent in created]
    json_rules += [rule(policy) for policy in dice.sample(JSON_POLICIES, 2)]
    json_rules.append(rule("custom", customPlacement=dice.choice(fixed)))
    return {"mapping-rule-format": "json", "mapping-rule-json": json.dumps({"rules": json_rules}), **override}


def _monitor(dice: Dice) -> Settings:
    usual: Options = {"max_wait_before_kill": [0, 2000, 3000, 6000], "intra-queue-preemption.enabled": BOTH}
    return preemption(dice.some(0.3, MONITOR) | dice.some(0.9, usual) | dice.some(0.02, {"observe_only": [True]}))


def configure(dice: Dice, cluster: Cluster) -> Queues:
    tree = _Tree(dice, cluster)
    site = {**cluster.site, **dice.some(0.6, {"yarn.cluster.max-application-priority": [3, 10]})}
    settings = dice.some(0.12, SCHEDULER) | dict(_mappings(dice, tree))
    settings |= dice.some(0.8, {"maximum-am-resource-percent": [0.2, 0.3, 0.5], "user-limit-factor": [2, 5]})
    settings |= dice.some(0.6, {"node-locality-delay": [-1, 0, 2, 6]})
    settings |= dice.some(0.7, {"per-node-heartbeat.maximum-offswitch-assignments": [2, 5, 50]})
    if cluster.gpu or dice.chance(0.4):
        settings |= DOMINANT
    if tree.mode == "mixed":
        settings["legacy-queue-mode.enabled"] = False
    if dice.chance(0.55):
        site |= _monitor(dice)
        settings |= dice.some(0.2, {"lazy-preemption-enabled": [True], BY_QUEUE_PRIORITY + "enabled": [True]})
        timing: Options = {"reserved-container-delay-ms": [0, 2500], "allow-move-reservation": BOTH}
        settings |= under(BY_QUEUE_PRIORITY, dice.some(0.9 * (BY_QUEUE_PRIORITY + "enabled" in settings), timing))

    labels = {f"root.{path}": tree.access[path] for path in tree.leaves}
    labels |= {path.rpartition(".")[2]: tree.access[path] for path in tree.leaves if dice.chance(0.3)}
    for path, version in tree.creates.items():
        created = ["default", "default"] if version == 1 else [f"root.{path}.{name}" for name in ("one", "team.two")]
        labels |= {name: [] for name in created}
    conf, refreshed = (capacity(tree.queues(), settings, site, cluster.gpu) for _ in range(2))
    return Queues(conf, refreshed, list(labels), labels)
