"""Builds Hadoop configuration files, as {file name: text}, with one setting on each line."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from xml.sax.saxutils import escape

Settings = Mapping[str, object]
type Files = dict[str, str]

NONE: Settings = MappingProxyType({})
SCHEDULERS = "org.apache.hadoop.yarn.server.resourcemanager.scheduler."
DOMINANT: Settings = {"resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"}
ACLS: Settings = {"yarn.acl.enable": True, "yarn.admin.acl": "yarn"}
LABELS: Settings = {"yarn.node-labels.enabled": True}


def groups(**members: str) -> Settings:
    mapping = ";".join(f"{user}={names}" for user, names in members.items())
    return {"hadoop.user.group.static.mapping.overrides": mapping}


def under(prefix: str, settings: Settings) -> Settings:
    return {prefix + name: value for name, value in settings.items()}


def preemption(settings: Settings) -> Settings:
    """yarn-site.xml settings that turn on the Capacity preemption monitor."""
    return {
        "yarn.resourcemanager.scheduler.monitor.enable": True,
        **under("yarn.resourcemanager.monitor.capacity.preemption.", settings),
    }


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else escape(str(value))


def _document(root: str, lines: Iterable[str]) -> str:
    return "\n".join(['<?xml version="1.0"?>', f"<{root}>", *("  " + line for line in lines), f"</{root}>", ""])


def _properties(settings: Settings) -> str:
    rows = (
        f"<property><name>{name}</name><value>{_text(value)}</value></property>" for name, value in settings.items()
    )
    return _document("configuration", rows)


def _common(scheduler: str, site: Settings, gpu: bool) -> Files:
    files = {"yarn-site.xml": _properties({"yarn.resourcemanager.scheduler.class": SCHEDULERS + scheduler, **site})}
    if gpu:
        files["resource-types.xml"] = _properties({"yarn.resource-types": "yarn.io/gpu"})
    return files


def children(queues: Iterable[str], parent: str) -> list[str]:
    return [path for path in queues if path and path.rpartition(".")[0] == parent]


def fifo(site: Settings = NONE, gpu: bool = False) -> Files:
    return _common("fifo.FifoScheduler", site, gpu)


def capacity(queues: Settings, settings: Settings = NONE, site: Settings = NONE, gpu: bool = False) -> Files:
    """`queues` maps a path below root ("" is root) to its capacity, or to a dict of its settings."""
    out = dict(settings)
    for path, given in {"": NONE, **queues}.items():
        names = ",".join(child.rpartition(".")[2] for child in children(queues, path))
        own = given if isinstance(given, Mapping) else {"capacity": given}
        out.update(under(f"root.{path}." if path else "root.", {**({"queues": names} if names else {}), **own}))
    return {
        **_common("capacity.CapacityScheduler", site, gpu),
        "capacity-scheduler.xml": _properties(under("yarn.scheduler.capacity.", out)),
    }


def fair(
    queues: Mapping[str, Settings],
    settings: Settings = NONE,
    site: Settings = NONE,
    top: Settings = NONE,
    raw: Iterable[str] = (),
    gpu: bool = False,
) -> Files:
    """`settings` are yarn.scheduler.fair.*; `top` and `raw` are top-level elements of the allocation file."""

    def elements(values: Settings) -> list[str]:
        return [f"<{name}>{_text(value)}</{name}>" for name, value in values.items() if name != "type"]

    def queue(path: str) -> list[str]:
        own = queues.get(path, {})
        kind = ' type="parent"' if own.get("type") else ""
        inner = elements(own) + [line for child in children(queues, path) for line in queue(child)]
        name = path.rpartition(".")[2] or "root"
        return [f'<queue name="{name}"{kind}>', *("  " + line for line in inner), "</queue>"]

    return {
        **_common("fair.FairScheduler", {**under("yarn.scheduler.fair.", settings), **site}, gpu),
        "fair-scheduler.xml": _document("allocations", queue("") + elements(top) + list(raw)),
    }


def placement(*rules: str) -> list[str]:
    return ["<queuePlacementPolicy>", *("  " + rule for rule in rules), "</queuePlacementPolicy>"]
