//! The built-in ApplicationMaster as a process: the simulator's staged one, speaking the protocol.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, thread};

use serde::{Deserialize, Serialize};

use super::http::Tls;
use super::protocol::{
    Allocate, Allocated, Amounts, AskRow, ContainerStatus, Ended, FinalStatus, Finish, Granted, Placed, Program,
    Register, Registered, Start, variables,
};
use super::setup::{DAEMON_PATIENCE_MS, RETRY_INTERVAL_MS};
use super::{Client, ContainerName, Problem, Stop, duration, log};
use crate::am::{self, Action, Assignment, Master, Spot, Topology};
use crate::model::{Ask, AskKey, ContainerId, Exit, InputError, Locality, Millis, Resource};
use crate::rm::{Container, ContainerState, KeySlot, Reply, Request};
use crate::workload::{Job, Stage};

const JOB_VARIABLE: &str = "YARNSIM_JOB";
/// After this many failed calls to nodes in a row, they are taken to be out of reach for good.
const MAX_FAILED_STARTS: u32 = 100;

/// What `yarnsim submit` has the built-in ApplicationMaster run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Copies {
    pub count: u32,
    pub resource: Amounts,
    pub program: Program,
}

impl Copies {
    /// The program of an ApplicationMaster that runs them.
    pub fn master_program(&self) -> Result<Program, InputError> {
        self.program.check().map_err(InputError::new)?;
        // As escapes, YARN's markers pass through the ApplicationMaster's own launch unchanged.
        let job = serde_json::to_string(self).map_err(|error| InputError::new(error.to_string()))?;
        let job = job.replace('<', "\\u003c").replace("{{", "\\u007b\\u007b");
        // Left alone, the allocator reserves 1 GB, which a check of virtual memory would count.
        let command = "MIMALLOC_ARENA_RESERVE=32M exec \"$YARNSIM_BIN\" master".into();
        Ok(Program { command, environment: [(JOB_VARIABLE.into(), job)].into() })
    }

    /// Every container has the same size, so the staged logic need not know it.
    fn assignment(&self) -> Assignment {
        let mut stage = Stage::default();
        (0..self.count).for_each(|_| stage.tasks.push(0, &[]));
        Assignment {
            job: Arc::new(Job { stages: vec![stage], ..Job::default() }),
            stages: vec![(Resource::ZERO, None)],
            submitted_at: 0,
            heartbeat_ms: 1,
            launch_ms: 0,
            exit_ms: 0,
            counts_vcores: false,
            acts_as_sls: false,
            executor_size: Default::default(),
        }
    }
}

/// What tells a task which one it is.
pub(super) fn task_variables(index: u32, count: usize) -> [(String, String); 2] {
    [("YARNSIM_TASK_INDEX".into(), index.to_string()), ("YARNSIM_TASK_COUNT".into(), count.to_string())]
}

/// Runs the [`Copies`] that this container's environment describes, to the end of the application.
pub fn run_master() -> Result<(), InputError> {
    let variable =
        |name| env::var(name).map_err(|_| InputError::new(format!("{name} is not set: use `yarnsim submit`")));
    let copies: Copies =
        serde_json::from_str(&variable(JOB_VARIABLE)?).map_err(|error| InputError::new(error.to_string()))?;
    let urls = variable(variables::MANAGERS)?.split(',').map(Into::into).collect();
    let tls = Tls::trusting(env::var_os(variables::AUTHORITY).map(Into::into));
    let client = Client::new(urls, variable(variables::TOKEN)?, &tls)?;
    let mut driver = Driver {
        client: client.retrying(duration(DAEMON_PATIENCE_MS), duration(RETRY_INTERVAL_MS)).until(&Stop::default()),
        logic: am::master_for(copies.assignment()),
        topology: Topology { nodes: vec![Spot::default()], ..Topology::default() },
        copies,
        started: Instant::now(),
        call: Allocate::default(),
        pause: Duration::ZERO,
        running: BTreeMap::new(),
        unstarted: Vec::new(),
        failed_starts: 0,
        succeeded: 0,
        last_failure: String::new(),
    };
    driver.run().map_err(Problem::into_error)
}

struct Driver {
    client: Client,
    logic: Box<dyn Master>,
    /// No task prefers a host, so all nodes are as one.
    topology: Topology,
    copies: Copies,
    started: Instant,
    /// The next allocate call.
    call: Allocate,
    pause: Duration,
    /// Each with the index of its task.
    running: BTreeMap<ContainerId, (Placed, u32)>,
    /// Containers that their node did not take, which count as lost.
    unstarted: Vec<ContainerId>,
    failed_starts: u32,
    succeeded: u32,
    last_failure: String,
}

impl Driver {
    fn run(&mut self) -> Result<(), Problem> {
        self.logic.begin_attempt(0, &self.topology, &[]);
        self.register()?;
        let finish = loop {
            match self.heartbeat() {
                Ok(None) => thread::sleep(self.pause),
                Ok(Some(finish)) => break finish,
                Err(problem) if problem.is_not_registered() => self.register()?,
                Err(problem) if problem.status == 400 => {
                    break Finish {
                        status: FinalStatus::Failed,
                        diagnostics: format!("its ask was refused: {problem}"),
                    };
                }
                Err(problem) => return Err(problem),
            }
        };
        loop {
            match self.client.post::<serde_json::Value>("/yarnsim/v1/master/finish", &finish) {
                Err(problem) if problem.is_not_registered() => self.register()?,
                outcome => return outcome.map(drop),
            }
        }
    }

    fn register(&mut self) -> Result<(), Problem> {
        let containers = self.running.values().map(|(placed, _)| placed.clone()).collect();
        let answer: Registered = self.client.post("/yarnsim/v1/master/register", &Register { containers })?;
        (self.call.response_id, self.pause) = (answer.response_id, duration(answer.heartbeat_ms));
        self.logic.resync();
        Ok(())
    }

    /// Returns how the application ends, once that is known.
    fn heartbeat(&mut self) -> Result<Option<Finish>, Problem> {
        let (now, mut request) = (self.started.elapsed().as_millis() as Millis, Request::default());
        self.logic.request(now, &self.topology, &mut request);
        let row = |ask: &Ask| AskRow {
            resource: self.copies.resource.clone(),
            count: ask.count,
            priority: ask.key.priority,
            request: Some(ask.key.request),
            location: None,
            relax: None,
            label: None,
        };
        self.call.asks = request.asks.iter().map(row).collect();
        self.call.progress = self.succeeded as f32 / self.copies.count as f32;
        let answer: Allocated = self.client.post("/yarnsim/v1/master/allocate", &self.call)?;
        self.call = Allocate { response_id: answer.response_id, ..Allocate::default() };

        let (reply, mut actions) = (self.reply(&answer), Vec::new());
        self.logic.receive(now, &self.topology, &reply, &mut actions);
        let mut spare: BTreeMap<ContainerId, Granted> =
            answer.granted.into_iter().map(|one| (one.id.id, one)).collect();
        let mut failed_nodes = BTreeSet::new();
        for action in actions {
            match action {
                Action::Start(launch) => {
                    spare
                        .remove(&launch.container)
                        .inspect(|one| self.start(one, launch.task.index, &mut failed_nodes));
                }
                Action::Finish(outcome, _) => return Ok(Some(self.finish(outcome))),
                _ => unreachable!("the staged ApplicationMaster has no executors, and stops nothing"),
            }
        }
        self.call.release.extend(spare.values().map(|granted| granted.id));
        Ok((self.failed_starts >= MAX_FAILED_STARTS).then(|| self.finish(Err("no task can be started".into()))))
    }

    fn reply(&mut self, answer: &Allocated) -> Reply {
        let mut completed: Vec<_> = self.unstarted.drain(..).map(|id| (id, Exit::ABORTED)).collect();
        for Ended { id, exit, diagnostics } in &answer.completed {
            let Some((_, task)) = self.running.remove(&id.id) else { continue };
            let news = format!("task {task} in {id} ended with status {exit}");
            match Exit(*exit) {
                Exit::SUCCESS => self.succeeded += 1,
                _ => self.last_failure = format!("{news}: {diagnostics}"),
            }
            log(news);
            completed.push((id.id, Exit(*exit)));
        }
        Reply { granted: answer.granted.iter().map(container).collect(), completed, ..Reply::default() }
    }

    /// A node that has failed once in this heartbeat is not waited for again.
    fn start(&mut self, granted: &Granted, task: u32, failed_nodes: &mut BTreeSet<String>) {
        let (id, node): (ContainerName, _) = (granted.id, granted.node.clone());
        let mut start = Start { grant: granted.grant.clone(), program: self.copies.program.clone() };
        start.program.environment.extend(task_variables(task, self.copies.count as usize));
        let path = format!("/yarnsim/v1/containers/{id}");
        if !failed_nodes.contains(&node) {
            let Err(problem) =
                self.client.at(&granted.node_url).and_then(|at| at.put::<ContainerStatus>(&path, &start))
            else {
                self.failed_starts = 0;
                self.running.insert(id.id, (Placed { id, node }, task));
                return;
            };
            self.failed_starts += 1;
            self.last_failure = format!("{node} did not take {id}: {problem}");
            log(&self.last_failure);
            failed_nodes.insert(node);
        }
        self.unstarted.push(id.id);
        self.call.release.push(id);
    }

    fn finish(&self, outcome: Result<(), String>) -> Finish {
        match outcome {
            Ok(()) => Finish { status: FinalStatus::Succeeded, diagnostics: String::new() },
            Err(cause) => {
                Finish { status: FinalStatus::Failed, diagnostics: format!("{cause}; {}", self.last_failure) }
            }
        }
    }
}

/// The staged logic reads only the id, the key and the node.
fn container(granted: &Granted) -> Container {
    Container {
        id: granted.id.id,
        key: AskKey { priority: granted.priority, request: granted.request },
        node: Default::default(),
        slot: KeySlot(0),
        size: Default::default(),
        partition: Default::default(),
        queue: Default::default(),
        locality: Locality::Any,
        state: ContainerState::Acquired,
        is_master: false,
        granted_at: 0,
        is_borrowing: false,
    }
}
