"""What needs root: hosts of their own in network namespaces, and a small disk."""

import os
import shutil
import subprocess
import unittest

from support import QUICK, ROOT, Site, free_ports, until


def sh(line, **options):
    subprocess.run(line.split(), check=True, capture_output=True, **options)


def make_hosts(site, count):
    """Namespaces on a bridge in one more, with no way out. Returns each host's command prefix and address."""
    names = [f"yarnsim-{os.getpid()}-{number}" for number in range(count + 1)]
    for name in names:
        sh(f"ip netns add {name}")
        site.callback(sh, f"ip netns delete {name}")
    switch = names.pop()
    sh(f"ip -n {switch} link add name lan up type bridge")
    for number, name in enumerate(names, 1):
        sh(f"ip -n {switch} link add port{number} up master lan type veth peer name eth0 netns {name}")
        sh(f"ip -n {name} address add 192.0.2.{number}/24 dev eth0")
        sh(f"ip -n {name} link set eth0 up")
        sh(f"ip -n {name} link set lo up")
    return [(("ip", "netns", "exec", name), f"192.0.2.{number}") for number, name in enumerate(names, 1)]


def make_certificate(site, name, address=None):
    """A host's certificate, signed by the authority `ca`; or without an address an authority's."""
    line = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
    if address:
        line += f" -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:{address} -addext basicConstraints=CA:FALSE"
    else:
        line += " -addext keyUsage=keyCertSign"
    sh(f"{line} -keyout {name}.key -out {name}.pem", cwd=site.folder)
    return ["-D", f"yarnsim.tls.certificate={name}.pem", "-D", f"yarnsim.tls.key={name}.key"]


class Hosts(unittest.TestCase):
    def test_a_manager_and_three_nodes_on_separate_hosts_run_jobs_over_tls(self):
        with Site(QUICK | {"yarn.nodemanager.resource.memory-mb": 4096}) as site:
            (at_manager, address), *nodes = make_hosts(site, 4)
            site.configure({"yarn.resourcemanager.hostname": address})
            self.assertIn("needs TLS", site.attempt("resourcemanager", prefix=at_manager).stderr)

            make_certificate(site, "ca")
            site.configure({"yarnsim.tls.ca": "ca.pem"})
            identity = make_certificate(site, "manager", address)
            site.daemon("manager", "is listening at https", "resourcemanager", *identity, prefix=at_manager)
            for number, (prefix, host) in enumerate(nodes):
                home = site.folder / f"home{number}"
                home.mkdir()
                shutil.copy(site.folder / "home/secret", home)
                options = ["--home", home, "--listen", f"{host}:8042", *make_certificate(site, f"node{number}", host)]
                site.node(f"node{number}", *options, prefix=prefix)
            at_client = nodes[0][0]
            until("the nodes are there", lambda: len(site.listed("node", "-list", prefix=at_client)) == 3)

            met = site.folder / "met"
            meet = f"echo on $NM_HOST | tee -a {met}; until [ $(wc -l < {met}) = 3 ]; do sleep 0.1; done"
            app = site.run("submit", "-n", 3, "--memory", "3g", "--", meet, prefix=at_client)
            logs = site.run("logs", "-applicationId", app, prefix=at_client)
            self.assertEqual([logs.count(f"\non node{number}\n") for number in range(3)], [1, 1, 1])
            site.run("submit", "--master", "--file", ROOT / "examples/pi.py", "python3 pi.py", prefix=at_client)

            make_certificate(site, "stranger")
            distrust = site.attempt("node", "-list", "-D", "yarnsim.tls.ca=stranger.pem", prefix=at_client)
            self.assertIn("certificate", distrust.stderr)
            in_the_clear = site.attempt("node", "-list", "--rm", f"http://{address}:8088", prefix=at_client)
            self.assertIn("needs TLS", in_the_clear.stderr)

    def test_a_full_disk_gives_a_clear_error_and_destroys_nothing(self):
        with Site(QUICK | {"yarn.resourcemanager.webapp.address": f"127.0.0.1:{free_ports(1)[0]}"}) as site:
            disk = site.folder / "home/store"
            disk.mkdir(parents=True)
            sh(f"mount -t tmpfs -o size=16m tmpfs {disk}")
            site.callback(sh, f"umount {disk}")
            manager = site.manager("manager")
            site.node("node")
            gated = f"echo >> {site.folder}/started; until [ -e {site.folder}/go ]; do sleep 0.1; done"
            app = site.run("submit", "--detach", "--", gated)
            until("it runs", lambda: site.read("started"))

            with self.assertRaisesRegex(OSError, "No space"):
                (disk / "ballast").write_bytes(bytes(16 << 20))
            (site.folder / "large").write_bytes(bytes(2 << 20))
            refused = site.attempt("submit", "--file", "large", "true")
            self.assertEqual(refused.returncode, 2)
            self.assertIn("No space left on device", refused.stderr)
            self.assertIsNone(manager.poll())

            (disk / "ballast").unlink()
            (site.folder / "go").touch()
            until("there is room again", lambda: site.attempt("submit", "--file", "large", "true").returncode == 0)
            until("it succeeds", lambda: site.listed("app", "-status", app)["finalStatus"] == "SUCCEEDED")
            self.assertEqual(site.read("started"), "\n")
