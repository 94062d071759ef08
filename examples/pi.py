"""An ApplicationMaster that estimates pi with ten containers. With `yarnsim cluster` running:

    yarnsim submit --master --file examples/pi.py -- python3 pi.py

Each task throws darts at a square and prints how many landed in the circle. The ApplicationMaster speaks the protocol
of docs/protocol.md with the standard library alone, and carries on through failed tasks, lost nodes and restarts of
the ResourceManager.
"""

import json
import os
import random
import ssl
import sys
import time
import urllib.error
import urllib.request
from http.client import HTTPException
from typing import Any

TASKS = 10
DARTS = 200_000
MAX_FAILURES = 20
PATIENCE_S = 900

type Json = dict[str, Any]


class Refused(Exception):
    """An answer that asking again will not change."""


class NotRegistered(Refused):
    """The ResourceManager has restarted."""


def call(method: str, url: str, body: Json | None = None) -> Any:
    """Raises OSError if the call is worth repeating."""
    request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), method=method)
    request.add_header("Authorization", f"Bearer {os.environ['YARNSIM_TOKEN']}")
    trust = ssl.create_default_context(cafile=os.environ["YARNSIM_CA_FILE"]) if url.startswith("https") else None
    try:
        with urllib.request.urlopen(request, timeout=5, context=trust) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        if error.code in (307, 503):
            raise
        problem = json.load(error)["RemoteException"]
        kind = NotRegistered if problem["exception"] == "NotRegisteredException" else Refused
        raise kind(problem["message"]) from error
    except HTTPException as error:
        raise OSError(error) from error


class Master:
    def __init__(self) -> None:
        self.managers = os.environ["YARNSIM_RESOURCEMANAGERS"].split(",")
        self.waiting = list(range(TASKS))
        self.running: dict[str, tuple[Json, int]] = {}  # by id: the container and its task
        self.release: list[str] = []
        self.hits: list[int] = []
        self.failures = 0
        self.response_id = 0
        self.pause_s = 0.0

    def tell_manager(self, name: str, body: Json) -> Any:
        """Calls whichever ResourceManager is active."""
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            try:
                return call("POST", f"{self.managers[0]}/yarnsim/v1/master/{name}", body)
            except OSError:
                self.managers.append(self.managers.pop(0))
                time.sleep(0.25)
        raise TimeoutError("no ResourceManager answers")

    def register(self) -> None:
        held = [{"id": container["id"], "node": container["node"]} for container, _ in self.running.values()]
        answer = self.tell_manager("register", {"containers": held})
        self.response_id, self.pause_s = answer["response_id"], answer["heartbeat_ms"] / 1000

    def heartbeat(self) -> None:
        ask = {"resource": {"memory_mb": 512}, "count": len(self.waiting)}
        request = {"response_id": self.response_id, "asks": [ask], "release": self.release}
        answer = self.tell_manager("allocate", request | {"progress": len(self.hits) / TASKS})
        self.response_id, self.release = answer["response_id"], []
        for ended in answer["completed"]:
            # Released containers are reported too, and after a restart an end can come twice.
            if ended["id"] in self.running:
                self.collect(ended)
        for container in answer["granted"]:
            if not (self.waiting and self.start(container)):
                self.release.append(container["id"])

    def start(self, container: Json) -> bool:
        launch = {"grant": container["grant"], "command": f"python3 pi.py {self.waiting[0]}"}
        try:
            call("PUT", f"{container['node_url']}/yarnsim/v1/containers/{container['id']}", launch)
        except OSError, Refused:
            return False
        self.running[container["id"]] = (container, self.waiting.pop(0))
        return True

    def collect(self, ended: Json) -> None:
        container, task = self.running.pop(ended["id"])
        try:
            if ended["exit"] != 0:
                raise Refused(f"status {ended['exit']}: {ended['diagnostics']}")
            self.hits.append(call("GET", f"{container['node_url']}/yarnsim/v1/log/{ended['id']}/stdout"))
        except (OSError, Refused) as error:
            print(f"task {task} must run again: {error}", file=sys.stderr)
            self.failures += 1
            self.waiting.append(task)

    def run(self) -> None:
        self.register()
        while True:
            try:
                if len(self.hits) == TASKS or self.failures > MAX_FAILURES:
                    self.finish()
                    return
                self.heartbeat()
                time.sleep(self.pause_s)
            except NotRegistered:
                self.register()

    def finish(self) -> None:
        if len(self.hits) < TASKS:
            self.tell_manager("finish", {"status": "FAILED", "diagnostics": "too many tasks failed"})
            return
        print(f"pi is about {4 * sum(self.hits) / (TASKS * DARTS):.4f}", flush=True)
        self.tell_manager("finish", {"status": "SUCCEEDED"})


def throw_darts(task: int) -> int:
    darts = random.Random(task)
    return sum(darts.random() ** 2 + darts.random() ** 2 <= 1 for _ in range(DARTS))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(throw_darts(int(sys.argv[1])))
    else:
        Master().run()
