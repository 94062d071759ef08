"""Cases for the FIFO scheduler."""

from ..confs import fifo
from .parts import (
    NODE,
    Case,
    job,
    mapreduce,
    mix,
    nodes,
    res,
    tasks,
)

CASES = [
    Case(
        "fifo-one-app",
        "one node, one application, three containers",
        fifo(),
        nodes(1, NODE),
        [job(0, None, "ann", tasks(3, seconds=(2, 3)))],
        "FINISHED",
    ),
    Case(
        "fifo-basic",
        "applications served in order; a kill; vcores ignored",
        fifo(),
        nodes(3, res(8192, 4)),
        [
            job(0, None, "ann", tasks(20, 2048, 2)),
            job(1, None, "bob", tasks(12)),
            job(2, None, "cy", tasks(4, 4096)),
            job(3, None, "dee", tasks(30, 3072)),
        ],
        "FINISHED KILLED",
        events=[(30, "kill", {"app": 4})],
    ),
    Case(
        "fifo-locality",
        "node, rack and any asks; blacklist",
        fifo(),
        nodes(8, res(4096, 4), 4),
        [
            job(0, None, "ann", *mapreduce(30, 3, hosts=1)),
            job(2, None, "bob", *mapreduce(16), blacklist=["n1", "n2"]),
            job(4, None, "cy", tasks(6, hosts=["n3"])),
        ],
        "node rack any",
    ),
    Case(
        "fifo-normalise",
        "asks rounded up; asks, AMs and nodes out of range",
        fifo({"yarn.scheduler.minimum-allocation-mb": 768, "yarn.scheduler.maximum-allocation-mb": 5000}),
        nodes(2, NODE) + nodes(1, res(512), first=3),
        [
            job(0, None, "ann", tasks(3, 100), tasks(3, 1000, priority=21), tasks(2, 4900, priority=22), am=res(1)),
            job(1, None, "bob", tasks(1), am=res(6000)),
            job(2, None, "cy", tasks(1, 5001)),
        ],
        "rejected:resource",
        "minimum-allocation-mb maximum-allocation-mb",
    ),
    Case(
        "fifo-node-loss",
        "nodes leave and join; AMs restart",
        fifo(),
        nodes(5, NODE),
        mix(5, 7, [None], 20),
        "retry",
        events=[
            (12, "remove_node", {"node": "n1"}),
            (18, "remove_node", {"node": "n4"}),
            (24, "remove_node", {"node": "n2"}),
            (26, "add_node", nodes(1, res(16384, 16))[0]),
        ],
    ),
]
