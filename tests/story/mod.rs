//! Runs a small scenario, with and without skipping, and tells what became of each container.

use std::fs;

use serde_json::{Value, json};
use yarnsim::model::{AppId, ContainerId, Exit, InputError, Millis, NEVER};
use yarnsim::rm::{Change, ResourceManager};
use yarnsim::scenario::{Loader, Recipe};
use yarnsim::sim::{self, Ending, Observer, Options};

#[derive(Debug, Default, PartialEq)]
pub struct Story {
    /// In the order granted.
    pub containers: Vec<Life>,
    /// In order of time.
    pub endings: Vec<(Millis, Ending)>,
    /// The size of the cluster, each time that a call has added or removed nodes.
    pub node_counts: Vec<(Millis, usize)>,
    pub remarks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Life {
    pub id: ContainerId,
    pub is_master: bool,
    pub priority: i32,
    pub node: u32,
    pub from: Millis,
    pub to: Millis,
    pub exit: Option<Exit>,
}

pub fn recipe(jobs: &[Value], text: &str) -> Result<Recipe, InputError> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("jobs.json"), json!({"yarnsim_workload": 1, "jobs": jobs}).to_string()).unwrap();
    fs::write(folder.path().join("case.toml"), format!("workload = \"jobs.json\"\n{text}")).unwrap();
    Ok(Loader::default().read(&folder.path().join("case.toml"))?.recipe)
}

/// A FIFO cluster in two racks.
pub fn cluster(nodes: u32, memory_gb: u32) -> String {
    format!("scheduler = 'fifo'\n[[nodes]]\ncount = {nodes}\nracks = 2\nmemory = '{memory_gb}g'\nvcores = 64\n")
}

pub fn tell(jobs: &[Value], text: &str) -> Story {
    let scenario = recipe(jobs, text).unwrap().build().unwrap();
    let [skipping, every] = [false, true].map(|every_heartbeat| {
        let mut story = Story::default();
        sim::run(&scenario, &Options { every_heartbeat, ..Options::default() }, &mut story).unwrap();
        story
    });
    assert_eq!(skipping, every);
    skipping
}

impl Story {
    pub fn tasks(&self) -> Vec<&Life> {
        self.containers.iter().filter(|life| !life.is_master).collect()
    }

    pub fn ended_with(&self, exit: Exit) -> Vec<&Life> {
        self.tasks().into_iter().filter(|life| life.exit == Some(exit)).collect()
    }

    /// The second in which the last job ended. All must have succeeded.
    #[track_caller]
    pub fn success_s(&self) -> Millis {
        assert!(self.endings.iter().all(|(_, ending)| *ending == Ending::Succeeded), "{:?}", self.endings);
        self.endings.last().unwrap().0 / 1000
    }
}

#[track_caller]
pub fn assert_within(range: std::ops::RangeInclusive<i64>, value: i64) {
    assert!(range.contains(&value), "{value} is not in {range:?}");
}

impl Observer for Story {
    fn changed(&mut self, rm: &ResourceManager) {
        let now = rm.cluster().now;
        for change in rm.changes() {
            match *change {
                Change::Allocated(container) => self.containers.push(Life {
                    id: container.id,
                    is_master: container.is_master,
                    priority: container.key.priority,
                    node: container.node.0,
                    from: now,
                    to: NEVER,
                    exit: None,
                }),
                Change::Ended(container, exit) => {
                    let life = self.containers.iter_mut().rfind(|life| life.id == container.id).unwrap();
                    (life.to, life.exit) = (now, Some(exit));
                }
                Change::NodeAdded(_) | Change::NodeRemoved(_) => {
                    self.node_counts.pop_if(|(at, _)| *at == now);
                    self.node_counts.push((now, rm.cluster().node_count));
                }
                _ => {}
            }
        }
    }

    fn remark(&mut self, text: String) {
        self.remarks.push(text);
    }

    fn ended(&mut self, now: Millis, _: AppId, ending: Ending) {
        self.endings.push((now, ending));
    }
}
