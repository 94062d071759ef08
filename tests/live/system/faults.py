"""Kills and freezes the parts of a live cluster at random while applications arrive, and checks what must still hold.

The seed fixes the faults and the pauses between them. What they hit depends on the machine's timing.
"""

import argparse
import collections
import contextlib
import os
import random
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from support import QUICK, Site, free_ports, until

NODES = ["node0", "node1", "node2"]
CONTAINERS_PER_NODE = 4
TASKS = 3
TIMEOUT_S = 2
SETTINGS = QUICK | {
    "yarn.nodemanager.resource.memory-mb": 1024 * CONTAINERS_PER_NODE,
    "yarn.nm.liveness-monitor.expiry-interval-ms": 3000,
    "yarn.resourcemanager.am.max-attempts": 1000,
    "yarn.resourcemanager.max-completed-applications": 100_000,
}


class Storm:
    def __init__(self, site, managers, seed):
        self.site, self.dice = site, random.Random(seed)
        self.managers = {name: site.manager(name) for name in managers}
        self.nodes = {name: site.node(name) for name in NODES}
        self.fullest = 0
        self.masters = collections.defaultdict(set)
        self.is_over = threading.Event()

    def leader(self):
        return until("there is a leader", self.site.leader) if len(self.managers) > 1 else "rm1"

    def kill_leader(self, pause_s, _):
        leader = self.leader()
        self.managers[leader].kill()
        self.managers[leader].wait()
        time.sleep(pause_s)
        self.managers[leader] = self.site.manager(leader)
        return True

    def freeze_leader(self, pause_s, _):
        leader = self.managers[self.leader()]
        leader.send_signal(signal.SIGSTOP)
        time.sleep(2 * TIMEOUT_S * pause_s)
        leader.send_signal(signal.SIGCONT)
        return True

    def kill_node(self, pause_s, choice):
        name = NODES[choice % len(NODES)]
        self.nodes[name].kill()
        self.nodes[name].wait()
        time.sleep(pause_s)
        self.nodes[name] = self.site.node(name)
        return True

    def kill_master(self, _, choice):
        masters = [pid for pid, variables in self.site.processes().items() if "MIMALLOC_ARENA_RESERVE" in variables]
        with contextlib.suppress(ProcessLookupError, ZeroDivisionError):
            os.kill(masters[choice % len(masters)], signal.SIGKILL)
            return True
        return False

    def submit(self, number):
        """Returns the application's id if it was acknowledged."""
        task = f"echo job{number} $YARNSIM_TASK_INDEX $CONTAINER_ID >> {self.site.folder}"
        line = f"{task}/started; sleep 0.{number % 9 + 1}; {task}/ended"
        return self.site.attempt("submit", "-d", "--name", f"job{number}", "-n", TASKS, "--", line).stdout.strip()

    def watch(self):
        """A scan takes time, so only what two scans in a row hold was running at one moment."""
        before = set()
        while not self.is_over.wait(0.05):
            processes = self.site.processes().values()
            now = {(variables["NM_HOST"], variables["CONTAINER_ID"]) for variables in processes}
            self.fullest = max([self.fullest, *collections.Counter(node for node, _ in now & before).values()])
            before = now
            for container in (variables["CONTAINER_ID"] for variables in processes if "YARNSIM_JOB" in variables):
                self.masters[tuple(container.split("_")[-3:-1])].add(container)

    def rage(self, count):
        """Returns the number of each kind of fault, and the acknowledged applications."""
        kinds = [self.kill_leader, self.freeze_leader, self.kill_node, self.kill_master]
        done, submissions = collections.Counter(), []
        with ThreadPoolExecutor(4) as clients:
            for number in range(3 * count):
                if done.total() == count:
                    break
                submissions.append(clients.submit(self.submit, number))
                time.sleep(self.dice.uniform(0, 1.5))
                fault = self.dice.choice(kinds)
                done[fault.__name__] += fault(self.dice.random(), self.dice.randrange(1000))
        return done, [app for submission in submissions if (app := submission.result())]

    def check_applications(self, acknowledged):
        apps = {app["id"]: app for app in self.site.listed("app", "-list", "-appStates", "ALL")}
        assert acknowledged and set(acknowledged) <= set(apps), "an acknowledged application is lost"
        assert all(app["finalStatus"] == "SUCCEEDED" for app in apps.values()), "an application did not succeed"
        ended = {tuple(line.split()[:2]) for line in self.site.read("ended").splitlines()}
        assert ended == {(app["name"], str(task)) for app in apps.values() for task in range(TASKS)}, (
            "a task is missing"
        )

        assert len({app["name"] for app in apps.values()}) == len(apps), "a submission made two applications"
        started = [line.split()[2] for line in self.site.read("started").splitlines()]
        assert len(started) == len(set(started)), "a container was started twice"
        assert all(len(masters) == 1 for masters in self.masters.values()), "an attempt was started twice"
        finished = set()
        for _, _, line in self.log():
            if found := re.match(r"application_\d+_(\d+) is FINISHED|granted container_(?:e\d+_)?\d+_(\d+)", line):
                assert (found[1] or found[2]) not in finished, f"an application went on after its end: {line}"
                finished.add(found[1])

    def check_leaders(self):
        """Returns the number of terms in which something was granted."""
        grants = [(re.match(r"granted container_(?:e(\d+)_)?", line), name) for _, name, line in self.log()]
        terms = [(int(found[1] or 0), name) for found, name in grants if found]
        assert terms == sorted(terms) and len(set(terms)) == len(dict(terms)), "two leaders granted at once"
        return len(set(terms))

    def log(self):
        """The lines of all ResourceManagers, in order of time."""
        lines = [(name, line) for name in self.managers for line in self.site.read(f"{name}.log").splitlines()]
        timed = [(float(line.split()[0]), name, line.partition(" ")[2]) for name, line in lines if line[0].isdigit()]
        return sorted(timed, key=lambda entry: entry[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=120)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--store", choices=["zookeeper", "embedded"], default="zookeeper")
    args = parser.parse_args()
    print(f"{args.faults} faults with seed {args.seed}, on the {args.store} store", flush=True)
    with Site(SETTINGS) as site:
        if args.store == "zookeeper":
            site.use_zookeeper(tick_ms=250, timeout_ms=1000 * TIMEOUT_S)
        else:
            site.configure({"yarn.resourcemanager.webapp.address": f"127.0.0.1:{free_ports(1)[0]}"})
        storm = Storm(site, ["rm1", "rm2"] if args.store == "zookeeper" else ["rm1"], args.seed)
        with ThreadPoolExecutor(1) as pool, contextlib.ExitStack() as watching:
            watcher = pool.submit(storm.watch)
            watching.callback(storm.is_over.set)
            faults, acknowledged = storm.rage(args.faults)
            until(
                "all applications end", lambda: time.sleep(0.5) or not site.listed("app", "-list"), 60 + 3 * args.faults
            )
            site.wait_for_processes()
        watcher.result()
        assert faults.total() == args.faults, "too few faults found a target"
        assert all(daemon.poll() is None for daemon in (storm.managers | storm.nodes).values()), "a daemon gave up"
        assert storm.fullest <= CONTAINERS_PER_NODE, "a node was overfilled"
        storm.check_applications(acknowledged)
        terms = storm.check_leaders()
    print(dict(faults))
    print(f"{len(acknowledged)} applications succeeded, in {len(storm.masters)} attempts and {terms} terms")
    print(f"the fullest node ran {storm.fullest} containers of {CONTAINERS_PER_NODE}")


if __name__ == "__main__":
    main()
