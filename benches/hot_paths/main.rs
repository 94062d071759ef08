//! The paths that a profile of a large run shows. `benches/suite` times whole runs against the project's targets.

mod busy_cluster;
mod locality;

use std::fmt::Write;
use std::hint::black_box;
use std::path::PathBuf;

use busy_cluster::BusyCluster;
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use locality::{local_tasks, wheel};
use rand::RngExt;
use yarnsim::conf::SchedulerKind;
use yarnsim::model::random;
use yarnsim::rm::Tick;
use yarnsim::scenario::{Loader, Scenario};
use yarnsim::sim::calendar::Calendar;
use yarnsim::sim::{self, Observer, Options};
use yarnsim::workload::Workload;

/// Leaf queues and applications.
const CROWDS: [(usize, u32); 3] = [(1, 10), (30, 300), (1000, 3000)];

/// A container ends on a full node, and the heartbeat that says so grants the next.
fn heartbeat(c: &mut Criterion) {
    for scheduler in SchedulerKind::ALL {
        let mut group = c.benchmark_group(format!("heartbeat/{scheduler}"));
        for (queues, apps) in CROWDS {
            let mut cluster = BusyCluster::new(scheduler, queues, apps);
            group.bench_function(format!("{queues} queues, {apps} apps"), |b| b.iter(|| cluster.replace_container()));
        }
    }
}

/// A round of background work, after one application has ended and another has come.
fn ticks(c: &mut Criterion) {
    for (name, scheduler, tick) in [
        ("fair shares", SchedulerKind::Fair, Tick::FairUpdate),
        ("capacity preemption", SchedulerKind::Capacity, Tick::CapacityPreempt),
    ] {
        let mut group = c.benchmark_group(name);
        for (queues, apps) in CROWDS {
            let mut cluster = BusyCluster::new(scheduler, queues, apps);
            group.bench_function(format!("{queues} queues, {apps} apps"), |b| {
                b.iter(|| {
                    cluster.replace_app();
                    cluster.tick(tick);
                });
            });
        }
    }
}

fn event_queue(c: &mut Criterion) {
    let mut group = c.benchmark_group("event queue");
    for running in [1000, 300_000] {
        let (mut calendar, mut rng) = (Calendar::default(), random::stream(1, "task ends", 0));
        (0..running).for_each(|task: u32| calendar.push(rng.random_range(1..1_440_000), task));
        group.bench_function(BenchmarkId::new("pop and push", running), |b| {
            b.iter(|| {
                let (now, task) = calendar.pop().expect("every pop is followed by a push");
                calendar.push(now + rng.random_range(1..1_440_000), task);
            });
        });
    }
}

fn trace_parsing(c: &mut Criterion) {
    let mut text = String::new();
    for job in 0..200 {
        let tasks = (0..100).map(|task| {
            format!(
                r#"{{"container.host": "/rack{}/node{task}", "container.duration.ms": {}}}"#,
                task % 10,
                1000 + task
            )
        });
        let tasks = tasks.collect::<Vec<_>>().join(",\n");
        _ = writeln!(text, r#"{{"job.start.ms": {job}, "job.queue.name": "default", "job.tasks": [{tasks}]}}"#);
    }
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(file.path(), &text).expect("room for the trace");
    let mut group = c.benchmark_group("trace parsing");
    group.throughput(Throughput::Bytes(text.len() as u64));
    group.bench_function("SLS JSON", |b| b.iter(|| Workload::read(&[file.path().into()]).expect("a valid trace")));
}

fn shipped(scheduler: SchedulerKind) -> Scenario {
    let path = PathBuf::from(format!("scenarios/day-{scheduler}.toml"));
    Loader::default().read(&path).and_then(|study| study.recipe.build()).expect("a valid scenario")
}

fn generator(c: &mut Criterion) {
    let workload = shipped(SchedulerKind::Fifo).workload;
    let draw = || workload.stream(1, &[].into()).expect("a stream").jobs.flatten().map(|job| job.task_count() as u64);
    let mut group = c.benchmark_group("generator");
    group.throughput(Throughput::Elements(draw().sum()));
    group.bench_function("a day's tasks", |b| b.iter(|| black_box(draw().sum::<u64>())));
}

struct Nobody;

impl Observer for Nobody {}

/// The difference between the two is what the measures and wait causes cost.
fn whole_run(c: &mut Criterion) {
    let mut group = c.benchmark_group("whole run");
    group.sample_size(10);
    for scheduler in SchedulerKind::ALL {
        let (scenario, options) = (shipped(scheduler), Options::default());
        let measure = || yarnsim::report::measure(&scenario, &options, None).expect("a run");
        group.throughput(Throughput::Elements(measure().summary.measures.containers));
        group.bench_function(format!("{scheduler}, measured"), |b| b.iter(measure));
        group.bench_function(format!("{scheduler}, unwatched"), |b| {
            b.iter(|| sim::run(&scenario, &options, &mut Nobody))
        });
    }
}

criterion_group!(benches, heartbeat, wheel, local_tasks, ticks, event_queue, trace_parsing, generator, whole_run);
criterion_main!(benches);
