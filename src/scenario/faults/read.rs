//! Checks the `[faults]` table as far as that needs no cluster.

use toml::Spanned;

use super::wire::{Chance, Failover, Gap, JobFault, JobFaultKind, Outage, Reconfigure};
use super::{Faults, Happening, Incident, JobFate, OutageKind, TaskFaults, When};
use crate::conf::Conf;
use crate::model::units::DurationMs;
use crate::model::{InputError, Millis, NEVER, Origin, check_queue_depth};
use crate::scenario::file::{NodeGroup, ScenarioFile};
use crate::scenario::study::{Source, setting};
use crate::scenario::{Factor, Override};

const DEFAULT_STRAGGLER_SLOWDOWN: f64 = 5.0;
/// ZooKeeper's session timeout, after which a standby is elected.
const DEFAULT_FAILOVER_MS: Millis = 10_000;
/// The most tables of one kind. Each is checked against the whole cluster or configuration.
const MAX_TABLES: usize = 1000;

/// What a scenario file says about faults. The parts that depend on the cluster or the settings wait for a run.
#[derive(Clone, Debug, Default)]
pub(in crate::scenario) struct FaultPlan {
    pub(super) settled: Faults,
    pub(super) outages: Vec<OutagePlan>,
    /// In order of time.
    pub(super) joins: Vec<(Millis, NodeGroup, Origin)>,
    /// In order of time.
    pub(super) changes: Vec<ConfChange>,
}

#[derive(Clone, Debug)]
pub(super) struct OutagePlan {
    pub when: When,
    pub of_racks: bool,
    pub names: Option<Vec<String>>,
    pub count: Option<usize>,
    pub kind: OutageKind,
    pub for_ms: Millis,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub(super) struct ConfChange {
    pub at: Millis,
    pub conf: Option<Conf>,
    pub settings: Vec<Override>,
    pub origin: Origin,
}

impl Source<'_> {
    pub(in crate::scenario) fn faults(&self, file: &ScenarioFile) -> Result<FaultPlan, InputError> {
        let table = &file.faults;
        if [table.node.len(), table.rack.len(), table.reconfigure.len()].into_iter().any(|count| count > MAX_TABLES) {
            let cause = format!("at most {MAX_TABLES} tables each of faults.node, faults.rack and faults.reconfigure");
            return Err(InputError::new(cause).at(Origin::file(self.path)).help("draw outages with `every`"));
        }
        let chance = |stated: Option<Chance>| stated.map_or(0.0, |chance| chance.0);
        let jobs = table.job.iter().map(|fault| self.job_fault(fault));
        let failovers = table.failover.iter().zip(0..).map(|(failover, number)| self.failover(failover, number));
        let outages = [(&table.node, false), (&table.rack, true)].into_iter().flat_map(|(outages, of_racks)| {
            outages.iter().zip(0..).map(move |(outage, number)| self.outage(outage, of_racks, number))
        });
        let mut plan = FaultPlan {
            settled: Faults {
                incidents: jobs.chain(failovers).collect::<Result<_, _>>()?,
                tasks: TaskFaults {
                    failure: chance(table.task_failure),
                    memory_kill: chance(table.task_memory_kill),
                    straggler: chance(table.straggler),
                    straggler_slowdown: table.straggler_slowdown.map_or(DEFAULT_STRAGGLER_SLOWDOWN, Factor::get),
                },
                master_crash_every_ms: table.am_crash_every.map(|gap| gap.0),
                master_hang_every_ms: table.am_hang_every.map(|gap| gap.0),
                allocations_per_second: table.allocations_per_second.map(u32::from),
            },
            outages: outages.collect::<Result<_, _>>()?,
            joins: Vec::new(),
            changes: table.reconfigure.iter().map(|change| self.conf_change(change)).collect::<Result<_, _>>()?,
        };
        for table in &file.nodes {
            if let Some(DurationMs(at)) = table.get_ref().joins_at {
                let (group, origin) = self.group(table)?;
                plan.joins.push((at, group, origin));
            }
        }
        plan.joins.sort_by_key(|(at, ..)| *at);
        plan.changes.sort_by_key(|change| change.at);
        Ok(plan)
    }

    fn outage(&self, table: &Spanned<Outage>, of_racks: bool, number: u64) -> Result<OutagePlan, InputError> {
        let Outage { at, every, names, count, lasts, kind } = table.get_ref().clone();
        // Each table has its own streams, so that adding one leaves the draws of the others alone.
        let entity = (1 + u64::from(of_racks)) << 48 | number << 32;
        let when = when(at, every, entity).map_err(|cause| self.error(table, cause))?;
        if every.is_some() && count.is_some() {
            return Err(self.error(table, "`count` goes with `at`: with `every`, each one fails on its own"));
        } else if at.is_some() && count.is_none() && names.is_none() {
            return Err(self.error(table, "this does not say which go away").help("give `names` or a `count`"));
        }
        Ok(OutagePlan {
            when,
            of_racks,
            names,
            count: count.map(|count| count.get() as usize),
            kind: kind.unwrap_or_default(),
            for_ms: lasts.map_or(NEVER, |lasts| lasts.0),
            origin: self.file.origin(table.span()),
        })
    }

    fn job_fault(&self, table: &Spanned<JobFault>) -> Result<Incident, InputError> {
        let fault = table.get_ref();
        fault.queue.iter().try_for_each(|queue| check_queue_depth(queue))?;
        let fate = match (fault.kind, &fault.queue, fault.priority) {
            (JobFaultKind::Kill, None, None) => JobFate::Kill,
            (JobFaultKind::Move, Some(queue), None) => JobFate::Move(queue.clone()),
            (JobFaultKind::Priority, None, Some(priority)) => JobFate::Priority(priority),
            (JobFaultKind::AmCrash, None, None) => JobFate::MasterCrash,
            (JobFaultKind::AmHang, None, None) => JobFate::MasterHang,
            _ => {
                let cause = "the kind `move` needs a `queue`, `priority` needs a `priority`, and no other takes either";
                return Err(self.error(table, cause));
            }
        };
        Ok(Incident { when: When::At(fault.at.0), what: Happening::Job(fault.id.clone(), fate) })
    }

    fn failover(&self, table: &Spanned<Failover>, number: u64) -> Result<Incident, InputError> {
        let Failover { at, every, lasts } = *table.get_ref();
        Ok(Incident {
            when: when(at, every, number).map_err(|cause| self.error(table, cause))?,
            what: Happening::Failover { for_ms: lasts.map_or(DEFAULT_FAILOVER_MS, |lasts| lasts.0) },
        })
    }

    fn conf_change(&self, table: &Spanned<Reconfigure>) -> Result<ConfChange, InputError> {
        let Reconfigure { at, conf, set } = table.get_ref();
        let settings = set.flatten(&self.file)?.into_iter().map(setting).collect::<Result<_, _>>()?;
        let conf = conf.as_ref().map(|paths| self.read_named(paths, Conf::load)).transpose()?;
        Ok(ConfChange { at: at.0, conf, settings, origin: self.file.origin(table.span()) })
    }
}

fn when(at: Option<DurationMs>, every: Option<Gap>, entity: u64) -> Result<When, &'static str> {
    match (at, every) {
        (Some(DurationMs(at)), None) => Ok(When::At(at)),
        (None, Some(Gap(mean_ms))) => Ok(When::Every { mean_ms, entity }),
        _ => Err("give either `at`, for one time, or `every`, for the mean time between faults"),
    }
}
