//! Replaces every name in a workload, so that it can be shared.

use core::fmt::NumBuffer;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Host, Job, JobStream, Node};

/// Application types that say nothing of their owner. Users can set any text as a type.
const COMMON_KINDS: [&str; 7] = ["MAPREDUCE", "SPARK", "TEZ", "YARN", "mapreduce", "stream", "dag"];

/// Numbers names in order of appearance, separately for each kind of thing.
#[derive(Default)]
struct Aliases {
    names: FxHashMap<&'static str, FxHashMap<Box<str>, Arc<str>>>,
    queue_paths: FxHashMap<Arc<str>, Arc<str>>,
}

impl Aliases {
    fn of(&mut self, kind: &'static str, name: &str) -> Arc<str> {
        let known = self.names.entry(kind).or_default();
        known.get(name).cloned().unwrap_or_else(|| {
            let alias: Arc<str> = [kind, known.len().format_into(&mut NumBuffer::new())].concat().into();
            known.insert(name.into(), alias.clone());
            alias
        })
    }

    fn rack(&mut self, name: &str) -> String {
        format!("/{}", self.of("rack", name))
    }

    /// Keeps the shape of the tree, and the two names that Hadoop itself gives.
    fn queue(&mut self, path: &Arc<str>) -> Arc<str> {
        if let Some(known) = self.queue_paths.get(path) {
            return known.clone();
        }
        let alias = |part| if ["root", "default"].contains(&part) { Arc::from(part) } else { self.of("queue", part) };
        let alias: Arc<str> = path.split('.').map(alias).collect::<Vec<_>>().join(".").into();
        self.queue_paths.insert(path.clone(), alias.clone());
        alias
    }

    fn job(&mut self, job: &mut Job, keep_queues: bool) {
        job.id = self.of("job", &job.id).to_string();
        job.after.iter_mut().for_each(|id| *id = self.of("job", id).to_string());
        job.name = None;
        job.user = self.of("user", &job.user);
        job.recorded.kind.take_if(|kind| !COMMON_KINDS.contains(&&**kind));
        for (position, stage) in job.stages.iter_mut().enumerate() {
            stage.name = format!("stage{position}").into();
            stage.command = None;
        }
        if !keep_queues {
            job.queue = self.queue(&job.queue);
            let labels = job.stages.iter_mut().map(|stage| &mut stage.label).chain([&mut job.label]);
            labels.flatten().for_each(|label| *label = self.of("label", label));
        }
    }
}

/// The same nodes and jobs under numbered names, without jobs' names and commands. With `keep_queues`, queues and
/// node labels keep theirs, so that the cluster's own configuration still fits.
pub fn anonymised(nodes: &[Node], stream: JobStream, keep_queues: bool) -> (Vec<Node>, JobStream) {
    let mut aliases = Aliases::default();
    let nodes = nodes.iter().map(|node| Node {
        name: aliases.of("node", &node.name).to_string(),
        rack: aliases.rack(&node.rack),
        label: node
            .label
            .clone()
            .map(|label| if keep_queues { label } else { aliases.of("label", &label).to_string() }),
        ..node.clone()
    });
    let nodes = nodes.collect();
    let hosts = stream.hosts.iter().map(|host| Host {
        name: aliases.of("node", &host.name).to_string(),
        rack: host.rack.as_deref().map(|rack| aliases.rack(rack)),
    });
    let hosts = hosts.collect();
    let jobs = stream.jobs.map(move |next| {
        let mut job = next?;
        aliases.job(Arc::make_mut(&mut job), keep_queues);
        Ok(job)
    });
    (nodes, JobStream { hosts, jobs: Box::new(jobs) })
}
