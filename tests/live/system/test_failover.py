"""Two ResourceManagers on a real ZooKeeper."""

import contextlib
import http.client
import signal
import time
import unittest

from support import QUICK, Site, until

TIMEOUT_MS = 4000


def other(name):
    return {"rm1": "rm2", "rm2": "rm1"}[name]


def start_work(site):
    """An application whose first task runs on, while the others give a steady trickle of new containers."""
    lasting = f"until [ -e {site.folder}/go ]; do sleep 0.1; done"
    line = f"echo $YARNSIM_TASK_INDEX $CONTAINER_ID >> {site.folder}/started; [ $YARNSIM_TASK_INDEX != 0 ] || {lasting}"
    app = site.run("submit", "--detach", "-n", 10_000, "--", line)
    until("it runs", lambda: "0 container_" in site.read("started"))
    return app


class Failover(unittest.TestCase):
    def assert_nothing_was_restarted(self, site, app):
        self.assertEqual(len(site.listed("applicationattempt", "-list", app)), 1)
        tasks = [line.split()[0] for line in site.read("started").splitlines()]
        self.assertEqual(len(tasks), len(set(tasks)))
        self.assertTrue(any(variables.get("YARNSIM_TASK_INDEX") == "0" for variables in site.processes().values()))

    def test_work_resumes_within_the_timeout_plus_five_seconds(self):
        # Debian's tick, and the default heartbeat and pause after a recovery.
        with Site({"yarn.nodemanager.resource.memory-mb": 2048}) as site:
            site.use_zookeeper(tick_ms=2000, timeout_ms=TIMEOUT_MS)
            managers = {name: site.manager(name) for name in ["rm1", "rm2"]}
            site.node("node0")
            site.node("node1")
            app = start_work(site)
            for epoch, fault in enumerate([signal.SIGKILL, signal.SIGSTOP], 1):
                leader, start = site.leader(), time.monotonic()
                managers[leader].send_signal(fault)
                until("a task of the new leader runs", lambda epoch=epoch: f"_e{epoch:02}_" in site.read("started"))
                took_s = time.monotonic() - start
                print(f"after {fault.name}, with a timeout of {TIMEOUT_MS} ms, work resumed in {took_s:.1f} s")
                self.assertLess(took_s, TIMEOUT_MS / 1000 + 5)

                if fault == signal.SIGKILL:
                    managers[leader] = site.manager(leader)
                else:
                    managers[leader].send_signal(signal.SIGCONT)
                until("the old leader stands by", lambda old=leader: site.leader() == other(old))
            self.assert_nothing_was_restarted(site, app)

    def test_operators_move_the_lead_and_the_standby_redirects(self):
        with Site(QUICK | {"yarn.nodemanager.resource.memory-mb": 3072}) as site:
            zookeeper = site.use_zookeeper(tick_ms=500, timeout_ms=TIMEOUT_MS)
            site.manager("rm1")
            until("rm1 leads", lambda: site.leader() == "rm1")
            site.daemon("rm2", "is listening", "resourcemanager")
            site.node("node0")
            app = start_work(site)

            active, standby = (site.settings[f"yarn.resourcemanager.webapp.address.rm{number}"] for number in (1, 2))
            connection = self.enterContext(contextlib.closing(http.client.HTTPConnection(standby, timeout=10)))
            headers = {"Authorization": f"Bearer {site.read('home/token').strip()}"}
            connection.request("GET", "/ws/v1/cluster/apps?limit=1", headers=headers)
            with connection.getresponse() as answer:
                self.assertEqual(
                    (answer.status, answer.headers["Location"]), (307, f"http://{active}/ws/v1/cluster/apps?limit=1")
                )
            self.assertIn(app, site.run("app", "-list", "--rm", standby))

            self.assertIn("--forcemanual", site.attempt("rmadmin", "-transitionToStandby", "rm1").stderr)
            site.run("rmadmin", "-transitionToStandby", "rm1", "--forcemanual")
            until("rm2 grants", lambda: "_e01_" in site.read("started"))
            self.assertEqual(
                [site.run("rmadmin", "-getServiceState", name) for name in ["rm1", "rm2"]], ["standby", "active"]
            )
            site.run("rmadmin", "-transitionToActive", "--forcemanual", "rm1")
            until("rm1 grants", lambda: "_e02_" in site.read("started"))
            self.assertEqual(site.run("rmadmin", "-getServiceState", "rm2"), "standby")
            self.assertIn("is active", site.attempt("resourcemanager", "-format-state-store").stderr)

            zookeeper.kill()
            until("nobody leads", lambda: site.leader() is None)
            site.start_zookeeper()
            until("work resumes", lambda: "_e03_" in site.read("started"))
            self.assert_nothing_was_restarted(site, app)

    def test_without_automatic_failover_a_manager_waits_to_be_told_and_formatting_starts_afresh(self):
        with Site({"yarn.resourcemanager.ha.automatic-failover.enabled": "false"}) as site:
            site.use_zookeeper(tick_ms=500, timeout_ms=TIMEOUT_MS)
            (site.folder / "large").write_bytes(bytes(3 << 20))
            for round in range(2):
                manager = site.manager("rm1")
                until("it stands by", lambda round=round: site.read("rm1.log").count("standby;") > round)
                self.assertIsNone(site.leader())
                site.run("rmadmin", "-transitionToActive", "rm1")
                self.assertEqual(site.listed("app", "-list"), [])
                site.run("submit", "--detach", "--file", "large", "true")
                manager.terminate()
                manager.wait()
                site.run("resourcemanager", "-format-state-store")
