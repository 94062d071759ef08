//! One kind of generated job.

use std::ops::Range;
use std::sync::Arc;

use rand::{Rng, RngExt};
use rand_chacha::ChaCha8Rng;

use super::distribution::{Distribution, Quantity, Stated, Weighted, not_negative};
use super::{description, names};
use crate::model::units::{MAX_DURATION_MS, MAX_MEMORY_MB};
use crate::model::{InputError, Millis, Size, TomlFile};
use crate::workload::about::Demands;
use crate::workload::limits::{self, MAX_AMOUNT, MAX_KINDS, MAX_REPLICAS_PER_TASK, MAX_TASKS_PER_JOB};
use crate::workload::native::read::{self as native, StageNames};
use crate::workload::{Framework, HostRef, Job, Stage, Tasks};

type NameChoice = Arc<Weighted<Arc<str>>>;

#[derive(Debug)]
pub struct Kind {
    /// What all its jobs have in common.
    template: Job,
    queues: NameChoice,
    users: NameChoice,
    stages: Vec<StageKind>,
}

#[derive(Debug)]
struct StageKind {
    template: Stage,
    count: Count,
    duration_ms: Distribution,
    duration_factor: Distribution,
    memory_mb: Distribution,
    vcores: Distribution,
    replicas: usize,
    local_fraction: f64,
}

#[derive(Debug)]
enum Count {
    Drawn(Distribution),
    TimesFirstStage(f64),
}

impl Kind {
    pub fn new(
        stated: &description::Kind,
        queues: &NameChoice,
        users: &NameChoice,
        file: &TomlFile,
    ) -> Result<Self, InputError> {
        not_negative("`share`", stated.share.unwrap_or(1.0))?;
        limits::at_most(stated.stage.len(), MAX_KINDS, "stages in a kind of job")?;
        let framework = native::framework(stated.framework, stated.mapreduce.as_ref(), stated.executors.as_ref())?;
        native::check_stage_count(&framework, stated.stage.len())?;
        let mut stage_names = StageNames::default();
        let stages = stated.stage.iter().enumerate().map(|(position, stage)| {
            let kind = StageKind::new(stage.get_ref(), position, &mut stage_names);
            kind.map_err(|error| error.at(file.origin(stage.span())))
        });
        let own_or = |own: &Option<description::Names>, shared: &NameChoice| {
            own.as_ref().map_or_else(|| Ok(shared.clone()), |own| names::choice(own).map(Arc::new))
        };
        Ok(Self {
            stages: stages.collect::<Result<_, _>>()?,
            queues: own_or(&stated.queues, queues)?,
            users: own_or(&stated.users, users)?,
            template: Job {
                id: stated.name.clone(),
                priority: stated.priority,
                label: stated.label.as_deref().map(Arc::from),
                deadline_ms: stated.deadline.map(|deadline| deadline.0),
                master: native::master(&stated.master)?,
                framework,
                ..Job::default()
            },
        })
    }

    pub fn add_demands(&self, demands: &mut Demands) {
        let mut sizes: Vec<Size> = self.template.container_sizes().cloned().collect();
        if !matches!(self.template.framework, Framework::Executors(_)) {
            sizes.extend(self.stages.iter().map(|stage| Size {
                memory_mb: stage.memory_mb.most().round() as i64,
                vcores: stage.vcores.most().round() as i64,
                ..stage.template.size.clone()
            }));
        }
        self.queues.things().iter().for_each(|queue| demands.add(queue, &sizes));
    }

    /// A job whose id is the kind's name.
    pub fn draw(&self, rng: &mut ChaCha8Rng, placer: &mut Placer) -> Job {
        let (queue, user) = (self.queues.draw(rng).clone(), self.users.draw(rng).clone());
        let mut stages: Vec<Stage> = Vec::with_capacity(self.stages.len());
        let mut room = MAX_TASKS_PER_JOB;
        for stage in &self.stages {
            let count = match &stage.count {
                Count::Drawn(count) => count.draw_whole(rng) as usize,
                Count::TimesFirstStage(ratio) => (stages[0].tasks.len() as f64 * ratio).ceil() as usize,
            };
            let count = count.clamp(1, room.max(1));
            room = room.saturating_sub(count);
            stages.push(stage.draw(count, rng, placer));
        }
        Job { queue, user, stages, ..self.template.clone() }
    }
}

impl StageKind {
    fn new(stated: &description::Stage, position: usize, names: &mut StageNames) -> Result<Self, InputError> {
        let (name, after) = names.next(stated.name.as_deref(), stated.after.as_deref())?;
        let count = match (&stated.tasks, stated.tasks_ratio) {
            (Some(tasks), None) => Count::Drawn(Distribution::new("tasks", tasks, 1.0, MAX_TASKS_PER_JOB as f64)?),
            (None, Some(ratio)) if position > 0 => Count::TimesFirstStage(not_negative("`tasks_ratio`", ratio)?),
            _ => return Err(InputError::new("a stage needs `tasks` or, unless it is the first, `tasks_ratio`")),
        };
        let local_fraction = stated.local_fraction.unwrap_or(1.0);
        let replicas = limits::within("`replicas`", stated.replicas.into(), 0, MAX_REPLICAS_PER_TASK as i64)? as usize;
        if !(0.0..=1.0).contains(&local_fraction) {
            return Err(InputError::new(format!("`local_fraction` is {local_fraction}, but must be between 0 and 1")));
        } else if replicas == 0 && (stated.local_fraction.is_some() || stated.strict_locality) {
            return Err(InputError::new("`local_fraction` and `strict_locality` need `replicas`"));
        } else if stated.strict_locality && local_fraction < 1.0 {
            return Err(InputError::new("with `strict_locality` every task needs hosts: leave out `local_fraction`"));
        }
        Ok(Self {
            count,
            duration_ms: Distribution::new("duration", &stated.duration, 0.0, MAX_DURATION_MS as f64)?,
            duration_factor: or_constant("duration_factor", &stated.duration_factor, 1.0, 0.0..1e6)?,
            memory_mb: or_constant("memory", &stated.memory, 1024.0, 1.0..MAX_MEMORY_MB as f64)?,
            vcores: or_constant("vcores", &stated.vcores, 1.0, 1.0..MAX_AMOUNT as f64)?,
            replicas,
            local_fraction,
            template: Stage {
                name,
                after,
                delay_ms: stated.delay.map_or(0, |delay| delay.0),
                size: native::size(None, None, &stated.resources)?,
                priority: stated.priority,
                label: stated.label.as_deref().map(Arc::from),
                strict_locality: stated.strict_locality,
                command: stated.command.clone(),
                tasks: Tasks::default(),
            },
        })
    }

    fn draw(&self, count: usize, rng: &mut ChaCha8Rng, placer: &mut Placer) -> Stage {
        let mut stage = self.template.clone();
        stage.size.memory_mb = self.memory_mb.draw_whole(rng);
        stage.size.vcores = self.vcores.draw_whole(rng);
        let factor = self.duration_factor.draw(rng);
        let expected_hosts = (count * self.replicas) as f64 * (self.local_fraction * 1.2).min(1.0);
        stage.tasks = Tasks::with_capacity(count, expected_hosts as usize);
        let local_below = (self.local_fraction * (1u64 << 32) as f64) as u64;
        for _ in 0..count {
            let duration_ms = ((self.duration_ms.draw(rng) * factor + 0.5) as Millis).min(MAX_DURATION_MS);
            let local = self.replicas > 0 && u64::from(rng.next_u32()) < local_below;
            stage.tasks.push(duration_ms, if local { placer.place(self.replicas) } else { &[] });
        }
        stage.strict_locality &= stage.tasks.has_hosts();
        stage
    }
}

fn or_constant<T: Quantity>(
    key: &str,
    stated: &Option<Stated<T>>,
    default: f64,
    bounds: Range<f64>,
) -> Result<Distribution, InputError> {
    let checked = |stated| Distribution::new(key, stated, bounds.start, bounds.end);
    stated.as_ref().map_or(Ok(Distribution::constant(default)), checked)
}

/// Chooses the hosts of one job's replicas, evenly over the cluster.
pub struct Placer {
    rng: ChaCha8Rng,
    hosts: Range<u32>,
    chosen: [HostRef; MAX_REPLICAS_PER_TASK],
}

impl Placer {
    pub fn new(rng: ChaCha8Rng, hosts: Range<u32>) -> Self {
        Self { rng, hosts, chosen: [HostRef(0); MAX_REPLICAS_PER_TASK] }
    }

    /// Different hosts, as many as the cluster allows.
    #[inline]
    fn place(&mut self, replicas: usize) -> &[HostRef] {
        let (wanted, mut placed) = (replicas.min(self.hosts.len()), 0);
        while placed < wanted {
            self.chosen[placed] = HostRef(self.rng.random_range(self.hosts.clone()));
            placed += usize::from(!self.chosen[..placed].contains(&self.chosen[placed]));
        }
        &self.chosen[..wanted]
    }
}
