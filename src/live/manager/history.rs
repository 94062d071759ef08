//! What applications ran, kept so that it can be saved as a workload for the simulator.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::active::Active;
use super::journal::{Blob, decode};
use super::record::Record;
use crate::live::Problem;
use crate::live::protocol::{Amounts, FinalStatus};
use crate::model::{AskKey, ContainerId, Millis, SizeId};
use crate::rm::{Cluster, Container};
use crate::workload::{Job, JobStream, Master, Node, Recorded, Stage, write_workload};

/// Containers of one priority and size that were asked for together.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Wave {
    asked_at: Millis,
    ended_at: Millis,
    priority: i32,
    size: Amounts,
    durations_ms: Vec<Millis>,
}

/// One application's work, as far as this ResourceManager has seen it.
#[derive(Debug, Default)]
pub(super) struct Work {
    /// When each key last went from wanting nothing to wanting something.
    asked_at: FxHashMap<AskKey, Millis>,
    /// For each running container, when it was asked for and when it was handed over.
    running: FxHashMap<ContainerId, (Millis, Millis)>,
    waves: BTreeMap<(Millis, AskKey, SizeId), Wave>,
}

impl Work {
    pub fn note_ask(&mut self, key: AskKey, now: Millis) {
        self.asked_at.insert(key, now);
    }

    pub fn note_start(&mut self, container: &Container, now: Millis) {
        self.running.insert(container.id, (self.asked_at.get(&container.key).copied().unwrap_or(now), now));
    }

    /// Work that the cluster threw away is not the application's, so it does not count.
    pub fn note_end(&mut self, cluster: &Cluster, container: &Container, counts: bool) {
        let Some((asked_at, started_at)) = self.running.remove(&container.id).filter(|_| counts) else { return };
        let wave = self.waves.entry((asked_at, container.key, container.size)).or_insert_with(|| Wave {
            asked_at,
            ended_at: 0,
            priority: container.key.priority,
            size: cluster.site.resource_types.describe(&cluster.size(container.size)).into(),
            durations_ms: Vec::new(),
        });
        wave.ended_at = cluster.now;
        wave.durations_ms.push(cluster.now - started_at);
    }

    pub fn into_blob(self) -> Vec<u8> {
        super::journal::encode(&self.waves.into_values().collect::<Vec<_>>())
    }
}

impl Active {
    /// The nodes and the applications that are done, in our workload format.
    pub fn workload(&mut self) -> Result<Vec<u8>, Problem> {
        let ran: Vec<&Record> = (self.apps.values().map(|entry| &entry.record))
            .filter(|record| record.is_done && !record.attempts.is_empty())
            .collect();
        let first = ran.iter().map(|record| record.submitted_at).min();
        let first = first.ok_or_else(|| Problem::not_found("no application has ended yet"))?;
        let mut jobs = Vec::new();
        for record in ran {
            let blob = self.journal.read_blob(Blob::Work, record.id.id, record.work_pieces);
            let waves = blob.and_then(|blob| decode(&blob)).map_err(|fault| Problem::unavailable(fault.error()))?;
            jobs.push(job(record, waves, first, self.master_heartbeat_ms()));
        }
        jobs.sort_by_key(|job| job.submit_ms);
        let stream = JobStream { hosts: [].into(), jobs: Box::new(jobs.into_iter().map(|job| Ok(job.into()))) };
        let mut file = Vec::new();
        write_workload(&mut file, &nodes(self.rm.cluster()), stream).map_err(Problem::internal)?;
        Ok(file)
    }
}

fn nodes(cluster: &Cluster) -> Vec<Node> {
    let described = cluster.live_nodes().map(|node| Node {
        name: cluster.node_name(node.id).into(),
        rack: cluster.place_name(node.rack).into(),
        memory_mb: Some(node.registered.memory_mb()),
        vcores: Some(node.registered.vcores()),
        custom: cluster.site.resource_types.describe(&node.registered).custom,
        label: Some(cluster.label_name(node.partition).to_owned()).filter(|label| !label.is_empty()),
        label_is_shared: false,
    });
    described.collect()
}

/// `waves` are in the order asked. Each becomes a stage that follows the last one to have ended before its ask.
fn job(record: &Record, waves: Vec<Wave>, origin: Millis, heartbeat_ms: Millis) -> Job {
    let (asked, ended_at) = (&record.asked, record.outcome.as_ref().map_or(record.submitted_at, |outcome| outcome.at));
    let launched_at = record.attempts.iter().find_map(|attempt| attempt.launched_at).unwrap_or(ended_at);
    let first_ask = waves.first().map_or(launched_at, |wave| wave.asked_at);
    let last_end = waves.iter().map(|wave| wave.ended_at).max().unwrap_or(first_ask);
    let (mut stages, mut by_end) = (Vec::new(), BTreeMap::new());
    for (position, wave) in waves.into_iter().enumerate() {
        let before = by_end.range(..=wave.asked_at).next_back();
        let mut stage = Stage {
            name: format!("wave{}", position + 1).into(),
            after: before.map(|(_, position)| *position).into_iter().collect(),
            delay_ms: wave.asked_at - before.map_or(first_ask, |(ended_at, _)| *ended_at),
            size: wave.size.size(),
            priority: Some(wave.priority),
            ..Stage::default()
        };
        wave.durations_ms.iter().for_each(|duration_ms| stage.tasks.push(*duration_ms, &[]));
        by_end.insert(wave.ended_at, position);
        stages.push(stage);
    }
    Job {
        id: record.id.to_string(),
        name: Some(asked.name.clone()),
        user: asked.user.as_str().into(),
        queue: asked.queue.as_str().into(),
        submit_ms: record.submitted_at - origin,
        priority: asked.priority,
        label: asked.label.as_deref().map(Into::into),
        master: Master {
            size: asked.master.size(),
            startup_ms: Some((first_ask - launched_at).max(0)),
            exit_ms: Some((ended_at - last_end).max(0)),
            heartbeat_ms: Some(heartbeat_ms),
            task_launch_ms: Some(0),
            ..Master::default()
        },
        stages,
        recorded: Recorded {
            runtime_ms: Some((ended_at - record.submitted_at).max(0)),
            memory_mb_seconds: Some(record.usage.memory_mb_ms / 1000),
            vcore_seconds: Some(record.usage.vcore_ms / 1000),
            kind: Some(asked.kind.as_str().into()),
            failed: record.outcome.as_ref().is_none_or(|outcome| outcome.status != FinalStatus::Succeeded),
            ..Recorded::default()
        },
        ..Job::default()
    }
}
