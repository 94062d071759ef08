//! What a scheduler must decide, and Hadoop's three answers.

mod capacity;
mod fair;
mod fifo;
mod roster;
mod running_caps;
mod view;

pub use view::{Limit, LimitKind, QueueView};

use super::{App, Cluster, Container, ContainerState, Demand, DemandChange, Rank, Reason, Refusal, Submission, Tick};
use crate::conf::{Conf, SchedulerKind};
use crate::model::{
    AppId, Ask, ContainerId, Depth, Exit, InputError, Millis, NEVER, NodeId, PartitionId, QueueId, Resource,
};

/// Builds a policy, and adds its queues to the cluster's tree. It is called again after a restart.
pub type PolicyBuilder = fn(&Conf, &mut Cluster) -> Result<Box<dyn Policy>, InputError>;

/// Builds the scheduler that the configuration selects.
pub(super) fn configured(conf: &Conf, cluster: &mut Cluster) -> Result<Box<dyn Policy>, InputError> {
    match cluster.site.scheduler {
        SchedulerKind::Fifo => Ok(Box::new(fifo::Fifo::new(cluster))),
        SchedulerKind::Capacity => Ok(Box::new(capacity::Capacity::new(conf, cluster)?)),
        SchedulerKind::Fair => Ok(Box::new(fair::Fair::new(conf, cluster)?)),
    }
}

/// The terms on which an application is accepted.
#[derive(Clone, Copy, Debug)]
pub struct Admission {
    pub queue: QueueId,
    pub priority: i32,
    /// The ApplicationMaster's size, normalised.
    pub master: Resource,
    pub master_partition: PartitionId,
    /// How long it may live, counted from its submission.
    pub lifetime_ms: Option<Millis>,
}

/// A scheduler's policy: who is admitted, and who gets each node's room.
///
/// The ResourceManager keeps nodes, asks and containers in the [`Cluster`], and tells the policy of every change that
/// the policy did not make itself. The policy acts through [`Cluster::grant`], [`Cluster::reserve`],
/// [`Cluster::unreserve`], [`Cluster::mark_for_preemption`] and [`Policy::end_container`].
///
/// An application's life: [`admit`](Self::admit); then for each attempt [`attempt_added`](Self::attempt_added), the
/// ask for its ApplicationMaster, any number of grants, and [`attempt_removed`](Self::attempt_removed); last
/// [`app_removed`](Self::app_removed).
#[expect(unused_variables, reason = "the defaults name their parameters for implementers")]
pub trait Policy: Send {
    /// Places and checks a new application. One that is being recovered names its queue in full, and is not checked.
    fn admit(&mut self, cluster: &mut Cluster, submission: &Submission, recovering: bool)
    -> Result<Admission, Refusal>;

    /// The application is in the cluster, and its new attempt has no asks yet.
    fn attempt_added(&mut self, cluster: &mut Cluster, app: AppId) {}

    /// The attempt's containers, reservations and asks are gone, each with its own notice.
    fn attempt_removed(&mut self, cluster: &mut Cluster, app: AppId) {}

    /// The application is about to leave the cluster.
    fn app_removed(&mut self, cluster: &mut Cluster, app: AppId) {}

    /// Checks the size of an ask and rounds it.
    fn normalise(&self, cluster: &Cluster, app: &App, size: Resource) -> Result<Resource, Refusal>;

    /// The partition for a `*` row, given the label of the ask or else of the application.
    fn partition_for(&self, cluster: &Cluster, app: &App, label: Option<PartitionId>) -> Result<PartitionId, Refusal> {
        refuse_labels(label.is_some_and(|label| label != PartitionId::DEFAULT))
    }

    /// A `*` row was replaced, even if by its equal, or got a container back.
    fn demand_changed(&mut self, cluster: &mut Cluster, app: AppId, change: DemandChange) {}

    /// These rows have been stored, in one call.
    fn asks_stored(&mut self, cluster: &mut Cluster, app: AppId, asks: &[Ask]) {}

    /// The end of every allocate call, the ResourceManager's own for the ApplicationMaster's container included.
    fn master_called(&mut self, cluster: &mut Cluster, app: AppId, sent: Sent) {}

    /// What the application is told that it could still get. Asked after [`master_called`](Self::master_called), and
    /// only if the ApplicationMaster cares, so it must not change any decision.
    fn headroom(&mut self, cluster: &Cluster, app: AppId) -> Resource;

    /// Whether a preemption warning is repeated in every reply, or given once.
    fn repeats_warnings(&self) -> bool {
        false
    }

    /// A node's heartbeat, after its launches and completions: the moment to grant containers.
    fn offer(&mut self, cluster: &mut Cluster, node: NodeId);

    /// A container has ended, and no longer counts for its application.
    fn container_ended(&mut self, cluster: &mut Cluster, container: &Container) {}

    /// A node is going that had not yet reported the end of a container, and the container's application is there.
    fn container_ended_again(&mut self, size: Resource) {}

    /// A running container was reported after a restart. It counts whatever the limits say.
    fn container_recovered(&mut self, cluster: &mut Cluster, container: &Container) {}

    /// Drops the node's reservation, because the node or the attempt is going.
    fn cancel_reservation(&mut self, cluster: &mut Cluster, node: NodeId) {
        cluster.unreserve(node);
    }

    /// The node has joined, left (see its state) or changed size. The cluster's totals already show it.
    fn node_changed(&mut self, cluster: &mut Cluster, node: NodeId) {}

    /// Whether node labels divide the cluster. If not, every node is in the default partition.
    fn uses_labels(&self) -> bool {
        false
    }

    /// Checks a move and does the scheduler's side of it. The application's `queue` is changed afterwards.
    fn move_app(&mut self, cluster: &mut Cluster, app: AppId, queue: &str) -> Result<QueueId, Refusal> {
        Err(Reason::Queue.because("this scheduler does not move applications"))
    }

    /// Checks a new priority, stores it in the application and refiles that.
    fn set_priority(&mut self, cluster: &mut Cluster, app: AppId, priority: i32) -> Result<(), Refusal> {
        Ok(())
    }

    /// Whether a user other than the owner may administer the applications of a queue.
    fn may_administer(&self, cluster: &Cluster, queue: QueueId, user: &str) -> bool {
        true
    }

    /// Takes on a new configuration, or keeps the old one and says why.
    fn refresh(&mut self, cluster: &mut Cluster, conf: &Conf) -> Result<(), InputError> {
        Ok(())
    }

    /// Its background work, with intervals above 0. Asked at the start and after each refresh.
    fn ticks(&self) -> Vec<(Tick, Millis)> {
        Vec::new()
    }

    fn tick(&mut self, cluster: &mut Cluster, tick: Tick) {}

    /// The time before which this tick would change nothing, unless another call came first; [`NEVER`] if none would.
    fn tick_useful_from(&self, cluster: &Cluster, tick: Tick) -> Millis {
        NEVER
    }

    /// How much the node has to offer. Asked at the end of a call in which its room or reservation changed, it
    /// heartbeat, or [`Cluster::rerank`] named it. The default skips no heartbeat.
    fn rank(&self, cluster: &Cluster, node: NodeId) -> Rank {
        Rank::ALWAYS
    }

    /// The least rank at which a heartbeat in the partition could change anything. Asked after every call.
    fn wanted_rank(&self, cluster: &Cluster, partition: PartitionId) -> Rank {
        Rank::LOWEST
    }

    /// A hint that the application is about to call, or to lose a container.
    fn prefetch(&self, app: AppId, depth: Depth) {}

    /// A hint that the node is about to heartbeat.
    fn prefetch_node(&self, node: NodeId) {}

    /// Time is about to pass. `skipped_in` counts the heartbeats that are being left out in a partition because their
    /// nodes are below the wanted rank, but not idle.
    fn count_skipped(&mut self, skipped_in: &dyn Fn(PartitionId) -> u64) {}

    /// Whether a container fits in that much room, counting the resource types that this scheduler counts.
    fn fits(&self, size: &Resource, room: &Resource) -> bool {
        size.fits_in(room)
    }

    /// The first limit, in the order of [`LimitKind`], that keeps the application from this ask.
    ///
    /// It must read only state that is the same with and without skipping: no caches and no delay counters.
    fn limit_on(&self, cluster: &Cluster, app: &App, ask: Demand) -> Option<Limit> {
        None
    }

    /// A queue's settings and use in a partition, under the same rule as [`limit_on`](Self::limit_on).
    fn describe(&self, cluster: &Cluster, queue: QueueId, partition: PartitionId) -> QueueView;

    /// Ends a container, if it is live, with all that follows from that. Not meant to be overridden.
    fn end_container(&mut self, cluster: &mut Cluster, id: ContainerId, exit: Exit) {
        let Some(container) = cluster.end(id, exit) else { return };
        self.container_ended(cluster, &container);
        if container.state == ContainerState::Allocated {
            let change = cluster.ask_again(&container);
            self.demand_changed(cluster, id.app, change);
        }
    }
}

/// What an allocate call changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sent {
    /// Host, rack or `*` rows.
    pub rows: bool,
    /// Hosts or racks on the blacklist.
    pub blacklist: bool,
}

/// Refuses a size that is negative or above the maximum in any type.
pub fn check_size(cluster: &Cluster, size: &Resource, maximum: &Resource) -> Result<(), Refusal> {
    let types = cluster.site.resource_types.names();
    let Some(i) = (0..types.len()).find(|i| !(0..=maximum[*i]).contains(&size[*i])) else { return Ok(()) };
    let (name, asked, most) = (&types[i], size[i], maximum[i]);
    Err(Reason::Resource.because(format!(
        "a container asks for {asked} {name}, and the maximum allocation (never above the largest node) is {most}"
    )))
}

/// Raises an amount to the minimum, rounds it up to a multiple of `step` (0 means any), and caps it.
#[inline]
pub fn round_amount(amount: i64, minimum: i64, step: i64, maximum: i64) -> i64 {
    let amount = amount.max(minimum);
    if step > 0 { amount.saturating_add(step - 1) / step * step } else { amount }.min(maximum)
}

/// The answer to a label of a scheduler that has no partitions.
pub fn refuse_labels(has_label: bool) -> Result<PartitionId, Refusal> {
    if has_label {
        return Err(Reason::Label.because("only the Capacity scheduler serves asks with a node label"));
    }
    Ok(PartitionId::DEFAULT)
}
