//! Use and demand over time, in a bounded number of steps.

use serde::{Deserialize, Serialize};

use crate::model::Millis;

/// Averages over steps of equal length from time 0. The last step stops at `end_ms`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    pub step_ms: Millis,
    pub end_ms: Millis,
    /// The memory of the nodes in service, for each step.
    pub cluster_memory_mb: Vec<f64>,
    /// By path.
    pub queues: Vec<QueueTimeline>,
}

/// One queue's load in each step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QueueTimeline {
    pub queue: String,
    pub loads: Vec<Load>,
}

/// What a queue held and asked for, averaged over a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub memory_mb: f64,
    pub vcores: f64,
    pub containers: f64,
    /// The memory of the unmet asks.
    pub pending_mb: f64,
    /// The applications with an unmet ask.
    pub held_apps: f64,
}

impl Timeline {
    /// The share of the cluster's memory that was in use, averaged over the time that applications were held back.
    pub(super) fn memory_share_while_held(&self) -> f64 {
        let (mut used, mut offered) = (0.0, 0.0);
        for (step, cluster_mb) in self.cluster_memory_mb.iter().enumerate() {
            let load = self.total(step);
            used += load.memory_mb * load.held_apps;
            offered += cluster_mb * load.held_apps;
        }
        super::ratio(used, offered)
    }

    /// The load of all queues together in one step.
    pub fn total(&self, step: usize) -> Load {
        self.queues.iter().map(|queue| queue.loads[step]).fold(Load::default(), |sum, load| Load {
            memory_mb: sum.memory_mb + load.memory_mb,
            vcores: sum.vcores + load.vcores,
            containers: sum.containers + load.containers,
            pending_mb: sum.pending_mb + load.pending_mb,
            held_apps: sum.held_apps + load.held_apps,
        })
    }
}
