//! `run --live`: the simulator's own loop, with a real process for each task and the wall clock for its time.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{self, Path};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Instant;

use super::access::lock_folder;
use super::launcher::{Folders, Launcher, Order, named};
use super::master::task_variables;
use super::protocol::{Ended, Program};
use super::{ContainerName, STOP_POLL, Stop, duration, wall_clock_ms};
use crate::am::Launch;
use crate::model::{ContainerId, Exit, InputError, Millis};
use crate::rm::ResourceManager;
use crate::scenario::Scenario;
use crate::sim::{self, Machine, Observer, TaskExit};
use crate::workload::Job;

/// The most tasks that run at once.
const MAX_TASKS_AT_ONCE: usize = 500;
/// The real start of a process belongs to the launch delay, so it begins this much early. Otherwise a task that is due
/// to end at a heartbeat would always miss it.
const HEAD_START_MS: Millis = 250;

/// The tasks that are running, by container and part.
#[derive(Default)]
struct Running {
    parts: BTreeSet<(ContainerId, u64)>,
    started: u64,
}

impl Running {
    /// Returns the task's part of its container.
    fn add(&mut self, launch: &Launch) -> Result<u64, InputError> {
        if self.parts.len() == MAX_TASKS_AT_ONCE {
            let cause = format!("a live run is limited to {MAX_TASKS_AT_ONCE} processes at once, and this needs more");
            return Err(InputError::new(cause).help("give it fewer nodes or a smaller workload"));
        }
        self.started += 1;
        let part = launch.slot.map_or(0, |_| self.started);
        self.parts.insert((launch.container, part));
        Ok(part)
    }

    fn drop_container(&mut self, container: ContainerId) {
        self.parts.extract_if((container, 0)..=(container, u64::MAX), |_| true).for_each(drop);
    }
}

fn exit_of(launch: &Launch, at: Millis, exit: Exit) -> TaskExit {
    TaskExit { at, node: launch.node, container: launch.container, slot: launch.slot, exit }
}

/// What a live run will take, if every task lasts its duration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Forecast {
    pub duration_ms: Millis,
    pub most_processes: usize,
    /// How many tasks run a command of the workload's.
    pub commands: u64,
}

impl Forecast {
    /// Goes through the run in virtual time. It refuses one with too many processes at once.
    pub fn of(scenario: &Scenario) -> Result<Self, InputError> {
        struct Blind;
        impl Observer for Blind {}
        let mut rehearsal = Rehearsal::default();
        sim::run_on(&mut rehearsal, scenario, &sim::Options::default(), &mut Blind)?;
        Ok(rehearsal.forecast)
    }
}

#[derive(Default)]
struct Rehearsal {
    running: Running,
    /// By time and order of start, each with its part.
    ends: BTreeMap<(Millis, u64), (u64, TaskExit)>,
    forecast: Forecast,
}

impl Machine for Rehearsal {
    fn start(&mut self, rm: &ResourceManager, job: &Job, launch: &Launch, delay_ms: Millis) -> Result<(), InputError> {
        let (part, at) = (self.running.add(launch)?, rm.cluster().now + delay_ms + launch.duration_ms);
        self.ends.insert((at, self.running.started), (part, exit_of(launch, at, Exit::SUCCESS)));
        self.forecast.most_processes = self.forecast.most_processes.max(self.running.parts.len());
        self.forecast.commands += u64::from(job.stages[launch.task.stage as usize].command.is_some());
        Ok(())
    }

    fn stop(&mut self, container: ContainerId) {
        self.running.drop_container(container);
    }

    fn is_busy(&self) -> bool {
        !self.running.parts.is_empty()
    }

    fn wait(&mut self, until: Millis) -> Result<Option<TaskExit>, InputError> {
        while let Some(next) = self.ends.first_entry().filter(|next| next.key().0 <= until) {
            let (part, ended) = next.remove();
            if self.running.parts.remove(&(ended.container, part)) {
                return Ok(Some(ended));
            }
        }
        self.forecast.duration_ms = until;
        Ok(None)
    }
}

/// This machine, as the simulator's [`Machine`]. Dropping it ends all its processes.
pub struct LiveRun {
    launcher: Arc<Launcher>,
    cluster: i64,
    started: Instant,
    running: Running,
    /// Each end comes with its task's part.
    ends: Receiver<(u64, TaskExit)>,
    reporter: Sender<(u64, TaskExit)>,
    stop: Stop,
    _lock: File,
}

impl LiveRun {
    /// The tasks' logs go into `folder`, in place of those of an earlier run.
    pub fn new(scenario: &Scenario, folder: &Path, stop: &Stop) -> Result<Self, InputError> {
        let folder = path::absolute(folder).map_err(|error| InputError::io(folder, &error))?;
        let lock = lock_folder(&folder, "live run")?;
        let folders = Folders { local: folder.join("work"), logs: folder.join("logs") };
        for old in named(&folders.logs).into_iter().map(|app| folders.logs_of_app(app)) {
            fs::remove_dir_all(&old).map_err(|error| InputError::io(&old, &error))?;
        }
        let (reporter, ends) = mpsc::channel();
        Ok(Self {
            launcher: Launcher::new(scenario.conf.table(), folders, i64::MAX)?,
            cluster: wall_clock_ms(),
            started: Instant::now(),
            running: Running::default(),
            ends,
            reporter,
            stop: stop.clone(),
            _lock: lock,
        })
    }
}

impl Machine for LiveRun {
    fn start(&mut self, rm: &ResourceManager, job: &Job, launch: &Launch, delay_ms: Millis) -> Result<(), InputError> {
        let (cluster, stage) = (rm.cluster(), &job.stages[launch.task.stage as usize]);
        let Some(container) = cluster.container(launch.container) else {
            // It has just been ended, and the order to stop it is on its way.
            return Ok(());
        };
        let (now, due) = (self.started.elapsed().as_millis() as Millis, cluster.now + delay_ms + launch.duration_ms);
        let start = (cluster.now + delay_ms - HEAD_START_MS).max(now);
        let sleep = || format!("sleep {:.3}", duration(due - HEAD_START_MS - start).as_secs_f64());
        let order = Order {
            id: ContainerName { cluster: self.cluster, id: container.id },
            part: self.running.add(launch)?,
            node: cluster.node_name(launch.node).into(),
            user: job.user.to_string(),
            memory_mb: cluster.size(container.size).memory_mb(),
            program: Program { command: stage.command.clone().unwrap_or_else(sleep), ..Program::default() },
            variables: task_variables(launch.task.index, stage.tasks.len()).into(),
            delay: duration(start - now),
        };
        let (ends, started, launch, part) = (self.reporter.clone(), self.started, *launch, order.part);
        let report = move |ended: Ended| {
            let at = started.elapsed().as_millis() as Millis;
            let at = if (due - HEAD_START_MS..due).contains(&at) { due } else { at };
            _ = ends.send((part, exit_of(&launch, at, Exit(ended.exit))));
        };
        let launched = self.launcher.start(order, |_| Ok(()), report);
        launched.map_err(|error| InputError::new(format!("a task cannot be started: {error}")))
    }

    fn stop(&mut self, container: ContainerId) {
        self.running.drop_container(container);
        self.launcher.stop(ContainerName { cluster: self.cluster, id: container }, Exit::ABORTED, "");
    }

    fn is_busy(&self) -> bool {
        !self.running.parts.is_empty()
    }

    fn wait(&mut self, until: Millis) -> Result<Option<TaskExit>, InputError> {
        while !self.stop.is_requested() {
            let left = duration(until).saturating_sub(self.started.elapsed());
            match self.ends.recv_timeout(left.min(STOP_POLL)) {
                Ok((part, ended)) if self.running.parts.remove(&(ended.container, part)) => return Ok(Some(ended)),
                Err(_) if left <= STOP_POLL => return Ok(None),
                _ => {}
            }
        }
        Err(InputError::new("interrupted"))
    }
}

impl Drop for LiveRun {
    fn drop(&mut self) {
        self.launcher.stop_all(Exit::ABORTED, "");
        let folders = &self.launcher.folders;
        // What cannot be deleted does no harm.
        named(&folders.local).into_iter().for_each(|app| _ = fs::remove_dir_all(folders.of_app(app)));
        _ = fs::remove_dir(&folders.local);
    }
}
