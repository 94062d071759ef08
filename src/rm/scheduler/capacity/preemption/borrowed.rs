//! What a leaf holds of a shared label without having asked for it. A round takes that first.
//!
//! Hadoop keeps a list of it, in which a container that began as a reservation is still that reservation: a stand-in.
//! To kill a stand-in leaves the container running, and drops any reservation that its key has on the node by then.
//! The list then loses the stand-in, and keeps the dropped reservation as another.

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::Capacity;
use super::picks::Victim;
use crate::model::{ContainerId, PartitionId, QueueId};
use crate::rm::{Cluster, Container, KeySlot};

/// Where Hadoop's lists differ from what the leaves hold.
#[derive(Debug, Default)]
pub(super) struct StandIns {
    for_containers: FxHashSet<ContainerId>,
    /// Containers that run on, and are no longer listed.
    unlisted: FxHashSet<ContainerId>,
    for_nothing: FxHashMap<ContainerId, (Victim, KeySlot)>,
}

impl StandIns {
    pub fn forget_those_gone(&mut self, cluster: &Cluster) {
        self.for_containers.retain(|id| cluster.container(*id).is_some());
        self.unlisted.retain(|id| cluster.container(*id).is_some());
    }
}

impl Capacity {
    #[inline]
    pub(in super::super) fn note_fulfilled(&mut self, container: &Container) {
        if container.partition != container.asked_partition() && self.conf.preemption.is_some() {
            self.monitor.stand_ins.for_containers.insert(container.id);
        }
    }

    /// Hadoop's list for one partition, the newest first.
    pub(super) fn borrowed(&self, cluster: &Cluster, leaf: QueueId, partition: PartitionId) -> Vec<Victim> {
        if cluster.partitions[partition.index()].is_exclusive {
            return Vec::new();
        }
        let (stand_ins, mut borrowed) = (&self.monitor.stand_ins, Vec::new());
        for app in self.leaf(leaf).apps() {
            let containers = cluster.containers_of(app).map(|held| Victim::of_container(cluster, held));
            let reservations = cluster.reservations_of(app).map(|held| Victim::of_reservation(cluster, held));
            for victim in containers.chain(reservations).filter(|victim| !stand_ins.unlisted.contains(&victim.id)) {
                let is_moved = self.apps[app].moved_at.is_some_and(|moved_at| victim.made_at <= moved_at);
                let is_stand_in = !is_moved && stand_ins.for_containers.contains(&victim.id);
                borrowed.push(Victim { is_stand_in, ..victim });
            }
        }
        borrowed.extend(stand_ins.for_nothing.values().map(|(victim, _)| victim).filter(|victim| victim.queue == leaf));
        borrowed.retain(|victim| victim.partition == partition && victim.asked_partition == PartitionId::DEFAULT);
        borrowed.sort_unstable_by_key(|victim| std::cmp::Reverse(victim.id));
        borrowed
    }

    pub(super) fn kill_stand_in(&mut self, cluster: &mut Cluster, victim: &Victim) {
        let (stand_ins, id) = (&mut self.monitor.stand_ins, victim.id);
        let slot =
            cluster.container(id).map(|held| held.slot).or(stand_ins.for_nothing.get(&id).map(|(_, slot)| *slot));
        let on_node = cluster.node(victim.node).reservation;
        let is_of_key = |held: ContainerId, key| (held.app, held.attempt, Some(key)) == (id.app, id.attempt, slot);
        if let Some(dropped) = on_node.filter(|held| is_of_key(held.id, held.slot)) {
            stand_ins.for_nothing.remove(&id);
            stand_ins.unlisted.insert(id);
            let stand_in = Victim { is_stand_in: true, ..Victim::of_reservation(cluster, &dropped) };
            stand_ins.for_nothing.insert(dropped.id, (stand_in, dropped.slot));
            self.drop_reservation(cluster, victim.node);
        }
    }
}
