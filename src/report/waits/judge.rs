//! The cause that holds one ask back at one moment, by tests that only read the ResourceManager.

use super::room::{Offer, Room};
use crate::conf::{CAPACITY_PREFIX, Conf, SchedulerKind};
use crate::model::{InputError, MAX_RESOURCE_TYPES, PartitionId, Resource};
use crate::report::{Amount, Cause, Obstacle};
use crate::rm::scheduler::{Limit, LimitKind};
use crate::rm::{App, Cluster, Demand, ResourceManager};

/// A cause with its numbers, cheap enough to make at every sample.
#[derive(Clone, Copy, Debug)]
pub(super) struct Verdict {
    pub cause: Cause,
    ask: Amount,
    evidence: Evidence,
}

#[derive(Clone, Copy, Debug)]
enum Evidence {
    None,
    Room { partition: PartitionId, resource: usize, total: i64, free: i64 },
    Limit(Limit),
    Delay(&'static str),
}

/// What the configuration makes of every ask.
pub(super) struct Judge {
    /// The setting that makes asks wait for their preferred hosts, if they do.
    delay_setting: Option<&'static str>,
}

/// Where an ask wants its containers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Preference {
    Anywhere,
    Preferred,
    Required,
}

impl Judge {
    pub(super) fn new(conf: &Conf) -> Result<Self, InputError> {
        let table = conf.table();
        let delay_setting = match conf.scheduler()? {
            SchedulerKind::Fifo => None,
            SchedulerKind::Capacity => {
                let node = "yarn.scheduler.capacity.node-locality-delay";
                let rack = "yarn.scheduler.capacity.rack-locality-additional-delay";
                // At its default of -1, the second key still delays off-rack containers.
                if table.int(node, 1)? > 0 { Some(node) } else { (table.int(rack, -1)? != 0).then_some(rack) }
            }
            SchedulerKind::Fair => {
                let keys = match table.bool("yarn.scheduler.fair.continuous-scheduling-enabled", false)? {
                    true => {
                        ["yarn.scheduler.fair.locality-delay-node-ms", "yarn.scheduler.fair.locality-delay-rack-ms"]
                    }
                    false => {
                        ["yarn.scheduler.fair.locality.threshold.node", "yarn.scheduler.fair.locality.threshold.rack"]
                    }
                };
                keys.into_iter().find(|key| table.double(key, 0.0).is_ok_and(|delay| delay > 0.0))
            }
        };
        Ok(Self { delay_setting })
    }

    /// The first cause that applies. `room` must be fresh.
    pub(super) fn verdict(
        &self,
        rm: &ResourceManager,
        room: &mut Room,
        app: &App,
        ask: Demand,
        preference: Preference,
    ) -> Verdict {
        let size = counted_size(rm, ask);
        let offer = room.offer(&size, ask.partition);
        let (cause, evidence) = if offer == Offer::Nothing {
            lack_of_room(rm.cluster(), &size, ask.partition, &room.free_in(ask.partition))
        } else if let Some(limit) = rm.policy().limit_on(rm.cluster(), app, ask) {
            (cause_of(limit.kind), Evidence::Limit(limit))
        } else if offer == Offer::Reserved && !has_reserved_room(rm, app, &size) {
            (Cause::Reserved, Evidence::None)
        } else {
            match (preference, self.delay_setting) {
                (Preference::Required, _) => (Cause::Locality, Evidence::None),
                (Preference::Preferred, Some(setting)) => (Cause::Locality, Evidence::Delay(setting)),
                _ => (Cause::Heartbeat, Evidence::None),
            }
        };
        let ask =
            Amount::Resources { memory_mb: size.memory_mb(), vcores: Some(size.vcores()).filter(|vcores| *vcores > 0) };
        Verdict { cause, ask, evidence }
    }
}

/// The ask's size, without the types that the scheduler ignores.
fn counted_size(rm: &ResourceManager, ask: Demand) -> Resource {
    let size = rm.cluster().size(ask.size);
    let memory_alone = Resource::new(size.memory_mb(), 0);
    if rm.policy().fits(&size, &memory_alone) { memory_alone } else { size }
}

/// The partition is full if, in a type that the ask needs, it is 90% allocated or has less free than the ask.
fn lack_of_room(cluster: &Cluster, size: &Resource, partition: PartitionId, free: &Resource) -> (Cause, Evidence) {
    let total = &cluster.partitions[partition.index()].total;
    let is_full = |&i: &usize| size[i] > 0 && (free[i] < size[i] || free[i] <= total[i] / 10);
    let (cause, resource) = match (0..MAX_RESOURCE_TYPES).find(is_full) {
        Some(resource) => (Cause::ClusterFull, resource),
        None => (Cause::Fragmentation, Resource::MEMORY),
    };
    (cause, Evidence::Room { partition, resource, total: total[resource], free: free[resource] })
}

/// Whether a node that the application itself has reserved now has the room.
fn has_reserved_room(rm: &ResourceManager, app: &App, size: &Resource) -> bool {
    app.attempt.reserved_nodes.iter().any(|node| rm.policy().fits(size, &rm.cluster().node(*node).free))
}

fn cause_of(kind: LimitKind) -> Cause {
    match kind {
        LimitKind::MaxRunningApps => Cause::MaxRunningApps,
        LimitKind::AmLimit => Cause::AmLimit,
        LimitKind::UserLimit => Cause::UserLimit,
        LimitKind::QueueMax => Cause::QueueMax,
        LimitKind::Reserved => Cause::Reserved,
    }
}

impl Verdict {
    /// The verdict with names in place of ids.
    pub(super) fn to_obstacle(self, cluster: &Cluster, user: &str) -> Obstacle {
        let amount = |resource: Option<usize>, number: i64| {
            Some(match resource {
                None => Amount::Apps { apps: number },
                Some(Resource::MEMORY) => Amount::Resources { memory_mb: number, vcores: None },
                Some(Resource::VCORES) => Amount::Vcores { vcores: number },
                Some(_) => Amount::Custom { units: number },
            })
        };
        let bare = Obstacle {
            cause: self.cause,
            ask: self.ask,
            queue: None,
            label: None,
            setting: None,
            limit: None,
            held: None,
        };
        match self.evidence {
            Evidence::None => bare,
            Evidence::Delay(setting) => Obstacle { setting: Some(setting.into()), ..bare },
            Evidence::Room { partition, resource, total, free } => Obstacle {
                label: (partition != PartitionId::DEFAULT).then(|| cluster.label_name(partition).into()),
                limit: amount(Some(resource), total),
                held: amount(Some(resource), total - free),
                ..bare
            },
            Evidence::Limit(limit) => {
                let queue = limit.queue.map(|queue| cluster.queues.path(queue));
                let prefix = if cluster.site.scheduler == SchedulerKind::Fair { "fair." } else { CAPACITY_PREFIX };
                let setting = match queue {
                    Some(queue) => format!("{prefix}{queue}.{}", limit.setting),
                    None => format!("{prefix}user.{user}.{}", limit.setting),
                };
                Obstacle {
                    queue: queue.map(str::to_owned),
                    // Reservations that use up a queue are not the fault of its maximum.
                    setting: (limit.kind != LimitKind::Reserved).then_some(setting),
                    limit: amount(limit.resource, limit.limit),
                    held: amount(limit.resource, limit.held),
                    ..bare
                }
            }
        }
    }
}
