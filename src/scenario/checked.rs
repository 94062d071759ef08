//! What a run needs, with every name resolved and every value checked.

use std::sync::Arc;

use super::{Faults, Slo};
use crate::conf::Conf;
use crate::model::{InputError, Millis, Size};
use crate::workload::Workload;

/// The seed of a scenario that states none.
pub const DEFAULT_SEED: u64 = 1;

/// One run's inputs. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// The stem of its file, which names its folder of reports.
    pub name: String,
    /// The jobs, with the window and the load applied.
    pub workload: Workload,
    /// Hadoop's settings, with the scenario's own laid over them.
    pub conf: Conf,
    /// The nodes that are there from the start, in order of registration.
    pub nodes: Arc<[NodeSpec]>,
    /// The labels that nodes and asks may name.
    pub labels: Vec<LabelSpec>,
    /// The delays around the scheduler.
    pub timing: Timing,
    #[doc(hidden)]
    pub faults: Arc<Faults>,
    /// Decides every random draw.
    pub seed: u64,
    /// The measures leave out the applications submitted before this moment.
    pub warmup_ms: Millis,
    /// What a successful run must meet.
    pub slos: Vec<Slo>,
    /// What was assumed where the inputs are silent, a sentence each.
    pub assumptions: Vec<String>,
}

impl Scenario {
    /// A scenario with the default timing and seed, and nothing optional.
    pub fn new(name: impl Into<String>, workload: Workload, conf: Conf, nodes: Vec<NodeSpec>) -> Self {
        Self {
            name: name.into(),
            workload,
            conf,
            nodes: nodes.into(),
            labels: Vec::new(),
            timing: Timing::default(),
            faults: Arc::default(),
            seed: DEFAULT_SEED,
            warmup_ms: 0,
            slos: Vec::new(),
            assumptions: Vec::new(),
        }
    }

    /// What was assumed, then what is approximated or not modelled, a sentence each.
    pub fn notes(&self) -> Result<Vec<String>, InputError> {
        Ok([self.assumptions.clone(), self.conf.remarks()?].concat())
    }
}

/// One NodeManager.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeSpec {
    /// Its host name.
    pub name: String,
    /// With its leading slash.
    pub rack: String,
    /// What it offers to containers.
    pub size: Size,
    /// Its partition; `None` is the default one.
    pub label: Option<String>,
}

/// A node label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelSpec {
    /// As nodes and queues name it.
    pub name: String,
    /// When false, idle room is lent to asks that name no label.
    pub exclusive: bool,
}

/// The delays of what surrounds the scheduler. A job's own values win over these.
#[derive(Clone, Debug, PartialEq)]
pub struct Timing {
    /// From an ApplicationMaster's grant to its first ask.
    pub master_startup_ms: Millis,
    /// From the end of its last task to the end of its own container.
    pub master_exit_ms: Millis,
    /// Between an ApplicationMaster's calls to the ResourceManager.
    pub master_heartbeat_ms: Millis,
    /// From starting a container to the start of its work.
    pub task_launch_ms: Millis,
    /// Multiplies the duration of a task that runs on the rack, but not on a host, that holds its input.
    pub rack_local_slowdown: f64,
    /// The same, for a task on another rack.
    pub remote_slowdown: f64,
    /// Whether a node also heartbeats when one of its containers ends. Hadoop's does and SLS's does not.
    pub heartbeat_on_exit: bool,
    /// Whether every ApplicationMaster behaves as SLS's do, and not as its framework's.
    pub masters_as_sls: bool,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            master_startup_ms: 3000,
            master_exit_ms: 0,
            master_heartbeat_ms: 1000,
            task_launch_ms: 1000,
            rack_local_slowdown: 1.0,
            remote_slowdown: 1.0,
            heartbeat_on_exit: true,
            masters_as_sls: false,
        }
    }
}
