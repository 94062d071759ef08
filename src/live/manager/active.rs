//! The ResourceManager while it leads: the core, its clock, and the commits of its records.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::Context;
use super::history::Work;
use super::hosts::HostLists;
use super::journal::Journal;
use super::masters::Session;
use super::nodes::NodeEntry;
use super::record::Record;
use crate::live::protocol::{Grant, Placed, shortened};
use crate::live::rest::NodeState;
use crate::live::store::{Fault, Store};
use crate::live::{AppName, ContainerName, log, log_at, wall_clock_ms};
use crate::model::{AppId, ContainerId, InputError, Millis};
use crate::rm::{Call, Container, Overdue, Pace, Refusal, ResourceManager, StoredApp};
use crate::transcript::Recorder;

/// Why a container that [`Active::is_lost`] has ended.
pub(super) const UNREPORTED: &str = "no node reported it after a restart";

/// An application that is kept.
pub(super) struct AppEntry {
    pub record: Record,
    pub session: Session,
    pub work: Work,
}

impl From<Record> for AppEntry {
    fn from(record: Record) -> Self {
        Self { record, session: Session::default(), work: Work::default() }
    }
}

pub(super) struct Active {
    pub context: Arc<Context>,
    pub rm: ResourceManager,
    pub journal: Journal,
    pub apps: BTreeMap<AppId, AppEntry>,
    /// By [`crate::model::NodeId`].
    pub nodes: Vec<NodeEntry>,
    pub hosts: HostLists,
    /// What the heartbeat being handled says about the containers that it reports.
    pub diagnostics: FxHashMap<ContainerId, String>,
    /// Why the call being made ends an application or an attempt, if it does.
    pub cause: Option<String>,
    /// Whether an answer is waiting that a deposed leader must not give.
    pub must_confirm_lead: bool,
    /// Whether a panic has left it in an unknown state.
    pub is_broken: bool,
    /// The applications that are done, oldest first.
    pub done: VecDeque<AppId>,
    unsaved: BTreeSet<AppId>,
    /// To be logged once they are committed.
    news: Vec<String>,
    recorder: Option<Recorder>,
    /// The core's time at one instant. It moves on steadily, whatever happens to the system's clock.
    started: (Millis, Instant),
}

impl Active {
    /// Takes up all that the store holds, under the configuration as its files stand now.
    pub fn recover(context: Arc<Context>, store: Box<dyn Store>) -> Result<Self, Fault> {
        let conf = context.setup.read_conf().map_err(Fault::Passing)?;
        let rm = ResourceManager::new(&conf, Pace::Every).map_err(Fault::Passing)?;
        let hosts = HostLists::read(conf.table()).map_err(Fault::Passing)?;
        let (journal, mut records) = Journal::open(store)?;
        records.sort_by_key(|record| record.outcome.as_ref().map(|outcome| outcome.at));
        let latest = records.iter().map(|record| record.submitted_at).max().unwrap_or(0);
        let folder = context.options.transcript.as_deref().map(|folder| case_folder(folder, journal.header.epoch));
        let mut active = Self {
            recorder: folder.map(|folder| Recorder::create(&folder, &conf)).transpose().map_err(Fault::Passing)?,
            started: ((wall_clock_ms() - journal.header.cluster).max(latest), Instant::now()),
            done: records.iter().filter(|record| record.is_done).map(|record| record.id.id).collect(),
            apps: records.into_iter().map(|record| (record.id.id, record.into())).collect(),
            nodes: Vec::new(),
            diagnostics: FxHashMap::default(),
            cause: None,
            must_confirm_lead: false,
            is_broken: false,
            unsaved: BTreeSet::new(),
            news: Vec::new(),
            context,
            rm,
            journal,
            hosts,
        };
        active.restart().map_err(|cause| Fault::Lasting(InputError::new(cause)))?;
        active.commit()?;
        Ok(active)
    }

    fn restart(&mut self) -> Result<(), String> {
        let (epoch, types) = (self.journal.header.epoch, &self.rm.cluster().site.resource_types);
        let unfinished = self.apps.values().filter(|entry| !entry.record.is_done);
        let apps: Vec<StoredApp> = unfinished.map(|entry| entry.record.stored(types)).collect::<Result<_, _>>()?;
        self.announce(format!("active in epoch {epoch}, with {} unfinished applications", apps.len()));
        if epoch > 0 {
            let cause = "the ResourceManager restarted with a configuration that has no place for it".into();
            self.call_because(cause, Call::Restart { epoch, apps: &apps }).map_err(|refusal| refusal.detail)?;
        }
        Ok(())
    }

    pub fn now(&self) -> Millis {
        self.started.0 + self.started.1.elapsed().as_millis() as Millis
    }

    /// Milliseconds since 1970, for a time of the core.
    pub fn wall_time(&self, time: Millis) -> Millis {
        self.journal.header.cluster + time
    }

    pub fn app_name(&self, id: AppId) -> AppName {
        AppName { cluster: self.journal.header.cluster, id }
    }

    pub fn container_name(&self, id: ContainerId) -> ContainerName {
        ContainerName { cluster: self.journal.header.cluster, id }
    }

    /// The core's id, unless the container is of a store that has been formatted since.
    pub fn own(&self, name: ContainerName) -> Option<ContainerId> {
        (name.cluster == self.journal.header.cluster).then_some(name.id)
    }

    /// For an application that is known to be kept.
    pub fn entry(&mut self, app: AppId) -> &mut AppEntry {
        self.apps.get_mut(&app).expect("every application of the core has an entry")
    }

    /// The same record, which will be stored again before any answer goes out.
    pub fn edit(&mut self, app: AppId) -> &mut Record {
        self.unsaved.insert(app);
        &mut self.entry(app).record
    }

    pub fn announce(&mut self, news: String) {
        self.news.push(news);
    }

    pub fn grant_of(&self, container: &Container) -> Grant {
        let (cluster, record) = (self.rm.cluster(), &self.apps[&container.id.app].record);
        Grant {
            id: self.container_name(container.id),
            registration: self.nodes[container.node.index()].registration,
            user: record.asked.user.clone(),
            priority: container.key.priority,
            request: container.key.request,
            resource: cluster.site.resource_types.describe(&cluster.size(container.size)).into(),
            has_files: record.file_pieces > 0,
            expires_at: wall_clock_ms() + cluster.site.container_expiry_ms,
        }
    }

    /// The only way to the core.
    pub fn call(&mut self, call: Call<'_>) -> Result<(), Refusal> {
        let outcome = self.rm.handle(self.now(), call);
        self.record(|recorder, rm| recorder.record(&call, &outcome, rm));
        for position in 0..self.rm.changes().len() {
            self.react(self.rm.changes()[position]);
        }
        self.cause = None;
        outcome
    }

    pub fn call_because(&mut self, cause: String, call: Call<'_>) -> Result<(), Refusal> {
        self.cause = Some(shortened(cause));
        self.call(call)
    }

    /// A transcript that cannot be written is no reason to stop the cluster.
    fn record(&mut self, write: impl FnOnce(&mut Recorder, &ResourceManager) -> Result<(), InputError>) {
        if let Some(Err(error)) = self.recorder.as_mut().map(|recorder| write(recorder, &self.rm)) {
            log(format_args!("the transcript ends here: {error}"));
            self.recorder = None;
        }
    }

    /// Delivers the ticks that are due.
    pub fn tick(&mut self) {
        let now = self.now();
        while let Some((_, tick)) = self.rm.next_tick(now) {
            _ = self.call(Call::Tick(tick));
        }
    }

    /// Ends what is overdue.
    pub fn expire(&mut self) {
        let now = self.now();
        for thing in self.rm.overdue(now) {
            // An earlier one may have taken it along.
            if self.rm.deadline(thing) > now {
                continue;
            }
            match thing {
                Overdue::SilentNode(node) => self.remove_node(node, NodeState::Lost),
                Overdue::DrainedNode(node) => self.remove_node(node, NodeState::Decommissioned),
                Overdue::SilentMaster(_) => _ = self.call_because("it fell silent".into(), thing.call()),
                Overdue::Unlaunched(_) => _ = self.call_because("it was never started".into(), thing.call()),
                Overdue::Lifetime(_) => _ = self.call_because("its lifetime was over".into(), thing.call()),
            }
        }
        let masters = self.rm.cluster().apps.iter().filter_map(|(app, _)| self.apps[&app].record.master());
        let lost: Vec<_> = masters.filter(|master| self.is_lost(master)).map(|master| master.id.id).collect();
        for master in lost {
            _ = self.call_because(UNREPORTED.into(), Call::ExpireContainer(master));
        }
    }

    pub fn is_lost(&self, container: &Placed) -> bool {
        self.rm.is_lost(self.now(), container.id.id, &container.node)
    }

    /// Stores all that has changed. No answer may go out before this has succeeded.
    pub fn commit(&mut self) -> Result<(), Fault> {
        while self.done.len() > self.context.max_done_apps {
            let dropped = self.done.pop_front().and_then(|app| self.apps.remove(&app));
            dropped.iter().for_each(|entry| self.journal.delete(&entry.record));
        }
        for app in std::mem::take(&mut self.unsaved) {
            self.apps.get(&app).inspect(|entry| self.journal.save(&entry.record));
        }
        let decided_at = wall_clock_ms();
        self.journal.commit(std::mem::take(&mut self.must_confirm_lead))?;
        self.news.drain(..).for_each(|news| log_at(decided_at, news));
        self.record(|recorder, _| recorder.flush());
        Ok(())
    }
}

/// No transcript replaces another: a later one goes into a folder of its own.
fn case_folder(folder: &Path, epoch: u32) -> PathBuf {
    if folder.join("calls.jsonl").exists() { folder.join(format!("epoch-{epoch}")) } else { folder.into() }
}
