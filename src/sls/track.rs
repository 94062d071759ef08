//! `realtimetrack.json`: the cluster and its queues, once a second.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use atomic_write_file::AtomicWriteFile;

use crate::model::units::{format_count, format_duration};
use crate::model::{InputError, Millis, NEVER, QueueId, Resource, next_on_grid};
use crate::rm::{AttemptState, Cluster, ResourceManager};
use crate::scenario::Scenario;

const INTERVAL_MS: Millis = 1000;
/// A longer time without any application is left out, so that a trace with wide gaps fills no disk.
const MAX_IDLE_MS: Millis = 3_600_000;
/// The series stops at this size.
const MAX_BYTES: usize = 1 << 30;

pub(super) struct Track {
    path: PathBuf,
    out: BufWriter<AtomicWriteFile>,
    /// The first error in writing. Nothing is written after it.
    written: io::Result<()>,
    bytes: usize,
    next_ms: Millis,
    /// The queues that the trace names and that have not been looked up.
    named_queues: Vec<Arc<str>>,
    /// What each queue that has been named or used holds.
    queues: BTreeMap<QueueId, Resource>,
}

impl Track {
    pub fn create(path: &Path, scenario: &Scenario) -> Result<Self, InputError> {
        let mut out = BufWriter::new(AtomicWriteFile::open(path).map_err(|error| InputError::io(path, &error))?);
        let (written, named_queues) = (out.write_all(b"["), scenario.workload.queues());
        Ok(Self { path: path.into(), out, written, bytes: 0, next_ms: 0, named_queues, queues: BTreeMap::new() })
    }

    pub fn next_ms(&self) -> Millis {
        if self.written.is_ok() && self.bytes < MAX_BYTES { self.next_ms } else { NEVER }
    }

    pub fn sample(&mut self, until: Millis, rm: &ResourceManager) {
        let fields = self.fields(rm.cluster());
        let is_long_idle = rm.cluster().apps.is_empty() && until - self.next_ms > MAX_IDLE_MS;
        while self.next_ms() < until {
            let separator = if self.bytes == 0 { "" } else { "," };
            let sample = format!("{separator}{{\"time\":{}{fields}}}\n", self.next_ms);
            self.written = self.out.write_all(sample.as_bytes());
            self.bytes += sample.len();
            self.next_ms = next_on_grid(0, INTERVAL_MS, if is_long_idle { until } else { self.next_ms + 1 });
        }
    }

    /// Returns what to tell the user if the series was cut short.
    pub fn finish(mut self) -> Result<Option<String>, InputError> {
        let (megabytes, at) = (format_count((MAX_BYTES >> 20) as i64), format_duration(self.next_ms));
        let note = (self.bytes >= MAX_BYTES)
            .then(|| format!("realtimetrack.json stops at {at}, having reached {megabytes} MB."));
        let closed =
            self.written.and_then(|()| self.out.write_all(b"]\n")).and_then(|()| self.out.into_inner()?.commit());
        closed.map(|()| note).map_err(|error| InputError::io(&self.path, &error))
    }

    /// All but the time, each field with a comma before it.
    fn fields(&mut self, cluster: &Cluster) -> String {
        for name in std::mem::take(&mut self.named_queues) {
            let is_named = |queue: &QueueId| {
                let path = cluster.queues.path(*queue);
                path.strip_suffix(&*name).is_some_and(|parent| parent.is_empty() || parent.ends_with('.'))
            };
            self.queues.extend(cluster.queues.iter().find(is_named).map(|queue| (queue, Resource::ZERO)));
        }
        self.queues.values_mut().for_each(|held| *held = Resource::ZERO);
        let (mut running, mut containers) = (0, 0);
        for (_, app) in cluster.apps.iter() {
            *self.queues.entry(app.queue).or_default() += app.attempt.used;
            running += usize::from(app.attempt.state != AttemptState::Scheduled);
            containers += app.attempt.container_count();
        }
        let mut fields = format!(",\"running.applications\":{running},\"running.containers\":{containers}");
        push_amounts(&mut fields, "cluster.allocated", cluster.used);
        push_amounts(&mut fields, "cluster.available", cluster.total - cluster.used);
        for (queue, held) in &self.queues {
            push_amounts(&mut fields, &format!("queue.{}.allocated", cluster.queues.path(*queue)), *held);
        }
        fields
    }
}

/// Memory is in GB.
fn push_amounts(fields: &mut String, prefix: &str, amounts: Resource) {
    let key = |name: &str| serde_json::Value::from(format!("{prefix}.{name}"));
    let memory_gb = amounts.memory_mb() as f64 / 1024.0;
    _ = write!(fields, ",{}:{memory_gb:?},{}:{}", key("memory"), key("vcores"), amounts.vcores());
}
