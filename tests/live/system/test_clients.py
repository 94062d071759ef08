"""Programs that are not yarnsim's: an ApplicationMaster in Python, yarn-api-client, and Chromium."""

import json
import os
import subprocess
import unittest

from support import QUICK, ROOT, YARNSIM, Site, until
from yarn_api_client import ResourceManager
from yarn_api_client.errors import APIError

QUEUES = {
    "yarn.scheduler.capacity.root.queues": "default,etl",
    "yarn.scheduler.capacity.root.default.capacity": 75,
    "yarn.scheduler.capacity.root.etl.capacity": 25,
    "yarn.cluster.max-application-priority": 9,
}


class Clients(unittest.TestCase):
    def setUp(self):
        self.site = self.enterContext(Site(QUICK | QUEUES))
        self.site.daemon("cluster", "is running at", "cluster", "--listen", "127.0.0.1:0")
        self.url, self.token = self.site.read("home/address").strip(), self.site.read("home/token").strip()

    def test_the_pi_example_succeeds_and_its_estimate_is_in_the_logs(self):
        app = self.site.run("submit", "--master", "--file", ROOT / "examples/pi.py", "--", "python3", "pi.py")
        logs = self.site.run("logs", "-applicationId", app, "-log_files", "stdout")
        self.assertIn("pi is about 3.14", logs)
        self.assertEqual(logs.count("Container: "), 11)

    def test_yarn_api_client_lists_submits_moves_and_kills(self):
        def bearer(request):
            request.headers["Authorization"] = f"Bearer {self.token}"
            return request

        manager = ResourceManager([self.url], auth=bearer)
        self.assertEqual(manager.cluster_information().data["clusterInfo"]["haState"], "ACTIVE")
        self.assertEqual(manager.cluster_metrics().data["clusterMetrics"]["totalMB"], 3 * 8192)
        node = manager.cluster_nodes(states=["RUNNING"]).data["nodes"]["node"][0]
        self.assertEqual(manager.cluster_node(node["id"]).data["node"]["rack"], "/default-rack")

        app = manager.cluster_new_application().data["application-id"]
        spec = {"commands": {"command": "sleep 600"}}
        resource = {"memory": 1024, "vCores": 1}
        manager.cluster_submit_application({"application-id": app, "am-container-spec": spec, "resource": resource})
        self.assertEqual(
            [one["id"] for one in manager.cluster_applications(states=["ACCEPTED"]).data["apps"]["app"]], [app]
        )
        until("it runs", self.site.processes)
        attempt = manager.cluster_application_attempts(app).data["appAttempts"]["appAttempt"][0]["appAttemptId"]
        self.assertEqual(len(manager.cluster_application_attempt_containers(app, attempt).data["container"]), 1)

        manager.cluster_change_application_queue(app, "etl")
        self.assertEqual(manager.cluster_get_application_queue(app).data, {"queue": "root.etl"})
        self.assertEqual(manager.cluster_scheduler_queue("etl")["resourcesUsed"], resource)
        self.assertEqual(manager.cluster_change_application_priority(app, 5).data, {"priority": 5})

        manager.cluster_application_kill(app)
        self.assertEqual(manager.cluster_application(app).data["app"]["finalStatus"], "KILLED")
        self.site.wait_for_processes()
        with self.assertRaisesRegex(APIError, "404"):
            manager.cluster_application("application_1_0001")

    def test_the_web_page_works_in_chromium(self):
        self.site.run("submit", "--name", "<i>greeting</i>", "--", "echo '<b>hello</b>'")
        waiting = self.site.run("submit", "--detach", "--name", "backfill", "-q", "etl", "-n", 20, "--", "sleep 600")
        status = ("app", "-status", waiting)
        until("it is held back", lambda: self.site.listed(*status).get("wait", {}).get("cause") == "user-limit")
        variables = os.environ | {"CLUSTER_URL": self.url, "CLUSTER_TOKEN": self.token}
        subprocess.run(
            ["node", "--test", ROOT / "tests/browser/cluster.test.mjs"], env=variables, check=True, timeout=90
        )


class LiveRuns(unittest.TestCase):
    def test_a_live_run_ends_within_a_tenth_of_its_simulated_makespan(self):
        site = self.enterContext(Site())
        scenario = (ROOT / "examples/live.toml").read_text().replace("live.json", str(ROOT / "examples/live.json"))
        runs = {}
        for name in ["fifo", "capacity", "fair"]:
            (site.folder / f"{name}.toml").write_text(scenario.replace("capacity", name))
            site.run("run", f"{name}.toml", "--out", "simulated")
            runs[name] = site.start(name, YARNSIM, "run", f"{name}.toml", "--live", "--out", f"live-{name}")
        for name, run in runs.items():
            self.assertEqual(run.wait(timeout=90), 0, site.read(f"{name}.log"))
            summaries = [site.read(f"{out}/{name}/summary.json") for out in ["simulated", f"live-{name}"]]
            simulated, live = (json.loads(summary)["makespan_ms"] for summary in summaries)
            print(f"{name}: makespan {simulated} ms simulated, {live} ms live")
            self.assertAlmostEqual(live, simulated, delta=simulated / 10)
