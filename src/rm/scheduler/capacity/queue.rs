//! What the scheduler keeps for every queue, and how a queue comes to be.

use std::sync::Arc;

use super::Capacity;
use super::by_partition::ByPartition;
use super::calculator::Calculator;
use super::leaf::Leaf;
use crate::conf::capacity::{LabelAccess, LeafConf, QueueConf, ShareConf};
use crate::model::{Millis, NEVER, PartitionId, QueueId, Resource};
use crate::rm::Cluster;

/// How a queue came to exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Creation {
    Declared,
    /// On demand, by a managed parent.
    Managed,
    /// On demand, with a weight.
    Flexible,
}

/// What the applications below a queue hold and want in one partition.
#[derive(Clone, Debug, Default)]
pub(super) struct Usage {
    /// Containers and reservations.
    pub used: Resource,
    /// The ask keys that want containers, those of applications that are not activated included.
    pub asking_keys: u32,
    pub reserved: Resource,
    /// What lazy preemption may kill at any time.
    pub condemned: Resource,
}

#[derive(Debug)]
pub(super) struct Queue {
    pub usage: ByPartition<Usage>,
    pub parent: Option<QueueId>,
    pub is_leaf: bool,
    pub orders_by_priority: bool,
    pub conf: Arc<QueueConf>,
    /// The partitions that are configured for it.
    pub partitions: Vec<(PartitionId, ShareConf)>,
    /// The labels that it may use; `None` for all.
    pub open_partitions: Option<Vec<PartitionId>>,
    /// For asks that name no label.
    pub default_partition: PartitionId,
    pub creation: Creation,
    pub is_stopped: bool,
    /// Hadoop learns the ACLs of an auto-created queue, and counts its condemned, only from the next refresh on.
    pub is_registered: bool,
    /// Since when another queue has the same last name.
    pub name_shared_since: Millis,
    /// The applications below it.
    pub apps: i32,
    pub last_used_at: Millis,
    /// Whether the last round of the deletion monitor found it empty.
    pub is_marked_unused: bool,
}

impl Queue {
    fn new(conf: Arc<QueueConf>) -> Self {
        Self {
            usage: ByPartition::default(),
            parent: None,
            is_leaf: false,
            orders_by_priority: false,
            conf,
            partitions: Vec::new(),
            open_partitions: None,
            default_partition: PartitionId::DEFAULT,
            creation: Creation::Declared,
            is_stopped: false,
            is_registered: false,
            name_shared_since: NEVER,
            apps: 0,
            last_used_at: 0,
            is_marked_unused: false,
        }
    }

    #[inline]
    pub fn may_use(&self, partition: PartitionId) -> bool {
        partition == PartitionId::DEFAULT || self.open_partitions.as_ref().is_none_or(|open| open.contains(&partition))
    }

    pub fn share_conf(&self, partition: PartitionId) -> Option<&ShareConf> {
        self.partitions.iter().find(|(configured, _)| *configured == partition).map(|(_, share)| share)
    }

    pub fn master_fraction(&self, partition: PartitionId) -> f32 {
        self.share_conf(partition).map_or(0.0, |conf| conf.master_fraction)
    }

    /// What the ApplicationMasters of a leaf may hold, if it could grow to `reach` in the default partition.
    pub fn master_limit(
        &self,
        calc: &Calculator,
        partition: PartitionId,
        guarantee: &Resource,
        reach: &Resource,
    ) -> Resource {
        let base = if partition == PartitionId::DEFAULT && calc.fits(guarantee, reach) { reach } else { guarantee };
        calc.mul_up(base, self.master_fraction(partition).into())
    }

    /// The settings of a queue that holds applications.
    #[inline]
    pub fn leaf_conf(&self) -> &LeafConf {
        self.conf.leaf.as_ref().expect("a queue stays a leaf while it has applications")
    }
}

impl Capacity {
    #[inline]
    pub(super) fn queue(&self, queue: QueueId) -> &Queue {
        &self.queues[queue.index()]
    }

    #[inline]
    pub(super) fn usage(&self, queue: QueueId, partition: PartitionId) -> &Usage {
        &self.queues[queue.index()].usage[partition]
    }

    /// Changes a queue and each of its ancestors.
    #[inline]
    pub(super) fn for_lineage(&mut self, queue: QueueId, mut change: impl FnMut(&mut Queue)) {
        let mut next = Some(queue);
        while let Some(id) = next {
            let queue = &mut self.queues[id.index()];
            change(queue);
            next = queue.parent;
        }
    }

    /// The queue that a full path or an unambiguous last name means.
    pub(super) fn find_queue(&self, cluster: &Cluster, name: &str) -> Option<QueueId> {
        cluster.queues.find(self.directory.find(name)?.0)
    }

    /// Creates the queue, or gives the existing one new settings. Its capacities are worked out later.
    pub(super) fn install(&mut self, cluster: &mut Cluster, conf: Arc<QueueConf>, creation: Creation) -> QueueId {
        let is_new = cluster.queues.find(&conf.path).is_none();
        let id = cluster.queues.add(&conf.path);
        let count = cluster.queues.id_count();
        self.queues.resize_with(count, || Queue::new(conf.clone()));
        self.leaves.resize_with(count, Leaf::default);
        self.directory.insert(&conf);
        self.note_namesakes(cluster, conf.name());

        let queue = &mut self.queues[id.index()];
        let is_new = is_new || queue.is_leaf != conf.leaf.is_some();
        queue.partitions =
            conf.shares.iter().map(|(label, share)| (cluster.intern_label(label), share.clone())).collect();
        queue.open_partitions = match &conf.labels {
            LabelAccess::All => None,
            LabelAccess::Only(labels) => Some(labels.iter().map(|label| cluster.intern_label(label)).collect()),
        };
        queue.default_partition = cluster.intern_label(conf.default_label.as_deref().unwrap_or_default());
        (queue.parent, queue.is_leaf, queue.creation) = (cluster.queues.parent(id), conf.leaf.is_some(), creation);
        (queue.orders_by_priority, queue.conf) = (conf.orders_by_priority, conf);
        if is_new {
            (queue.is_stopped, queue.is_registered) = (queue.conf.starts_stopped, false);
            (queue.last_used_at, queue.is_marked_unused) = (cluster.now, false);
        }
        self.caps.set_queue(id, queue.parent, queue.is_leaf, queue.conf.max_parallel_apps);
        self.shares.configure(&self.queues, id, is_new);
        if self.queue(id).is_leaf {
            self.configure_leaf(cluster, id, is_new);
        }
        id
    }

    /// Deletes a queue and all below it. Applications that are still in them keep what they hold, and get no more.
    pub(super) fn uninstall(&mut self, cluster: &mut Cluster, queue: QueueId) {
        for child in cluster.queues.children(queue).to_vec() {
            self.uninstall(cluster, child);
        }
        self.directory.remove(&self.queues[queue.index()].conf);
        cluster.queues.remove(queue);
        if self.queue(queue).apps == 0 {
            self.caps.remove_queue(queue);
        }
        self.queues[queue.index()].name_shared_since = NEVER;
        self.note_namesakes(cluster, self.queue(queue).conf.clone().name());
    }

    fn note_namesakes(&mut self, cluster: &Cluster, name: &str) {
        let paths = self.directory.paths_named(name);
        // Those in between have been noted before.
        for id in paths.iter().take(1).chain(paths.last()).filter_map(|path| cluster.queues.find(path)) {
            let since = &mut self.queues[id.index()].name_shared_since;
            *since = if paths.len() > 1 { cluster.now.min(*since) } else { NEVER };
        }
    }
}
