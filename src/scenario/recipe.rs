//! A scenario that can still be varied: what its file says, before names are resolved and defaults filled in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::faults::FaultPlan;
use super::nodes::NodePlan;
use super::{
    Change, DEFAULT_SEED, Factor, LabelSpec, NodeSpec, Override, Scenario, Shape, Slo, Timing, assumed, is_within,
};
use crate::conf::capacity::{AutoCreation, CapacityConf};
use crate::conf::fair::FairSettings;
use crate::conf::{Conf, SCHEDULER_CLASS, SchedulerKind, Setting, Site};
use crate::model::units::format_count;
use crate::model::{InputError, Millis, Origin, check_queue_count, check_queue_depth, nearest};
use crate::rm::MAX_APP_NUMBER;
use crate::workload::{Node, Reshape, Workload};

const NODE_MEMORY: &str = "yarn.nodemanager.resource.memory-mb";
const LABELS_ENABLED: &str = "yarn.node-labels.enabled";
const ONLY_LABELLED_NODES: &str = "Every node has a label, so a job starts only if it names one, or its queue has a \
    default-node-label-expression, and the queue has capacity for that label.";

/// All that a scenario file says about one run. Vary it with [`Recipe::with`], then [`Recipe::build`] it.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// The stem of its file.
    pub name: String,
    /// Decides every random draw.
    pub seed: u64,
    /// Multiplies the number of jobs.
    pub load: Factor,
    pub(super) slos: Vec<(Slo, Origin)>,
    /// The scenario file.
    pub(super) origin: Origin,
    pub(super) workload: Workload,
    pub(super) period: Period,
    pub(super) queue_moves: Vec<(String, Arc<str>)>,
    pub(super) container_factors: Vec<(String, f64)>,
    /// The configuration files, without `settings`.
    pub(super) conf: Conf,
    pub(super) scheduler: Option<SchedulerKind>,
    pub(super) settings: Vec<Override>,
    pub(super) nodes: NodePlan,
    /// Whether each declared label is exclusive.
    pub(super) labels: BTreeMap<String, bool>,
    pub(super) timing: Timing,
    pub(super) faults: FaultPlan,
    /// What the readers of the workload and the cluster file assumed.
    pub(super) assumptions: Vec<String>,
    /// The file names no configuration and no nodes, so the cluster is made to fit the workload.
    pub(super) is_bare: bool,
}

/// A part of a workload, counted from its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Period {
    /// Becomes time 0.
    pub from_ms: Millis,
    /// Jobs submitted from then on are left out.
    pub to_ms: Option<Millis>,
    /// The first part of the period, which the measures leave out.
    pub warmup_ms: Millis,
}

impl Recipe {
    /// A workload on listed nodes, which the file at `origin` names, with all else at its default.
    pub(crate) fn of(workload: Workload, conf: Conf, nodes: Vec<Node>, origin: Origin) -> Self {
        let nodes = NodePlan {
            listed: nodes.into(),
            listed_origin: origin.clone(),
            groups: Vec::new(),
            total: None,
            shape: None,
        };
        Self {
            name: String::new(),
            seed: DEFAULT_SEED,
            load: Factor::ONE,
            slos: Vec::new(),
            origin,
            assumptions: workload.assumptions().to_vec(),
            workload,
            period: Period::default(),
            queue_moves: Vec::new(),
            container_factors: Vec::new(),
            conf,
            scheduler: None,
            settings: Vec::new(),
            labels: nodes.shared_labels().collect(),
            nodes,
            timing: Timing::default(),
            faults: FaultPlan::default(),
            is_bare: false,
        }
    }

    /// The same, but for `changes`.
    pub fn with<'a>(&self, changes: impl IntoIterator<Item = &'a Change>) -> Self {
        let mut recipe = self.clone();
        for change in changes {
            match change {
                Change::Nodes(count) => recipe.nodes.total = Some(*count),
                Change::Scheduler(kind) => recipe.scheduler = Some(*kind),
                Change::Load(factor) => recipe.load = *factor,
                Change::Seed(seed) => recipe.seed = *seed,
                Change::Set(setting) => {
                    recipe.settings.retain(|earlier| earlier.key != setting.key);
                    recipe.settings.push(setting.clone());
                }
            }
        }
        recipe
    }

    /// The same, with machines of `shape` in place of the nodes that are not fixed.
    pub(crate) fn with_shape(&self, shape: Option<&Shape>) -> Self {
        Self { nodes: NodePlan { shape: shape.cloned(), ..self.nodes.clone() }, ..self.clone() }
    }

    /// The same, on another part of the workload.
    pub fn with_period(&self, period: Period) -> Self {
        Self { period, ..self.clone() }
    }

    /// Each set of configuration files as it was read, without the scenario's own settings: the first, then those
    /// that replace it during the run.
    pub(crate) fn confs_of_files(&self) -> impl Iterator<Item = &Conf> {
        [&self.conf].into_iter().chain(self.faults.later_confs())
    }

    /// The nodes that are there from the start.
    pub fn node_count(&self) -> u32 {
        self.nodes.count()
    }

    /// The nodes that [`Change::Nodes`] can neither remove nor reshape.
    pub(crate) fn fixed_node_count(&self) -> u32 {
        self.nodes.fixed_count()
    }

    /// Resolves names, fills in defaults, and refuses what Hadoop would refuse.
    pub fn build(&self) -> Result<Scenario, InputError> {
        self.try_build().map_err(|error| error.at(self.origin.clone()))
    }

    fn try_build(&self) -> Result<Scenario, InputError> {
        let mut assumptions = self.assumptions.clone();
        let workload = self.workload.reshaped(&self.reshape());
        check_job_count(&workload)?;
        check_queue_count(workload.queues().len())?;
        self.queue_moves.iter().try_for_each(|(_, destination)| check_queue_depth(destination))?;
        let mut conf = self.conf_with_settings()?;
        let is_set = |key: &str| self.settings.iter().any(|setting| setting.key == key);
        assumptions.extend(assumed::declare_queues(&mut conf, &workload, self.is_bare, is_set)?);
        if self.is_bare {
            assumptions.extend(assumed::make_room(&mut conf, &workload)?);
        }
        for Override { key, value, origin } in &self.settings {
            conf.check_setting(key, value).map_err(|error| error.at(origin.clone()))?;
        }
        assumptions.extend(self.faults.enable_recovery(&mut conf)?);
        let site = Site::read(&conf)?;
        let default_size = site.resource_types.describe(&site.node_size);
        let mut nodes = self.nodes.build(&site, &default_size)?;
        let from_start = nodes.len();
        let mut faults = self.build_faults(&site, &mut nodes, &mut assumptions)?;
        assumptions.extend(self.nodes.describe_defaults(&default_size));
        let labels = self.labels_of(&nodes);
        if !labels.is_empty() && !site.labels_enabled {
            assumptions.push(enable_labels(&mut conf)?);
        }
        if site.scheduler == SchedulerKind::Capacity && nodes.iter().all(|node| node.label.is_some()) {
            assumptions.push(ONLY_LABELLED_NODES.into());
        }
        nodes.truncate(from_start);
        self.check_names(&conf, &workload)?;
        faults.incidents.splice(0..0, self.conf_changes(&Site::read(&conf)?, &mut assumptions)?);
        assumptions.extend(self.idle_settings(site.scheduler));
        Ok(Scenario {
            labels,
            timing: self.timing.clone(),
            faults: faults.into(),
            seed: self.seed,
            warmup_ms: self.period.warmup_ms,
            slos: self.slos.iter().map(|(slo, _)| slo.clone()).collect(),
            assumptions,
            ..Scenario::new(&self.name, workload, conf, nodes)
        })
    }

    fn reshape(&self) -> Reshape {
        Reshape {
            from_ms: self.period.from_ms,
            to_ms: self.period.to_ms,
            load: self.load.get(),
            queue_map: self.queue_moves.clone(),
            size_factors: self.container_factors.clone(),
        }
    }

    fn conf_with_settings(&self) -> Result<Conf, InputError> {
        let queues: BTreeSet<_> = self.settings.iter().filter_map(|it| Setting::find(&it.key)?.queue).collect();
        check_queue_count(queues.len())?;
        let mut conf = self.conf.clone();
        for setting in &self.settings {
            conf.set(&setting.key, &setting.value, setting.origin.clone())?;
        }
        if let Some(kind) = self.scheduler {
            let is_also_set = self.settings.iter().any(|setting| setting.key == SCHEDULER_CLASS);
            if is_also_set && conf.scheduler()? != kind {
                let error = conf.table().error(SCHEDULER_CLASS, format!("this contradicts `scheduler = \"{kind}\"`"));
                return Err(error.help("keep only one of the two"));
            }
            conf.set_scheduler(kind);
        }
        Ok(conf)
    }

    /// Reads the scheduler's settings, as Hadoop does when it starts, and refuses an SLO on a queue that cannot exist.
    fn check_names(&self, conf: &Conf, workload: &Workload) -> Result<(), InputError> {
        let mut queues = workload.queues();
        let site = Site::read(conf)?;
        let can_create_queues = match site.scheduler {
            SchedulerKind::Fifo => false,
            SchedulerKind::Fair => FairSettings::read(conf, &site.resource_types).map(|_| true)?,
            SchedulerKind::Capacity => {
                let root = CapacityConf::read(conf, &site)?.root;
                queues.extend(root.descendants().iter().map(|queue| queue.path.clone()));
                root.descendants().iter().any(|queue| !matches!(queue.auto_creation, AutoCreation::Off))
            }
        };
        for (slo, origin) in self.slos.iter().filter(|_| !can_create_queues) {
            let Some(wanted) = &slo.measure.queue else { continue };
            if !queues.iter().any(|queue| is_within(queue, wanted)) {
                let help =
                    nearest(wanted, queues.iter().map(|queue| &**queue)).map(|it| format!("did you mean `{it}`?"));
                let cause = format!("neither the configuration nor the workload has the SLO's queue `{wanted}`");
                return Err(InputError { origin: Some(origin.clone()), cause, help });
            }
        }
        Ok(())
    }

    fn labels_of(&self, nodes: &[NodeSpec]) -> Vec<LabelSpec> {
        let mut labels = self.labels.clone();
        for name in nodes.iter().filter_map(|node| node.label.as_ref()) {
            if !labels.contains_key(name) {
                labels.insert(name.clone(), true);
            }
        }
        labels.into_iter().map(|(name, exclusive)| LabelSpec { name, exclusive }).collect()
    }

    /// A note for each reason why some of the scenario's own settings change nothing.
    fn idle_settings(&self, scheduler: SchedulerKind) -> Vec<String> {
        let keys = || self.settings.iter().map(|setting| setting.key.as_str());
        let owners: BTreeSet<_> = keys().filter_map(|key| Setting::find(key)?.scheduler).collect();
        let note =
            |owner| format!("The settings for the {owner} scheduler do nothing under the {scheduler} scheduler.");
        let mut notes: Vec<String> = owners.into_iter().filter(|owner| *owner != scheduler).map(note).collect();
        if keys().any(|key| key == NODE_MEMORY) && self.nodes.states_all_memory() {
            notes.push(format!("{NODE_MEMORY} does nothing, because every node states its own memory."));
        }
        notes
    }
}

/// A run would find out too, but only after it has simulated that many.
fn check_job_count(workload: &Workload) -> Result<(), InputError> {
    if workload.expected_jobs() <= f64::from(MAX_APP_NUMBER) {
        return Ok(());
    }
    let (count, limit) = (format_count(workload.expected_jobs() as i64), format_count(MAX_APP_NUMBER.into()));
    Err(InputError::new(format!("about {count} jobs are more than the limit of {limit} in one run"))
        .help("lower `load`, or replay a part with [window]"))
}

fn enable_labels(conf: &mut Conf) -> Result<String, InputError> {
    if conf.table().contains(LABELS_ENABLED) {
        let error = conf.table().error(LABELS_ENABLED, "labels are off, but the scenario's nodes have labels");
        return Err(error.help("set it to true, or remove the labels"));
    }
    conf.set(LABELS_ENABLED, "true", None)?;
    Ok(format!("Nodes have labels, so {LABELS_ENABLED} is taken to be true."))
}
