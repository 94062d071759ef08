"""A made-up trace in each format that yarnsim reads, with the fields and the density of a real one."""

import json
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import cases
from runs import Bench

EPOCH_MS = 1_709_251_200_000
LOGGER = "INFO org.apache.hadoop.yarn.server.resourcemanager"
COUNTERS = [
    {"name": f"FILE_BYTES_{i}", "displayName": f"Number of bytes {i}", "value": 7**i % 10**7} for i in range(30)
]

type Record = dict[str, Any]


@dataclass(frozen=True)
class Job:
    number: int
    user: str
    queue: str
    submit_ms: int
    durations_ms: list[int]

    @property
    def id(self) -> str:
        return f"{EPOCH_MS}_{self.number:04}"

    @property
    def finish_ms(self) -> int:
        return self.submit_ms + max(self.durations_ms)


def jobs(count: int, tasks: int) -> Iterator[Job]:
    draw = random.Random(1)
    for number in range(count):
        durations_ms = [round(draw.lognormvariate(11, 0.8)) for _ in range(draw.randint(1, 2 * tasks - 1))]
        user, queue = f"user{draw.randrange(50)}", f"team{draw.randrange(20)}"
        yield Job(number, user, queue, EPOCH_MS + 3000 * number, durations_ms)


def host(duration_ms: int) -> str:
    return f"node{duration_ms % 1000}.example.com"


def stamp(ms: int) -> str:
    return datetime.fromtimestamp(ms // 1000, UTC).isoformat(" ")[:19]


def line(record: object) -> str:
    return json.dumps(record, separators=(",", ":")) + "\n"


def array(start: str, records: Iterator[Record], end: str) -> Iterator[str]:
    yield start + line(next(records))
    yield from ("," + line(record) for record in records)
    yield end


def manager_log(count: int) -> Iterator[str]:
    """Only the lines that are used, as `grep` leaves them. The others cost less."""
    for job in jobs(count, 20):
        for serial, duration_ms in enumerate([max(job.durations_ms), *job.durations_ms], 1):
            for verb, ms in ("Allocated", job.submit_ms), ("Released", job.submit_ms + duration_ms):
                yield (
                    f"{stamp(ms)},{ms % 1000:03} {LOGGER}.RMAuditLogger: USER={job.user}\tOPERATION=AM {verb} Container"
                    f"\tTARGET=SchedulerApp\tRESULT=SUCCESS\tAPPID=application_{job.id}\tCONTAINERID=container_{job.id}"
                    f"_01_{serial:06}\tRESOURCE=<memory:2048, vCores:1>\tQUEUENAME={job.queue}\n"
                )
        yield (
            f"{stamp(job.finish_ms)},000 {LOGGER}.RMAppManager$ApplicationSummary: appId=application_{job.id},name=etl,"
            f"user={job.user},queue={job.queue},startTime={job.submit_ms},finishTime={job.finish_ms},"
            f"finalStatus=SUCCEEDED,memorySeconds={2 * sum(job.durations_ms)},applicationType=MAPREDUCE\n"
        )


def rest_apps(count: int) -> Iterator[str]:
    def app(job: Job) -> Record:
        names = {"id": f"application_{job.id}", "user": job.user, "name": "etl", "queue": job.queue}
        state = {"state": "FINISHED", "finalStatus": "SUCCEEDED", "progress": 100.0, "applicationType": "MAPREDUCE"}
        links = {"trackingUrl": f"http://rm:8088/proxy/application_{job.id}/", "amHostHttpAddress": host(job.number)}
        times = {"startedTime": job.submit_ms, "launchTime": job.submit_ms, "finishedTime": job.finish_ms}
        held = {"memorySeconds": 2 * sum(job.durations_ms), "vcoreSeconds": sum(job.durations_ms) // 1000}
        return {**names, **state, **links, **times, **held}

    return array('{"apps":{"app":[', map(app, jobs(count, 5)), "]}}")


def spark(count: int) -> Iterator[str]:
    yield line({"Event": "SparkListenerApplicationStart", "App ID": "application_1_1", "Timestamp": EPOCH_MS})
    metrics = [{"ID": i, "Name": "internal.metrics.resultSize", "Update": 840, "Internal": True} for i in range(20)]
    for stage in jobs(count, 50):
        for ms in stage.durations_ms:
            info = {"Launch Time": stage.submit_ms, "Finish Time": stage.submit_ms + ms, "Accumulables": metrics}
            yield line({"Event": "SparkListenerTaskEnd", "Stage ID": stage.number, "Task Info": info})


def history_events(count: int) -> Iterator[tuple[str, Record]]:
    yield "JOB_SUBMITTED", {"jobid": f"job_{EPOCH_MS}_0001", "submitTime": EPOCH_MS}
    for task in jobs(count, 1):
        names = {"taskid": f"task_{EPOCH_MS}_0001_m_{task.number:06}", "taskType": "MAP"}
        attempt = names | {"attemptId": f"attempt_{EPOCH_MS}_0001_m_{task.number:06}_0"}
        end = {"finishTime": task.finish_ms, "hostname": host(task.number), "counters": COUNTERS}
        yield "TASK_STARTED", {**names, "startTime": task.submit_ms, "splitLocations": host(task.finish_ms)}
        yield "MAP_ATTEMPT_STARTED", {**attempt, "startTime": task.submit_ms}
        yield "MAP_ATTEMPT_FINISHED", {**attempt, **end}
        yield "TASK_FINISHED", {**names, **end}
    yield "JOB_FINISHED", {"finishTime": EPOCH_MS + 3000 * count}


def json_history(count: int) -> Iterator[str]:
    yield "Avro-Json\n{}\n"
    yield from (line({"type": kind, "event": {kind: fields}}) for kind, fields in history_events(count))


def avro_type(value: object) -> object:
    match value:
        case dict():
            return {"type": "record", "fields": [{"name": key, "type": avro_type(part)} for key, part in value.items()]}
        case list():
            return {"type": "array", "items": avro_type(value[0])}
    return "string" if isinstance(value, str) else "long"


def avro(value: object) -> str:
    """Avro's binary encoding, a character for each byte."""
    match value:
        case dict():
            return "".join(map(avro, value.values()))
        case list():
            return avro(len(value)) + "".join(map(avro, value)) + avro(0)
        case int():
            shifts = range(0, value.bit_length() + 1, 7)
            return "".join(chr(2 * value >> shift & 0x7F | (0x80 if shift < shifts[-1] else 0)) for shift in shifts)
    return avro(len(str(value))) + str(value)


def binary_history(count: int) -> Iterator[str]:
    types = {kind: avro_type(fields) for kind, fields in history_events(1)}
    event = [
        {"name": "type", "type": {"type": "enum", "symbols": [*types]}},
        {"name": "event", "type": [*types.values()]},
    ]
    yield "Avro-Binary\n" + line({"type": "record", "fields": event})
    yield from (2 * avro([*types].index(kind)) + avro(fields) for kind, fields in history_events(count))


def rumen(count: int) -> Iterator[str]:
    def task(job: Job, ms: int) -> Record:
        times = {"startTime": job.submit_ms, "finishTime": job.submit_ms + ms}
        counters = dict.fromkeys(["hdfsBytesRead", "fileBytesWritten", "mapInputRecords", "spilledRecords"], ms)
        attempt = {"hostName": f"/rack0/{host(ms)}", "result": "SUCCESS", **times, **counters}
        replicas = [{"layers": ["rack0", host(ms + i)]} for i in range(3)]
        return {"taskType": "MAP", **times, "attempts": [attempt], "preferredLocations": replicas}

    for job in jobs(count, 100):
        names = {"jobID": f"job_{job.id}", "user": job.user, "queue": job.queue, "submitTime": job.submit_ms}
        yield line({**names, "mapTasks": [task(job, ms) for ms in job.durations_ms]})


def sls(count: int) -> Iterator[str]:
    for job in jobs(count, 100):
        tasks = [
            {"container.host": f"/rack0/{host(ms)}", "container.duration.ms": ms, "container.type": "map"}
            for ms in job.durations_ms
        ]
        names = {"job.id": f"job_{job.id}", "job.user": job.user, "job.queue.name": job.queue}
        yield line({**names, "job.start.ms": job.submit_ms - EPOCH_MS, "job.tasks": tasks})


def dynoyarn(count: int) -> Iterator[str]:
    size = {"memoryMB": 2048, "vcores": 1}
    for job in jobs(count, 5):
        names = {"appId": f"application_{job.id}", "user": job.user, "queue": job.queue, "submitTime": job.submit_ms}
        group = {"runtimes": job.durations_ms, "numInstances": len(job.durations_ms), "resource": size, "priority": 20}
        yield line({**names, "amResourceRequest": size, "resourceRequestSpecs": [group]})


def own_format(count: int) -> Iterator[str]:
    def stated(job: Job) -> Record:
        tasks = [{"duration": f"{ms / 1000}s", "hosts": [host(ms)] * (ms % 2)} for ms in job.durations_ms]
        names = {"id": f"job_{job.id}", "user": job.user, "queue": job.queue}
        return {**names, "submit": f"{job.submit_ms - EPOCH_MS}ms", "stages": [{"memory": "2g", "tasks": tasks}]}

    return array('{"yarnsim_workload":1,"jobs":[', map(stated, jobs(count, 100)), "]}")


def spreadsheet(count: int) -> Iterator[str]:
    yield "id,submit,queue,user,tasks,duration (min),memory (GB),vcores\n"
    for job in jobs(count, 1):
        ms = job.durations_ms[0]
        size = f"{1 + ms % 40},{ms / 6000:.1f},{2 ** (ms % 4)},{1 + ms % 2}"
        yield f"job{job.number},{stamp(job.submit_ms)},{job.queue},{job.user},{size}\n"


def pipelines(count: int) -> Iterator[str]:
    """Rows like those of workloads/nightly.csv: two in three wait for the one before, and the last has a deadline."""
    yield "id,submit,queue,user,tasks,duration,memory,after,deadline\n"
    for job in jobs(count, 1):
        ms, (pipeline, step) = job.durations_ms[0], divmod(job.number, 3)
        first, second, last = (f"{name}{pipeline}" for name in ("ingest", "clean", "report"))
        own, after, deadline = [(first, "", ""), (second, first, ""), (last, second, "06:00")][step]
        size = f"{1 + ms % 40},{1 + ms // 6000}m,{2 ** (ms % 4)}g"
        yield f"{own},{stamp(job.submit_ms)[:16]},{job.queue},{job.user},{size},{after},{deadline}\n"


def swim(count: int) -> Iterator[str]:
    """Rows as short as those of the Facebook samples, in which most jobs are tiny and half have no shuffle."""
    draw = random.Random(1)
    for number in range(count):
        read, shuffled, written = (round(2 ** draw.triangular(4, 36, 16)) for _ in range(3))
        yield f"job{number}\t{3 * number}\t3\t{read}\t{shuffled * draw.randrange(2)}\t{written}\n"


def racks(count: int) -> Iterator[tuple[str, list[str]]]:
    for first in range(0, count, 40):
        yield f"rack{first // 40}", [f"node{number}.example.com" for number in range(first, first + 40)]


def sls_topology(count: int) -> Iterator[str]:
    for rack, hosts in racks(count):
        nodes = ", ".join(f'{{\n    "node" : "{name}"\n  }}' for name in hosts)
        yield f'{{\n  "rack" : "{rack}",\n  "nodes" : [ {nodes} ]\n}}\n'


def rumen_topology(count: int) -> Iterator[str]:
    """A rack's hosts are in no order, as Rumen leaves them."""
    draw = random.Random(1)

    def place(name: str, children: Iterable[str], indent: str) -> str:
        below = f"[ {listed} ]" if (listed := ", ".join(children)) else "null"
        name = name.replace(".", r"\\.")
        return f'{{\n{indent}  "name" : "{name}",\n{indent}  "children" : {below}\n{indent}}}'

    def of_rack(rack: str, hosts: list[str]) -> str:
        return place(rack, (place(name, [], "    ") for name in draw.sample(hosts, len(hosts))), "  ")

    yield place("<root>", (of_rack(*rack) for rack in racks(count)), "")


def rest_nodes(count: int) -> Iterator[str]:
    """As Hadoop 2 answers. Hadoop 3 adds a kilobyte to each node."""

    def node(rack: str, name: str) -> Record:
        names = {"rack": f"/{rack}", "state": "RUNNING", "id": f"{name}:8041", "nodeHostName": name}
        health = {"nodeHTTPAddress": f"{name}:8042", "lastHealthUpdate": EPOCH_MS, "version": "2.8.5"}
        memory = {"healthReport": "", "numContainers": 12, "usedMemoryMB": 24576, "availMemoryMB": 106496}
        return {**names, **health, **memory, "usedVirtualCores": 12, "availableVirtualCores": 20}

    return array('{"nodes":{"node":[', (node(rack, name) for rack, hosts in racks(count) for name in hosts), "]}}")


def description(count: int) -> Iterator[str]:
    yield cases.day(nodes=count)


@dataclass(frozen=True)
class Trial:
    write: Callable[[int], Iterator[str]]
    # The argument of `write` that makes about 10 MB, or 100,000 jobs or nodes.
    count: int
    command: str = "inspect"

    def cells(self, bench: Bench, scale: int) -> list[str]:
        """The size of what is read, or else of what is written; the speed; and the peak memory."""
        source, written = bench.folder / "trace", bench.folder / "written.json"
        with source.open("w", encoding="latin-1", newline="") as file:
            file.writelines(self.write(self.count * scale))
        writes = self.command != "inspect"
        arguments = [self.command, str(source), *(["--out", str(written)] if writes else [])]
        cost = min((bench.measure(*arguments) for _ in range(5)), key=lambda cost: cost.cpu_s)
        megabytes = (written if writes else source).stat().st_size / 1e6
        return [f"{megabytes:.0f} MB", f"{megabytes / cost.cpu_s:,.0f}", f"{cost.peak_mb:.0f} MB"]


ALL = {
    "ResourceManager log": Trial(manager_log, 800),
    "`/ws/v1/cluster/apps`": Trial(rest_apps, 25_000),
    "Spark event log": Trial(spark, 125),
    "Job history, JSON": Trial(json_history, 2000),
    "Job history, binary": Trial(binary_history, 4000),
    "Rumen": Trial(rumen, 250),
    "SLS JSON": Trial(sls, 1000),
    "DynoYARN": Trial(dynoyarn, 35_000),
    "Workload file": Trial(own_format, 2500),
    "CSV": Trial(spreadsheet, 100_000),
    "CSV of pipelines": Trial(pipelines, 100_000),
    "SWIM": Trial(swim, 100_000),
    "SLS topology": Trial(sls_topology, 100_000),
    "Rumen topology": Trial(rumen_topology, 100_000),
    "`/ws/v1/cluster/nodes`": Trial(rest_nodes, 32_000),
    "`convert` of the first CSV": Trial(spreadsheet, 100_000, "convert"),
    "`generate`": Trial(description, 60, "generate"),
}
