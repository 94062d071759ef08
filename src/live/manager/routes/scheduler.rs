//! `/ws/v1/cluster/scheduler`, which has another shape for each scheduler.

use serde_json::{Value, json};

use crate::conf::SchedulerKind;
use crate::live::rest::{Metrics, QueueInfo, percent};

/// In `queues`, the root comes first, and each queue is followed by all that are below it.
pub(super) fn info(kind: SchedulerKind, queues: &[QueueInfo], metrics: &Metrics) -> Value {
    match kind {
        SchedulerKind::Fifo => json!({
            "type": "fifoScheduler",
            "capacity": 1.0,
            "usedCapacity": percent(metrics["allocatedMB"] as f64, metrics["totalMB"] as f64) / 100.0,
            "qstate": "RUNNING",
            "numNodes": metrics["activeNodes"],
            "usedNodeCapacity": metrics["allocatedMB"],
            "availNodeCapacity": metrics["availableMB"],
            "totalNodeCapacity": metrics["totalMB"],
            "numContainers": metrics["containersAllocated"],
        }),
        SchedulerKind::Capacity => {
            let mut root = capacity(queues, &queues[0]);
            root["type"] = "capacityScheduler".into();
            root
        }
        SchedulerKind::Fair => json!({"type": "fairScheduler", "rootQueue": fair(queues)}),
    }
}

/// The subtree of each child of the first queue.
fn children(tree: &[QueueInfo]) -> impl Iterator<Item = &[QueueInfo]> {
    let depth = |queue: &QueueInfo| queue.path.matches('.').count();
    tree[1..].chunk_by(move |_, next| depth(next) > depth(&tree[0]) + 1)
}

fn capacity(tree: &[QueueInfo], parent: &QueueInfo) -> Value {
    let queue = &tree[0];
    let mut info = json!({
        "queueName": queue.name(),
        "queuePath": queue.path,
        "state": queue.state(),
        "capacity": percent(queue.guaranteed_percent, parent.guaranteed_percent),
        "maxCapacity": percent(queue.max_percent, parent.max_percent),
        "usedCapacity": queue.used_capacity(),
        "absoluteCapacity": queue.guaranteed_percent,
        "absoluteMaxCapacity": queue.max_percent,
        "absoluteUsedCapacity": queue.used_percent,
        "numApplications": queue.active_apps + queue.pending_apps,
        "maxParallelApps": queue.max_running_apps.unwrap_or(i32::MAX as u32),
        "resourcesUsed": queue.used,
        "allocatedContainers": queue.containers,
        "pendingContainers": queue.pending_containers,
        "minEffectiveCapacity": queue.guaranteed,
        "maxEffectiveCapacity": queue.maximum,
    });
    if queue.is_leaf {
        info["type"] = "capacitySchedulerLeafQueueInfo".into();
        info["numActiveApplications"] = queue.active_apps.into();
        info["numPendingApplications"] = queue.pending_apps.into();
        info["numContainers"] = queue.containers.into();
        info["maxApplications"] = queue.max_apps.into();
    } else {
        info["queues"] = json!({"queue": Vec::from_iter(children(tree).map(|child| capacity(child, queue)))});
    }
    info
}

fn fair(tree: &[QueueInfo]) -> Value {
    let queue = &tree[0];
    let mut info = json!({
        "queueName": queue.path,
        "maxApps": queue.max_running_apps.unwrap_or(i32::MAX as u32),
        "maxResources": queue.maximum,
        "usedResources": queue.used,
        "steadyFairResources": queue.guaranteed,
        "demandResources": {
            "memory": queue.used.memory + queue.pending.memory,
            "vCores": queue.used.vcores + queue.pending.vcores,
        },
        "allocatedContainers": queue.containers,
        "pendingContainers": queue.pending_containers,
    });
    if queue.is_leaf {
        info["type"] = "fairSchedulerLeafQueueInfo".into();
        info["numActiveApps"] = queue.active_apps.into();
        info["numPendingApps"] = queue.pending_apps.into();
    } else {
        info["childQueues"] = json!({"queue": Vec::from_iter(children(tree).map(fair))});
    }
    info
}
