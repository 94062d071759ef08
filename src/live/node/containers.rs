//! A node's containers: starting what was granted, and keeping what there is to report.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use super::files;
use crate::live::launcher::{Launcher, Order};
use crate::live::protocol::{ContainerStatus, Ended, Grant, Heartbeat, Program};
use crate::live::{AppName, Client, ContainerName, Problem, Secret, wall_clock_ms};
use crate::model::{ContainerId, Exit};
use crate::nm::{NodeManager, Report};

/// What the heartbeat loop, the requests and the containers' threads share.
pub(super) struct Node {
    pub name: String,
    pub secret: Secret,
    pub client: Client,
    pub launcher: Arc<Launcher>,
    /// For every container.
    pub variables: Vec<(String, String)>,
    pub ledger: Mutex<Ledger>,
    pub has_news: Condvar,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub cluster: i64,
    /// `None` while the node is not registered, and so starts nothing.
    pub registration: Option<u64>,
    manager: NodeManager,
    /// What has been sent in heartbeats that got no answer.
    unanswered: Report,
    /// Whether a container has ended since the last heartbeat.
    has_exit: bool,
    containers: BTreeMap<ContainerName, Entry>,
    /// The applications that have a folder here, each with the lock on fetching its files.
    pub apps: BTreeMap<AppName, Arc<Mutex<()>>>,
}

/// It is kept until its grant has expired, so that no container starts twice.
struct Entry {
    grant: Grant,
    ended: Option<Ended>,
    /// Whether nobody needs to hear of its end any more.
    is_settled: bool,
}

impl Node {
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap()
    }

    /// Starts a container, unless that has been done. `variables` are for this one alone.
    pub fn start(
        self: &Arc<Self>,
        grant: Grant,
        program: Program,
        variables: Vec<(String, String)>,
    ) -> Result<(), Problem> {
        let (id, mut ledger) = (grant.id, self.ledger());
        if ledger.containers.contains_key(&id) {
            return Ok(());
        } else if ledger.registration != Some(grant.registration) || grant.expires_at < wall_clock_ms() {
            return Err(Problem::conflict("the grant is for another node, has expired, or predates a restart"));
        }
        let order = Order {
            id,
            part: 0,
            node: self.name.clone(),
            user: grant.user.clone(),
            memory_mb: grant.resource.memory_mb,
            program,
            variables: [self.variables.clone(), variables].concat(),
            delay: Duration::ZERO,
        };
        let fetching = ledger.apps.entry(id.app()).or_default().clone();
        let (node, reporter, has_files) = (self.clone(), self.clone(), grant.has_files);
        let furnish = move |work: &_| if has_files { node.link_files(id.app(), &fetching, work) } else { Ok(()) };
        self.launcher.start(order, furnish, move |ended| reporter.note_end(ended)).map_err(Problem::unavailable)?;
        ledger.manager.start(id.id);
        ledger.containers.insert(id, Entry { grant, ended: None, is_settled: false });
        Ok(())
    }

    fn link_files(&self, app: AppName, fetching: &Mutex<()>, work: &std::path::Path) -> std::io::Result<()> {
        let cache = self.launcher.folders.of_app(app).join("filecache");
        let _turn = fetching.lock().unwrap();
        if !cache.exists() {
            files::fetch(&self.client.unhurried(), app, &cache)?;
        }
        files::link(&cache, work)
    }

    fn note_end(&self, ended: Ended) {
        let mut ledger = self.ledger();
        ledger.has_exit |= ledger.manager.exited(ended.id.id, Exit(ended.exit));
        ledger.containers.entry(ended.id).and_modify(|entry| entry.ended = Some(ended));
        self.has_news.notify_one();
    }

    pub fn status(&self, id: ContainerName) -> Result<ContainerStatus, Problem> {
        let ledger = self.ledger();
        let unknown = || Problem::not_found(format_args!("{id} is not known on {}", self.name));
        Ok(match ledger.containers.get(&id).ok_or_else(unknown)?.ended.clone() {
            None => ContainerStatus { id, state: "RUNNING".into(), exit: None, diagnostics: String::new() },
            Some(Ended { exit, diagnostics, .. }) => {
                ContainerStatus { id, state: "COMPLETE".into(), exit: Some(exit), diagnostics }
            }
        })
    }

    /// Waits for a container to end, and says whether one has.
    pub fn wait_for_exit(&self, time: Duration) -> bool {
        self.has_news.wait_timeout_while(self.ledger(), time, |ledger| !ledger.has_exit).unwrap().0.has_exit
    }
}

impl Ledger {
    /// What a new ResourceManager must be told.
    pub fn unsettled(&self) -> Vec<(Grant, Option<Ended>)> {
        let unsettled = self.containers.values().filter(|entry| entry.ended.is_none() || !entry.is_settled);
        unsettled.map(|entry| (entry.grant.clone(), entry.ended.clone())).collect()
    }

    /// The next heartbeat lists all that runs, so that it is told which of it the ResourceManager did not take in.
    pub fn registered(&mut self, registration: u64) {
        self.registration = Some(registration);
        self.unanswered.launched = self.manager.running().to_vec();
    }

    /// Forgets the containers of another cluster. All of them have ended.
    pub fn join(&mut self, cluster: i64) {
        *self = Self { cluster, apps: std::mem::take(&mut self.apps), ..Self::default() };
    }

    pub fn heartbeat(&mut self, name: &str) -> Heartbeat {
        let mut news = Report::default();
        self.manager.heartbeat(&mut news, &mut Vec::new());
        self.unanswered.launched.append(&mut news.launched);
        self.unanswered.completed.append(&mut news.completed);
        self.has_exit = false;
        let name_of = |id: &ContainerId| ContainerName { cluster: self.cluster, id: *id };
        let ended = |(id, _): &(ContainerId, Exit)| self.containers.get(&name_of(id))?.ended.clone();
        Heartbeat {
            name: name.into(),
            registration: self.registration.unwrap_or_default(),
            launched: self.unanswered.launched.iter().map(name_of).collect(),
            completed: self.unanswered.completed.iter().filter_map(ended).collect(),
            apps: self.apps.keys().copied().collect(),
        }
    }

    pub fn answered(&mut self, settled: &[ContainerName]) {
        self.unanswered = Report::default();
        for id in settled {
            self.containers.entry(*id).and_modify(|entry| entry.is_settled = true);
        }
    }

    /// Drops a finished application, unless one of its containers is still being stopped. Says whether it did.
    pub fn drop_app(&mut self, app: AppName) -> bool {
        let is_busy = app.cluster == self.cluster && self.manager.running().iter().any(|id| id.app == app.id);
        !is_busy && self.apps.remove(&app).is_some()
    }

    /// Forgets the containers that nobody can ask about or start again.
    pub fn prune(&mut self) {
        let now = wall_clock_ms();
        self.containers.retain(|id, entry| {
            entry.is_settled |= !self.apps.contains_key(&id.app());
            let is_unreported = self.has_exit || !self.unanswered.completed.is_empty();
            entry.ended.is_none() || !entry.is_settled || is_unreported || entry.grant.expires_at >= now
        });
    }
}
