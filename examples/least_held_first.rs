//! A scheduling policy of one's own: the application that holds the least memory goes first.
//!
//!     cargo run --release --example least_held_first -- scenarios/small-job-stuck.toml

use std::path::PathBuf;

use yarnsim::conf::Conf;
use yarnsim::model::{AppId, InputError, Locality, NodeId, PartitionId, QueueId, Resource};
use yarnsim::report;
use yarnsim::rm::scheduler::{Admission, Policy, QueueView, check_size};
use yarnsim::rm::{App, Cluster, KeySlot, Refusal, Submission};
use yarnsim::scenario::Loader;
use yarnsim::sim::Options;

/// It keeps the trait's defaults for skipping, so it is offered every heartbeat.
struct LeastHeldFirst {
    queue: QueueId,
}

impl LeastHeldFirst {
    fn build(_: &Conf, cluster: &mut Cluster) -> Result<Box<dyn Policy>, InputError> {
        Ok(Box::new(Self { queue: cluster.queues.add("root.default") }))
    }

    fn check(cluster: &Cluster, size: Resource) -> Result<Resource, Refusal> {
        check_size(cluster, &size, &cluster.maximum_allocation()).map(|()| size)
    }

    /// The application's most urgent key, if its containers fit on the node.
    fn fitting_key(cluster: &Cluster, app: &App, node: NodeId) -> Option<KeySlot> {
        let slot = *app.attempt.asks.active().first()?;
        cluster.size(app.attempt.asks[slot].any.size).fits_in(&cluster.node(node).free).then_some(slot)
    }
}

impl Policy for LeastHeldFirst {
    fn admit(&mut self, cluster: &mut Cluster, submission: &Submission, _: bool) -> Result<Admission, Refusal> {
        let master = Self::check(cluster, submission.master)?;
        Ok(Admission {
            queue: self.queue,
            priority: 0,
            master,
            master_partition: PartitionId::DEFAULT,
            lifetime_ms: None,
        })
    }

    fn normalise(&self, cluster: &Cluster, _: &App, size: Resource) -> Result<Resource, Refusal> {
        Self::check(cluster, size)
    }

    fn offer(&mut self, cluster: &mut Cluster, node: NodeId) {
        let candidates = cluster.apps.iter().filter_map(|(_, app)| Some((app, Self::fitting_key(cluster, app, node)?)));
        if let Some((app, slot)) = candidates.min_by_key(|(app, _)| app.attempt.used.memory_mb()) {
            cluster.grant(app.id, slot, node, Locality::Any, app.attempt.asks[slot].any.size);
        }
    }

    fn headroom(&mut self, cluster: &Cluster, _: AppId) -> Resource {
        cluster.total - cluster.used
    }

    fn describe(&self, cluster: &Cluster, queue: QueueId, _: PartitionId) -> QueueView {
        let (guaranteed, maximum) = (cluster.total, cluster.total);
        QueueView { is_leaf: queue == self.queue, guaranteed, maximum, ..QueueView::default() }
    }
}

fn main() -> Result<(), InputError> {
    let path = std::env::args_os().nth(1).map_or("scenarios/small-job-stuck.toml".into(), PathBuf::from);
    let scenario = Loader::default().read(&path)?.recipe.build()?;
    let own = Options { policy: Some(LeastHeldFirst::build), ..Options::default() };
    for (name, options) in [("as configured", Options::default()), ("least held first", own)] {
        let longest_ms = report::measure(&scenario, &options, None)?.apps.iter().filter_map(|app| app.wait_ms).max();
        println!("{name}: the longest wait is {} s", longest_ms.unwrap_or(0) / 1000);
    }
    Ok(())
}
