"""Cases for Capacity's queue tree: placement, kinds of capacity, labels, and changes in mid-run."""

import json

from ..confs import ACLS, LABELS, NONE, Settings, capacity, preemption, under
from .parts import (
    GROUPS,
    NODE,
    ROOMY,
    USERS,
    Case,
    elastic,
    job,
    mix,
    nodes,
    res,
    tasks,
)


def labelled(label: str, a: int, b: int, default: Settings = NONE) -> Settings:
    share = f"accessible-node-labels.{label}.capacity"
    return {
        "": {share: 100},
        "a": elastic(40, {"accessible-node-labels": label, share: a, **default}),
        "b": elastic(40, {"accessible-node-labels": label, share: b}),
        "c": elastic(20, {"accessible-node-labels": " "}),
    }


CASES = [
    Case(
        "capacity-queue-priority",
        "priority-utilization ordering of sibling queues",
        capacity(
            {
                "": {"ordering-policy": "priority-utilization"},
                "a": elastic(30, {"priority": 2}),
                "b": elastic(30, {"priority": 1}),
                "c": elastic(40),
            },
            ROOMY,
        ),
        nodes(4, NODE),
        [job(i, q, USERS[i], tasks(45)) for i, q in enumerate("cba")],
        "",
        "a.priority",
    ),
    Case(
        "capacity-mappings",
        "user and group queue mappings that override the submitted queue",
        capacity(
            {"default": 20, "eng": 20, "ops": 20, "ml": 20, "people": 20, "people.bob": 100},
            {
                **ROOMY,
                "queue-mappings": "u:bob:people.%user,u:ann:%secondary_group,g:sales:ops,u:%user:%primary_group",
                "queue-mappings-override.enable": True,
            },
            GROUPS,
        ),
        nodes(4, NODE),
        [job(i, [None, "eng"][i // 5], (USERS + ["eve"])[i % 5], tasks(3)) for i in range(10)],
        "accepted:root.people.bob accepted:root.ml accepted:root.ops",
        "queue-mappings< queue-mappings-override",
    ),
    Case(
        "capacity-json-mappings",
        "mapping rules in JSON, with skip, reject and default fallbacks",
        capacity(
            {"default": 25, "eng": 25, "eng.ann": 100, "reports": 25, "ops": 25},
            {
                **ROOMY,
                "mapping-rule-format": "json",
                "mapping-rule-json": json.dumps(
                    {
                        "rules": [
                            {"type": "user", "matches": "eve", "policy": "reject"},
                            {
                                "type": "application",
                                "matches": "reports",
                                "policy": "applicationName",
                                "fallbackResult": "skip",
                            },
                            {
                                "type": "group",
                                "matches": "eng",
                                "policy": "primaryGroupUser",
                                "fallbackResult": "placeDefault",
                            },
                            {"type": "user", "matches": "*", "policy": "secondaryGroup", "fallbackResult": "reject"},
                        ]
                    }
                ),
            },
            GROUPS,
        ),
        nodes(3, NODE),
        [job(i, None, u, tasks(3)) for i, u in enumerate(USERS + ["eve"])]
        + [job(6, None, "bob", tasks(3), name="reports")],
        "accepted:root.eng.ann accepted:root.reports accepted:root.default accepted:root.ops rejected:placement",
    ),
    Case(
        "capacity-acls",
        "submit and admin ACLs, inherited; stopped queues; a queue's maximum allocation",
        capacity(
            {
                "": {"acl_submit_applications": " ", "acl_administer_queue": " "},
                "eng": {"capacity": 40, "acl_submit_applications": " eng"},
                "eng.x": 50,
                "eng.y": {"capacity": 50, "acl_administer_queue": "cy"},
                "open": {"capacity": 40, "acl_submit_applications": "*", "maximum-allocation-mb": 2048},
                "old": {"capacity": 20, "acl_submit_applications": "*", "state": "STOPPED"},
            },
            ROOMY,
            {**ACLS, **GROUPS},
        ),
        nodes(3, NODE),
        [job(i * 0.5, ["x", "y", "open", "old"][i % 4], USERS[i // 4], tasks(2)) for i in range(16)]
        + [job(9, "open", "eve", tasks(1), am=res(4096))],
        "rejected:acl rejected:stopped rejected:resource",
    ),
    Case(
        "capacity-weights",
        "capacities given as weights",
        capacity(
            {"a": elastic("3w"), "b": "2w", "b.x": elastic("1w"), "b.y": elastic("4w"), "c": elastic("0.5w")}, ROOMY
        ),
        nodes(5, NODE),
        [job(i, q, USERS[i], tasks(45)) for i, q in enumerate(["c", "x", "y", "a"])],
        "FINISHED",
    ),
    Case(
        "capacity-absolute",
        "absolute minimum and maximum resources, scaled while the cluster is too small",
        capacity(
            {
                "a": elastic("[memory=20480,vcores=20]", {"maximum-capacity": "[memory=24576,vcores=24]"}),
                "b": "[memory=20480,vcores=20]",
                "b.x": elastic("[memory=14336,vcores=14]"),
                "b.y": elastic("[memory=6144,vcores=6]", {"maximum-capacity": "[memory=8192,vcores=8]"}),
            },
            ROOMY,
        ),
        nodes(4, NODE),
        [job(0, "a", "ann", tasks(120)), job(8, "x", "bob", tasks(30)), job(9, "y", "cy", tasks(40))],
        "",
        "a.maximum-capacity y.maximum-capacity",
        events=[(20 + 3 * i, "add_node", n) for i, n in enumerate(nodes(2, NODE, first=5))],
    ),
    Case(
        "capacity-auto-queues",
        "flexible auto-creation of leaves and parents, with templates and a limit",
        capacity(
            {
                "fixed": "2w",
                "users": {
                    "capacity": "3w",
                    **under(
                        "auto-queue-creation-v2.",
                        {
                            "enabled": True,
                            "max-queues": 4,
                            "leaf-template.capacity": "2w",
                            "leaf-template.maximum-capacity": 60,
                        },
                    ),
                },
            },
            {**ROOMY, "queue-mappings": "u:ann:root.users.%user,u:bob:root.users.%user"},
        ),
        nodes(4, NODE),
        [
            job(0, None, "ann", tasks(50)),
            job(8, None, "bob", tasks(25)),
            job(9, "fixed", "cy", tasks(20)),
            job(12, "root.users.team.one", "cy", tasks(15)),
            job(14, "root.users.dee", "dee", tasks(10)),
            job(15, "root.users.eve", "eve", tasks(5)),
            job(16, "root.fixed.no", "eve", tasks(5)),
        ],
        "accepted:root.users.ann accepted:root.users.team.one rejected:queue",
        "leaf-template.capacity max-queues",
    ),
    Case(
        "capacity-managed-parent",
        "percentage-based auto-created leaves under a managed parent",
        capacity(
            {
                "default": 30,
                "users": {
                    "capacity": 70,
                    "auto-create-child-queue.enabled": True,
                    **under("leaf-queue-template.", {"capacity": 30, "user-limit-factor": 2}),
                },
            },
            {**ROOMY, "queue-mappings": "u:%user:users.%user"},
        ),
        nodes(5, NODE),
        [job(2 * i, None, u, tasks(24)) for i, u in enumerate(USERS[:3] + ["ann"])],
        "accepted:root.users.cy",
        "leaf-queue-template.user-limit-factor",
    ),
    Case(
        "capacity-labels",
        "an exclusive partition; a queue's default label; a queue without access",
        capacity(labelled("ssd", 70, 30, {"default-node-label-expression": "ssd"}), ROOMY, LABELS),
        nodes(3, NODE) + nodes(3, NODE, first=4, label="ssd"),
        [
            job(0, "a", "ann", tasks(40)),
            job(1, "b", "bob", tasks(20, label="ssd"), tasks(20, priority=21)),
            job(2, "c", "cy", tasks(30)),
            job(3, "c", "cy", tasks(2), label="ssd"),
            job(9, "b", "dee", tasks(8), label="ssd"),
        ],
        "rejected:label",
        "default-node-label-expression",
        labels={"ssd": True},
    ),
    Case(
        "capacity-shared-labels",
        "a non-exclusive partition lends idle room and takes it back",
        capacity(labelled("big", 50, 50), ROOMY, {**LABELS, **preemption({"max_wait_before_kill": 3000})}),
        nodes(2, NODE) + nodes(3, NODE, first=3, label="big"),
        [job(0, "c", "ann", tasks(36, seconds=(30, 45))), job(20, "a", "bob", tasks(16, label="big"), label="big")],
        "exit:-102",
        labels={"big": False},
    ),
    Case(
        "capacity-node-loss",
        "nodes leave and join; limits follow; AMs restart",
        capacity({"a": elastic(50, {"maximum-capacity": 75}), "b": 50}, ROOMY),
        nodes(6, NODE, 2),
        mix(41, 8, "ab", 20),
        "retry",
        events=[
            (14, "remove_node", {"node": "n2"}),
            (20, "remove_node", {"node": "n5"}),
            (24, "remove_node", {"node": "n1"}),
            (32, "add_node", nodes(1, res(16384, 16), 2, first=2)[0]),
        ],
    ),
    Case(
        "capacity-refresh",
        "refresh: new shares, a new queue, a stopped queue, and a refused file",
        capacity({"a": elastic(70), "b": elastic(30, {"maximum-capacity": 30})}, ROOMY),
        nodes(4, NODE),
        [
            job(0, "a", "ann", tasks(90)),
            job(1, "b", "bob", tasks(70)),
            job(5, "c", "cy", tasks(5)),
            job(18, "c", "cy", tasks(25)),
            job(19, "a", "dee", tasks(5)),
        ],
        "accepted:root.c rejected:queue rejected:stopped rejected:conf",
        events=[(15, "refresh_queues", {"conf": "conf-2"}), (25, "refresh_queues", {"conf": "conf-3"})],
        more_confs={
            "conf-2": capacity({"a": elastic(20, {"state": "STOPPED"}), "b": elastic(50), "c": elastic(30)}, ROOMY),
            "conf-3": capacity({"a": 20, "b": 50, "c": 50}, ROOMY),
        },
    ),
    Case(
        "capacity-move",
        "running applications moved between queues, and one killed",
        capacity({"a": {"capacity": 25, "maximum-capacity": 25}, "b": elastic(75)}, ROOMY),
        nodes(4, NODE),
        [job(0, "a", "ann", tasks(60)), job(1, "b", "bob", tasks(70)), job(2, "b", "cy", tasks(40))],
        "KILLED",
        events=[
            (12, "move", {"app": 1, "queue": "b"}),
            (18, "move", {"app": 2, "queue": "a"}),
            (20, "move", {"app": 3, "queue": "nowhere"}),
            (35, "kill", {"app": 2}),
        ],
    ),
]
