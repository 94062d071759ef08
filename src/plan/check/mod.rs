//! What a configuration means, and what in it is wrong or surprising. Nothing is simulated.
//!
//! The queue tree comes from the scheduler itself, started on a cluster without applications.

mod capacity;
mod cluster;
mod fair;
mod finding;
mod keys;
mod refusals;
mod show;
mod sizes;
mod tree;

use std::collections::BTreeMap;

use serde::Serialize;

pub use cluster::{Basis, Machines, Sizes};
pub use finding::{Finding, Kind, Severity};
pub use tree::{AppsAtOnce, Partition, QueueRow};

use crate::conf::{Conf, SchedulerKind};
use crate::model::InputError;
use crate::scenario::Scenario;
use cluster::{Nodes, Probe};

/// All that `yarnsim check` says about one configuration. Its `Display` is for a terminal.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Checked {
    /// `None` if the settings name none of Hadoop's.
    pub scheduler: Option<&'static str>,
    /// Each file that was read, with the number of properties in it.
    pub files: BTreeMap<String, usize>,
    /// `None` if the tree cannot be read.
    pub sizes: Option<Sizes>,
    /// The nodes without a label. It has no queues if the tree cannot be read.
    #[serde(flatten)]
    pub cluster: Partition,
    /// The nodes of each label.
    pub labels: Vec<Partition>,
    /// What the figures rest on, a sentence each.
    pub assumptions: Vec<String>,
    /// The gravest first.
    pub findings: Vec<Finding>,
}

impl Checked {
    /// Checks configuration files, on these machines or on none in particular.
    pub fn of_conf(conf: &Conf, machines: Option<Machines>) -> Self {
        Self::of(conf, machines.map_or(Nodes::Unknown, Nodes::Alike), None)
    }

    /// Checks a scenario's settings on its own nodes, and the sizes of its workload's containers.
    pub fn of_scenario(scenario: &Scenario) -> Self {
        let mut checked = Self::of(&scenario.conf, Nodes::Of(scenario), Some(scenario));
        checked.assumptions.extend(scenario.assumptions.iter().cloned());
        checked
    }

    /// How many findings are of this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// The error that keeps the queue tree from being read, if there is one.
    pub fn obstacle(&self) -> Option<&Finding> {
        let is_unread = self.cluster.queues.is_empty() && self.cluster.parents.is_empty();
        self.findings.iter().find(|finding| is_unread && finding.severity == Severity::Error)
    }

    fn of(conf: &Conf, nodes: Nodes<'_>, scenario: Option<&Scenario>) -> Self {
        let scheduler = conf.scheduler().ok().map(SchedulerKind::name);
        let mut checked = Self { scheduler, files: conf.properties_by_file().clone(), ..Self::default() };
        let (conf, probe) = refusals::set_aside(conf, &mut checked.findings, |conf| Probe::start(conf, nodes));
        let outcome = (keys::check(&conf, &mut checked.findings))
            .and_then(|()| probe.map_or(Ok(()), |probe| checked.examine(&probe, scenario)));
        checked.findings.extend(outcome.err().map(Finding::refusal));
        checked.findings.sort_by_cached_key(|it| (it.severity, it.kind, it.file.clone(), it.line));
        checked.findings.dedup();
        checked
    }

    fn examine(&mut self, probe: &Probe, scenario: Option<&Scenario>) -> Result<(), InputError> {
        self.labels = Partition::all(probe);
        self.cluster = self.labels.remove(0);
        self.sizes = Some(probe.sizes());
        self.assumptions = probe.assumptions();
        let leaves = &self.cluster.queues;
        match probe.site().scheduler {
            SchedulerKind::Capacity => capacity::check(probe, leaves, &mut self.findings)?,
            SchedulerKind::Fair => fair::check(probe, &mut self.findings)?,
            SchedulerKind::Fifo => {}
        }
        sizes::check(probe, &self.cluster, &mut self.findings);
        scenario.map_or(Ok(()), |scenario| sizes::check_workload(probe, scenario, &mut self.findings))
    }
}
