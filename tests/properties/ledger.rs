//! Keeps its own books of a run, and checks the ResourceManager's against them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use yarnsim::model::{AppId, ContainerId, Millis, NodeId, Resource};
use yarnsim::rm::{Change, ResourceManager};
use yarnsim::sim::{Ending, Observer};
use yarnsim::workload::Job;

#[derive(Debug, PartialEq)]
pub enum Entry {
    Change(Change),
    Ended(AppId, Ending),
    Finished,
}

#[derive(Default)]
pub struct Ledger {
    pub story: Vec<(Millis, Entry)>,
    pub granted: usize,
    live: BTreeMap<ContainerId, (NodeId, Resource)>,
    ever_granted: BTreeSet<ContainerId>,
    open_jobs: BTreeSet<AppId>,
}

impl Observer for Ledger {
    fn submitted(&mut self, _: Millis, app: AppId, _: &Arc<Job>) {
        assert!(self.open_jobs.insert(app));
    }

    fn changed(&mut self, rm: &ResourceManager) {
        let cluster = rm.cluster();
        for &change in rm.changes() {
            match change {
                Change::Allocated(container) => {
                    assert!(self.ever_granted.insert(container.id), "{} was granted twice", container.id);
                    self.live.insert(container.id, (container.node, cluster.size(container.size)));
                    self.granted += 1;
                }
                Change::Recovered(container) => {
                    assert!(self.ever_granted.contains(&container.id));
                    assert!(self.live.insert(container.id, (container.node, cluster.size(container.size))).is_none());
                }
                Change::Ended(container, _) | Change::Forgotten(container) => {
                    assert!(self.live.remove(&container.id).is_some(), "{} ended twice", container.id);
                }
                Change::Done { app, .. } => {
                    assert!(self.live.keys().all(|id| id.app != app), "{app:?} left containers")
                }
                _ => {}
            }
            self.story.push((cluster.now, Entry::Change(change)));
        }
        assert_eq!(cluster.used, self.live.values().map(|(_, size)| *size).sum());
        for change in rm.changes() {
            if let Change::Allocated(container) = change {
                self.check_node(rm, container.node);
            }
        }
    }

    fn ended(&mut self, now: Millis, app: AppId, ending: Ending) {
        assert!(self.open_jobs.remove(&app), "{app:?} ended twice");
        self.story.push((now, Entry::Ended(app, ending)));
    }

    fn finished(&mut self, now: Millis, rm: &ResourceManager) {
        assert!(self.open_jobs.is_empty(), "{:?} were never reported", self.open_jobs);
        assert!(self.live.keys().all(|id| rm.cluster().apps.get(id.app).is_some()));
        self.story.push((now, Entry::Finished));
    }
}

impl Ledger {
    fn check_node(&self, rm: &ResourceManager, id: NodeId) {
        let (cluster, node) = (rm.cluster(), rm.cluster().node(id));
        let held: Resource = cluster.held_on(id).map(|held| cluster.size(held.size)).sum();
        let live: Resource = self.live.values().filter(|(on, _)| *on == id).map(|(_, size)| *size).sum();
        assert_eq!(held, node.allocated());
        assert!(live.fits_in(&held), "{id:?} has lost track of a container");
        assert!(rm.policy().fits(&held, &node.registered), "{id:?} is overfilled: {held:?} of {:?}", node.registered);
    }
}
