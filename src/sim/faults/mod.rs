//! Faults and changes over time: when each strikes, and what it does to nodes, jobs and the ResourceManager.

mod ceiling;
mod failover;
mod jobs;
mod outages;
mod tasks;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

pub(super) use tasks::{Fate, TaskDice};

use super::engine::{Engine, Event};
use crate::model::units::format_duration;
use crate::model::{AppId, InputError, Millis, NEVER, NodeId, random};
use crate::rm::{Call, Tick};
use crate::scenario::{Happening, Incident, OutageKind, When};
use ceiling::Ceiling;
use outages::Outages;

/// A fault or what follows from one, in the order that it takes within one millisecond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    /// The new ResourceManager answers.
    Takeover,
    NodeReturns(NodeId),
    /// A silent or decommissioning node may be due for removal.
    NodeCheck(NodeId),
    /// One of the scenario's incidents, and how often it has struck before.
    Incident(u32, u32),
    /// Each of these three names an attempt, and does nothing to a later one.
    MasterCrash(AppId, u32),
    MasterHang(AppId, u32),
    MasterExpiry(AppId, u32),
    /// A saturated ResourceManager has time for the next heartbeat.
    CaughtUp,
}

/// What the faults so far have left behind.
#[derive(Default)]
pub(super) struct FaultState {
    /// While no ResourceManager answers: when the next will.
    pub takeover_at: Option<Millis>,
    pub ceiling: Option<Ceiling>,
    /// The end of the last outage that a job may be waiting out.
    pub repaired_at: Millis,
    restarts: u32,
    outages: Outages,
}

impl<'a> Engine<'a> {
    /// Schedules the first strike of each incident.
    pub(super) fn plan_faults(&mut self) -> Result<(), InputError> {
        let faults = &self.scenario.faults;
        self.faults.ceiling = faults.allocations_per_second.map(Ceiling::new);
        if self.faults.ceiling.is_some() && self.rm.policy().ticks().iter().any(|(tick, _)| *tick == Tick::Sweep) {
            return Err(InputError::new("`allocations_per_second` holds back only scheduling on node heartbeats")
                .help("remove it, or turn asynchronous and continuous scheduling off"));
        }
        let drains = |it: &Incident| matches!(it.what, Happening::Outage { kind: OutageKind::Decommission, .. });
        if !faults.incidents.iter().any(drains) {
            self.rm.rule_out_decommissioning();
        }
        for (incident, position) in faults.incidents.iter().zip(0..) {
            match incident.when {
                When::At(at) => {
                    self.calendar.push(at, Event::Fault(Fault::Incident(position, 0)));
                    self.hope(at);
                }
                When::Every { .. } => self.plan_repeat(position, 0, 0),
            }
        }
        Ok(())
    }

    /// Draws the next strike of an incident that repeats, once the last has `lasted_ms`.
    fn plan_repeat(&mut self, position: u32, strikes: u32, lasted_ms: Millis) {
        if let When::Every { mean_ms, entity } = self.scenario.faults.incidents[position as usize].when
            && lasted_ms < NEVER
        {
            let mut gaps = random::stream(self.scenario.seed, "incident", entity);
            gaps.set_word_pos(u128::from(strikes) * 2);
            self.schedule(lasted_ms + draw_gap(&mut gaps, mean_ms), Event::Fault(Fault::Incident(position, strikes)));
        }
    }

    #[cold]
    pub(super) fn handle_fault(&mut self, fault: Fault) -> Result<(), InputError> {
        match fault {
            Fault::Takeover => self.take_over()?,
            Fault::NodeReturns(node) => self.node_returns(node)?,
            Fault::NodeCheck(node) => self.check_node(node),
            Fault::Incident(position, strikes) => {
                let lasts_ms = self.strike(&self.scenario.faults.incidents[position as usize].what)?;
                self.plan_repeat(position, strikes + 1, lasts_ms);
            }
            Fault::MasterCrash(app, attempt) if self.is_current(app, attempt) => _ = self.crash_master(app),
            Fault::MasterHang(app, attempt) if self.is_current(app, attempt) => _ = self.silence_master(app),
            Fault::MasterExpiry(app, attempt) if self.is_current(app, attempt) => {
                _ = self.call(Call::ExpireMaster(app));
            }
            Fault::MasterCrash(..) | Fault::MasterHang(..) | Fault::MasterExpiry(..) => {}
            Fault::CaughtUp => self.catch_up(),
        }
        Ok(())
    }

    /// Returns how long its effect lasts.
    fn strike(&mut self, what: &'a Happening) -> Result<Millis, InputError> {
        match what {
            Happening::Outage { nodes, kind, for_ms } => {
                nodes.iter().for_each(|node| self.begin_outage(*node, *kind, *for_ms));
                return Ok(*for_ms);
            }
            Happening::Failover { for_ms } => {
                self.begin_failover(*for_ms);
                return Ok(*for_ms);
            }
            Happening::Join(nodes) => nodes.iter().try_for_each(|spec| self.add_node(spec))?,
            Happening::Job(id, fate) => self.befall(id, fate),
            Happening::Reconfigure(conf) => {
                if let Err(refusal) = self.call(Call::Refresh(conf)) {
                    self.remark(format!("the new configuration was refused, so the old one stayed: {refusal}"));
                }
            }
        }
        Ok(0)
    }

    /// Keeps the run going until a repair. Faults that repeat for ever must not keep a stuck run alive, so one that
    /// began long after the last sign of life does not count.
    fn await_repair(&mut self, at: Millis) {
        if at < NEVER && self.now <= self.hope_until + self.stall_ms() {
            self.faults.repaired_at = self.faults.repaired_at.max(at);
        }
    }

    fn is_current(&self, app: AppId, attempt: u32) -> bool {
        self.rm.cluster().apps.get(app).is_some_and(|app| app.attempt.number == attempt)
    }

    fn remark(&mut self, text: String) {
        let at = format_duration(self.now);
        self.observer.remark(format!("At {at}, {text}."));
    }
}

/// The time to the next of a series of independent faults.
fn draw_gap(stream: &mut ChaCha8Rng, mean_ms: Millis) -> Millis {
    (-libm::log(1.0 - stream.random::<f64>()) * mean_ms as f64) as Millis
}
