//! SLS's SYNTH descriptions: classes of job, drawn at random from the file's own seed.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::sls::{Kind, OPPORTUNISTIC, reduces_after_maps};
use super::{Collector, Json};
use crate::model::units::MAX_MEMORY_MB;
use crate::model::{InputError, Millis, Size, random};
use crate::workload::generate::distribution::{Spread, Weighted, not_negative};
use crate::workload::limits::{self, MAX_JOBS, MAX_TASKS_PER_JOB};
use crate::workload::{HostRef, Job, Master, Recorded, Stage};

#[derive(Deserialize)]
struct Description {
    #[serde(default)]
    num_nodes: i64,
    #[serde(default)]
    nodes_per_rack: i64,
    num_jobs: i64,
    #[serde(default)]
    rand_seed: i64,
    workloads: Vec<StatedGroup>,
}

#[derive(Deserialize)]
struct StatedGroup {
    #[serde(default)]
    workload_weight: f64,
    queue_name: Option<String>,
    job_classes: Vec<StatedClass>,
    time_distribution: Vec<Bucket>,
}

#[derive(Deserialize)]
struct Bucket {
    time: u32,
    #[serde(default)]
    weight: f64,
}

#[derive(Deserialize)]
struct StatedClass {
    class_name: Option<String>,
    user_name: Option<String>,
    #[serde(default)]
    class_weight: f64,
    r#type: Option<String>,
    duration: Option<Sample>,
    tasks: Option<Vec<StatedTask>>,
    /// The older form: `mtasks_avg`, `mtasks_stddev` and so on.
    #[serde(flatten)]
    older: Map<String, Value>,
}

#[derive(Deserialize)]
struct StatedTask {
    r#type: Option<String>,
    execution_type: Option<String>,
    count: Sample,
    time: Sample,
    max_memory: Option<Sample>,
    max_vcores: Option<Sample>,
}

#[derive(Default, Deserialize)]
struct Sample {
    val: Option<f64>,
    std: Option<f64>,
    dist: Option<String>,
    discrete: Option<Vec<Value>>,
    weights: Option<Vec<f64>>,
}

struct Group {
    queue: Option<String>,
    classes: Weighted<Class>,
    /// From and to, in seconds.
    times: Weighted<(u32, u32)>,
}

struct Class {
    name: Option<String>,
    user: Option<String>,
    kind: String,
    duration_seconds: Spread,
    tasks: Vec<TaskClass>,
}

struct TaskClass {
    reduce: bool,
    count: Spread,
    time_ms: Spread,
    memory_mb: Spread,
    vcores: Spread,
}

/// Bare or quoted.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

impl Sample {
    fn spread(&self) -> Result<Spread, InputError> {
        if let Some(values) = &self.discrete {
            let values: Option<Vec<f64>> = values.iter().map(number).collect();
            let values = values.ok_or_else(|| InputError::new("`discrete` must list numbers"))?;
            let weights = self.weights.clone().unwrap_or_else(|| vec![1.0; values.len()]);
            return Weighted::new(values, weights).map(Spread::Choice);
        }
        let mean =
            not_negative("`val`", self.val.ok_or_else(|| InputError::new("a sample needs `val` or `discrete`"))?)?;
        let Some(stated) = self.std.filter(|_| mean > 0.0) else { return Ok(Spread::Constant(mean)) };
        let deviation = if not_negative("`std`", stated)? == 0.0 { mean / 6.0 } else { stated };
        match self.dist.as_deref().unwrap_or("LOGNORM") {
            "NORM" => Ok(Spread::Normal { mean, deviation }),
            "LOGNORM" => Ok(Spread::log_normal_with_mean(mean, libm::log1p(libm::pow(deviation / mean, 2.0)).sqrt())),
            other => Err(InputError::new(format!("unknown `dist` `{other}`")).help("use LOGNORM or NORM")),
        }
    }
}

impl StatedClass {
    fn older_sample(&self, name: &str, scale: f64) -> Result<Sample, InputError> {
        let stated = |suffix| match self.older.get_key_value(&format!("{name}_{suffix}")) {
            None | Some((_, Value::Null)) => Ok(0.0),
            Some((key, value)) => number(value).ok_or_else(|| InputError::new(format!("`{key}` must be a number"))),
        };
        Ok(Sample { val: Some(stated("avg")? * scale), std: Some(stated("stddev")? * scale), ..Sample::default() })
    }

    fn older_task(&self, kind: &str) -> Result<StatedTask, InputError> {
        Ok(StatedTask {
            r#type: Some(kind.into()),
            execution_type: self.older.get(&format!("{kind}_execution_type")).and_then(Value::as_str).map(String::from),
            count: self.older_sample(&format!("{}tasks", &kind[..1]), 1.0)?,
            time: self.older_sample(&format!("{}time", &kind[..1]), 1000.0)?,
            max_memory: Some(self.older_sample(&format!("{kind}_max_memory"), 1.0)?),
            max_vcores: Some(self.older_sample(&format!("{kind}_max_vcores"), 1.0)?),
        })
    }

    fn checked(mut self, out: &mut Collector) -> Result<Class, InputError> {
        out.assume(match self.tasks {
            Some(_) => "a SYNTH task's `time` is in milliseconds, as SLS reads it",
            None => "SYNTH's `mtime` and `rtime` are in seconds",
        });
        let tasks = match self.tasks.take() {
            Some(tasks) => tasks,
            None => vec![self.older_task("map")?, self.older_task("reduce")?],
        };
        limits::at_most(tasks.len(), limits::MAX_KINDS, "kinds of task in a class")?;
        let tasks = tasks.iter().map(|task| {
            if task.execution_type.as_deref() == Some("OPPORTUNISTIC") {
                out.assume(OPPORTUNISTIC);
            }
            let optional = |sample: &Option<Sample>| sample.as_ref().map_or(Ok(Spread::Constant(0.0)), Sample::spread);
            Ok(TaskClass {
                reduce: task.r#type.as_deref() == Some("reduce"),
                count: task.count.spread()?,
                time_ms: task.time.spread()?,
                memory_mb: optional(&task.max_memory)?,
                vcores: optional(&task.max_vcores)?,
            })
        });
        Ok(Class {
            tasks: tasks.collect::<Result<_, InputError>>()?,
            duration_seconds: self.duration.take().map_or_else(|| self.older_sample("dur", 1.0), Ok)?.spread()?,
            name: self.class_name,
            user: self.user_name,
            kind: self.r#type.unwrap_or_else(|| "mapreduce".into()),
        })
    }
}

impl StatedGroup {
    fn checked(self, out: &mut Collector) -> Result<Group, InputError> {
        let weights: Vec<f64> = self.job_classes.iter().map(|class| class.class_weight).collect();
        let classes = self.job_classes.into_iter().map(|class| class.checked(out)).collect::<Result<_, _>>()?;
        let buckets = &self.time_distribution;
        let ends = buckets.iter().skip(1).chain(buckets.last());
        let spans = buckets.iter().zip(ends).map(|(bucket, next)| (bucket.time, next.time.max(bucket.time)));
        let times = Weighted::new(spans.collect(), buckets.iter().map(|bucket| bucket.weight))?;
        Ok(Group { queue: self.queue_name, classes: Weighted::new(classes, weights)?, times })
    }
}

pub fn read(json: &mut Json, out: &mut Collector) -> Result<(), InputError> {
    json.records(|json| add(json.owned()?, out))
}

fn add(stated: Description, out: &mut Collector) -> Result<(), InputError> {
    out.assume(&format!(
        "SYNTH's jobs are drawn from its `rand_seed` of {}, but differ from SLS's draws, and reserve nothing ahead",
        stated.rand_seed
    ));
    out.hosts.describe_numbered(stated.num_nodes, stated.num_nodes / stated.nodes_per_rack.max(1))?;
    let hosts = (0..stated.num_nodes).map(|i| out.hosts.named(&format!("node{i}"))).collect::<Result<Vec<_>, _>>()?;
    let weights: Vec<f64> = stated.workloads.iter().map(|group| group.workload_weight).collect();
    let groups = stated.workloads.into_iter().map(|group| group.checked(out)).collect::<Result<_, _>>()?;
    let groups = Weighted::new(groups, weights)?;
    (0..limits::within("num_jobs", stated.num_jobs, 0, MAX_JOBS as i64)?).try_for_each(|serial| {
        let mut rng = random::stream(stated.rand_seed as u64, "synth", serial as u64);
        let job = draw_job(groups.draw(&mut rng), &hosts, &mut rng, out)?;
        out.add(job)
    })
}

fn draw_job(group: &Group, hosts: &[HostRef], rng: &mut ChaCha8Rng, out: &mut Collector) -> Result<Job, InputError> {
    let &(from, to) = group.times.draw(rng);
    let submit_ms = Millis::from(if from < to { rng.random_range(from..to) } else { from }) * 1000;
    let class = group.classes.draw(rng);
    let lifetime_ms = limits::time_ms("`duration` in ms", whole(&class.duration_seconds, rng).saturating_mul(1000))?;
    let kind = Kind::named(&class.kind, Some(lifetime_ms))?;
    let mut stages = Vec::new();
    for task in &class.tasks {
        stages.extend(Some(draw_stage(task, kind, hosts, rng, out)?).filter(|stage| !stage.tasks.is_empty()));
    }
    reduces_after_maps(&mut stages)?;
    Ok(Job {
        id: out.unstated_id(),
        name: class.name.clone(),
        user: out.user(class.user.as_deref()),
        queue: out.queue(group.queue.as_deref()),
        submit_ms,
        master: Master { size: out.options.sls_master.clone(), ..Master::default() },
        framework: kind.framework(),
        stages,
        recorded: Recorded { kind: Some(out.name(kind.name())), ..Recorded::default() },
        ..Job::default()
    })
}

fn draw_stage(
    task: &TaskClass,
    kind: Kind,
    hosts: &[HostRef],
    rng: &mut ChaCha8Rng,
    out: &mut Collector,
) -> Result<Stage, InputError> {
    let count = limits::within("a count of tasks", whole(&task.count, rng), 0, MAX_TASKS_PER_JOB as i64)?;
    let memory_mb = limits::within("`max_memory`", whole(&task.memory_mb, rng), 0, MAX_MEMORY_MB)?.max(1024);
    let vcores = limits::amount("`max_vcores`", whole(&task.vcores, rng))?.max(1);
    let mut stage = kind.stage(task.reduce, Size::new(memory_mb, vcores), out);
    for _ in 0..count {
        let duration_ms = kind.duration_ms(whole(&task.time_ms, rng), out);
        let host = (!hosts.is_empty()).then(|| hosts[rng.random_range(0..hosts.len() as u32) as usize]);
        out.push_tasks(&mut stage.tasks, 1, duration_ms, host.as_slice())?;
    }
    Ok(stage)
}

fn whole(spread: &Spread, rng: &mut ChaCha8Rng) -> i64 {
    (spread.draw(rng).round() as i64).max(0)
}
