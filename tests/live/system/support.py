"""Clusters of real daemons, for the checks that need more than Rust. The scripts .ci/steps/live-* run them."""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
YARNSIM = str(Path(os.environ.get("YARNSIM", ROOT / "target/release/yarnsim")).resolve())
QUICK = {
    "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 200,
    "yarn.scheduler.capacity.maximum-am-resource-percent": 0.5,
}


def until(what, look, patience_s=60):
    """Waits for `look` to return something true."""
    deadline = time.monotonic() + patience_s
    while time.monotonic() < deadline:
        if found := look():
            return found
        time.sleep(0.05)
    raise TimeoutError(f"gave up waiting until {what}")


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Site(contextlib.ExitStack):
    """A folder, a configuration, and the processes started in it, all of which end with the `with` block."""

    def __init__(self, settings=None):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        # Containers end a moment after their node, and could still write to the folder as it is removed.
        self.callback(self.wait_for_processes)
        self.settings = dict(settings or {})
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("YARNSIM")}
        self.environment |= {"YARNSIM_HOME": str(self.folder / "home"), "YARNSIM_CONF": str(self.folder / "conf")}
        (self.folder / "conf").mkdir()
        self.configure({})

    def configure(self, settings):
        self.settings |= settings
        lines = [
            f"<property><name>{key}</name><value>{value}</value></property>" for key, value in self.settings.items()
        ]
        (self.folder / "conf/yarn-site.xml").write_text("\n".join(["<configuration>", *lines, "</configuration>"]))

    def start(self, name, *command):
        """Starts any program, with its output added to NAME.log."""
        with (self.folder / f"{name}.log").open("a") as log:
            process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def daemon(self, name, ready, *arguments, prefix=()):
        """Starts yarnsim, and waits for it to print `ready`."""
        before = self.read(f"{name}.log").count(ready)
        process = self.start(name, *prefix, YARNSIM, *arguments)
        until(f"{name} is ready", lambda: self.read(f"{name}.log").count(ready) > before)
        return process

    def node(self, name, *options, prefix=()):
        return self.start(name, *prefix, YARNSIM, "nodemanager", "--name", name, *options)

    def attempt(self, *arguments, prefix=()):
        command = [*prefix, YARNSIM, *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True, timeout=90
        )

    def run(self, *arguments, prefix=()):
        done = self.attempt(*arguments, prefix=prefix)
        assert done.returncode == 0, f"{arguments}: {done.stderr}"
        return done.stdout.strip()

    def listed(self, *arguments, prefix=()):
        return json.loads(self.run(*arguments, "--format", "json", prefix=prefix))

    def read(self, name):
        file = self.folder / name
        return file.read_text() if file.exists() else ""

    def processes(self):
        """The environment of each process in the site's containers, by process id."""
        found = {}
        for file in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if f"LOG_DIRS={self.folder}/" in (text := file.read_text(errors="replace")):
                    found[int(file.parent.name)] = dict(entry.partition("=")[::2] for entry in text.split("\0"))
        return found

    def wait_for_processes(self):
        until("no process is left", lambda: not self.processes())

    def use_zookeeper(self, tick_ms, timeout_ms):
        """Starts Debian's ZooKeeper on loopback, and configures the ResourceManagers rm1 and rm2."""
        port, first, second = free_ports(3)
        options = {"tickTime": tick_ms, "dataDir": "zookeeper", "clientPort": port, "clientPortAddress": "127.0.0.1"}
        (self.folder / "zoo.cfg").write_text("".join(f"{key}={value}\n" for key, value in options.items()))
        self.configure(
            {
                "yarn.resourcemanager.ha.enabled": "true",
                "yarn.resourcemanager.ha.rm-ids": "rm1,rm2",
                "yarn.resourcemanager.cluster-id": "test",
                "yarn.resourcemanager.webapp.address.rm1": f"127.0.0.1:{first}",
                "yarn.resourcemanager.webapp.address.rm2": f"127.0.0.1:{second}",
                "hadoop.zk.address": f"127.0.0.1:{port}",
                "hadoop.zk.timeout-ms": timeout_ms,
            }
        )
        return self.start_zookeeper()

    def start_zookeeper(self):
        java = ["java", "-Dzookeeper.admin.enableServer=false", "-XX:TieredStopAtLevel=1"]
        main = "org.apache.zookeeper.server.ZooKeeperServerMain"
        return self.start("zookeeper", *java, "-cp", "/usr/share/java/zookeeper.jar", main, "zoo.cfg")

    def manager(self, name):
        """One of the two that `use_zookeeper` configured, or else the only one."""
        options = ["--id", name] if "hadoop.zk.address" in self.settings else []
        return self.daemon(name, "is listening", "resourcemanager", *options)

    def leader(self):
        states = self.run("rmadmin", "-getAllServiceState").splitlines()
        return next((f"rm{number}" for number, state in enumerate(states, 1) if state.endswith(" active")), None)

    def __exit__(self, kind, *rest):
        if kind:
            for log in sorted(self.folder.glob("*.log")):
                print(f"--- {log.name}", *log.read_text().splitlines()[-30:], sep="\n")
        return super().__exit__(kind, *rest)
