"""Cases for Capacity's preemption monitor."""

from ..confs import DOMINANT, capacity, preemption, under
from .parts import (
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

BRISK = {"max_wait_before_kill": 3000, "total_preemption_per_round": 0.3, "natural_termination_factor": 0.6}
INTRA = {"intra-queue-preemption.enabled": True, "max_wait_before_kill": 3000}

CASES = [
    Case(
        "capacity-preemption",
        "inter-queue preemption at its default pace",
        capacity({"a": elastic(40), "b": elastic(60)}, ROOMY, preemption({})),
        nodes(4, NODE),
        [job(0, "a", "ann", tasks(31, seconds=(100, 110))), job(12, "b", "bob", tasks(20, seconds=(25, 30)))],
        "marked preempt exit:-102",
        until=260,
    ),
    Case(
        "capacity-preemption-tuned",
        "faster preemption across a hierarchy, with one queue exempt",
        capacity(
            {
                "p": 55,
                "p.a": elastic(65),
                "p.b": elastic(35),
                "safe": elastic(15, {"disable_preemption": True}),
                "c": elastic(30),
            },
            ROOMY,
            preemption(
                {
                    "max_wait_before_kill": 4000,
                    "total_preemption_per_round": 0.3,
                    "natural_termination_factor": 0.7,
                    "max_ignored_over_capacity": 0.3,
                }
            ),
        ),
        nodes(6, NODE),
        [
            job(0, "safe", "ann", tasks(14, seconds=(50, 60))),
            job(1, "b", "bob", tasks(10, 2048, seconds=(50, 60))),
            job(2, "b", "bob", tasks(14, seconds=(50, 60))),
            job(16, "a", "cy", tasks(25, seconds=(15, 25))),
            job(26, "c", "dee", tasks(10, 2048, seconds=(15, 25))),
        ],
        "exit:-102",
        "disable_preemption max_wait_before_kill total_preemption_per_round natural_termination_factor",
    ),
    Case(
        "capacity-intra-priority",
        "intra-queue preemption for a higher-priority application",
        capacity(
            {"default": elastic(100)},
            ROOMY,
            {
                "yarn.cluster.max-application-priority": 10,
                **preemption({**INTRA, "intra-queue-preemption.preemption-order-policy": "priority_first"}),
            },
        ),
        nodes(3, NODE),
        [
            job(0, None, "ann", tasks(22, seconds=(50, 60)), priority=1),
            job(1, None, "bob", tasks(4), priority=2),
            job(15, None, "cy", tasks(16, seconds=(15, 20)), priority=7),
        ],
        "exit:-102",
        "intra-queue-preemption.enabled preemption-order-policy",
    ),
    Case(
        "capacity-intra-user-limit",
        "intra-queue preemption for users below their limit",
        capacity({"default": {"capacity": 100, "minimum-user-limit-percent": 25}}, ROOMY, preemption(INTRA)),
        nodes(3, NODE),
        [
            job(0, None, "ann", tasks(23, seconds=(50, 60))),
            job(12, None, "bob", tasks(12, seconds=(20, 30))),
            job(25, None, "cy", tasks(5, 2048, seconds=(15, 20))),
        ],
        "exit:-102",
        "intra-queue-preemption.enabled",
    ),
    Case(
        "capacity-preemption-reserved",
        "preemption that clears room on nodes holding a reservation",
        capacity(
            {"a": elastic(35), "b": elastic(65)},
            ROOMY,
            preemption(
                {
                    "max_wait_before_kill": 3000,
                    "select_based_on_reserved_containers": True,
                    "total_preemption_per_round": 0.3,
                }
            ),
        ),
        nodes(4, NODE),
        [job(0, "a", "ann", tasks(27, seconds=(60, 70))), job(12, "b", "bob", tasks(4, 4096, seconds=(20, 25)))],
        "reserved exit:-102",
        "select_based_on_reserved_containers",
    ),
    Case(
        "capacity-busy",
        "many features at once",
        capacity(
            {
                "prod": {"capacity": 55, "maximum-capacity": 90},
                "prod.etl": elastic(60, {"ordering-policy": "fair"}),
                "prod.bi": elastic(40, {"minimum-user-limit-percent": 34}),
                "dev": elastic(30, {"maximum-capacity": 60}),
                "adhoc": {"capacity": 15, "user-limit-factor": 2},
            },
            {"maximum-am-resource-percent": 0.3, "node-locality-delay": 6, **DOMINANT},
            {"yarn.cluster.max-application-priority": 5, **preemption({"max_wait_before_kill": 3000})},
        ),
        nodes(6, res(12288, 8), 3) + nodes(3, NODE, 3, first=7),
        mix(44, 22, ["etl", "bi", "dev", "adhoc"], 60, priorities=3, seconds=(10, 18)),
        "reserved exit:-102 node rack",
        events=[(30, "remove_node", {"node": "n4"})],
    ),
    Case(
        "capacity-lazy-preemption",
        "condemned containers die only when their room is needed, or a parent is over its maximum",
        capacity(
            {"p": {"capacity": 60, "maximum-capacity": 70}, "p.a": elastic(35), "p.b": elastic(65), "c": elastic(40)},
            {**ROOMY, "lazy-preemption-enabled": True},
            preemption(BRISK),
        ),
        nodes(5, NODE),
        [
            job(0, "a", "ann", tasks(30, seconds=(70, 80))),
            job(14, "b", "bob", tasks(12, seconds=(20, 25))),
            job(40, "c", "cy", tasks(10, 2048, seconds=(15, 20))),
        ],
        "exit:-102",
        "lazy-preemption-enabled",
    ),
    Case(
        "capacity-balancing-preemption",
        "preemption evens out two queues that are both above their guarantees",
        capacity(
            {"a": elastic(15), "b": elastic(25), "idle": 60},
            ROOMY,
            preemption(
                {
                    **BRISK,
                    **under(
                        "preemption-to-balance-queue-after-satisfied.", {"enabled": True, "max-wait-before-kill": 5000}
                    ),
                }
            ),
        ),
        nodes(4, NODE),
        [job(0, "a", "ann", tasks(31, seconds=(70, 80))), job(12, "b", "bob", tasks(25, seconds=(40, 50)))],
        "exit:-102",
        "after-satisfied.enabled",
    ),
    Case(
        "capacity-priority-preemption",
        "a queue of higher priority has room cleared for its reservations",
        capacity(
            {
                "": {"ordering-policy": "priority-utilization"},
                "low": elastic(30, {"disable_preemption": True}),
                "high": elastic(60, {"priority": 2}),
                "top": elastic(10, {"priority": 3, "disable_preemption": True}),
            },
            {
                **ROOMY,
                **under(
                    "ordering-policy.priority-utilization.underutilized-preemption.",
                    {"enabled": True, "reserved-container-delay-ms": 4000},
                ),
            },
            preemption(BRISK),
        ),
        nodes(5, NODE),
        [
            job(0, "top", "cy", tasks(2, 6144, seconds=(80, 90))),
            job(6, "low", "ann", tasks(17, seconds=(70, 80))),
            job(16, "high", "bob", tasks(3, 6144, seconds=(20, 25))),
        ],
        "reserved exit:-102",
        "underutilized-preemption.enabled reserved-container-delay-ms",
    ),
    Case(
        "capacity-intra-fair",
        "intra-queue preemption under the fair order, among users who hold the same",
        capacity(
            {"default": {"capacity": 100, "minimum-user-limit-percent": 20, "ordering-policy": "fair"}},
            ROOMY,
            preemption(INTRA),
        ),
        nodes(5, NODE),
        [job(i / 2, None, USERS[i % 2], tasks(9, seconds=(60, 70))) for i in range(4)]
        + [job(16 + i, None, USERS[2 + i % 2], tasks(6, seconds=(20, 30))) for i in range(4)],
        "exit:-102",
        "ordering-policy",
    ),
]
