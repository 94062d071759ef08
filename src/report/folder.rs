//! The files of a folder of reports, and how to tell them from a user's own.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::model::InputError;
use crate::output::{Mark, create_folder, write_atomically};

/// The optional file with a row for each container.
pub const CONTAINERS_FILE: &str = "containers.csv";

const PAGE: Mark = Mark(" · yarnsim</title>");
const CONTAINERS: (&str, Mark) = (CONTAINERS_FILE, Mark("container,app,queue,node,memory_mb,vcores,is_master,"));
const RUN_FILES: [(&str, Mark); 6] = [
    ("apps.csv", Mark("app,user,queue,state,submit_ms,start_ms,finish_ms,wait_ms,")),
    ("queues.csv", Mark("queue,submitted,succeeded,failed,killed,rejected,unfinished,")),
    ("users.csv", Mark("user,submitted,succeeded,failed,killed,rejected,unfinished,")),
    ("timeline.csv", Mark("time_ms,queue,memory_mb,vcores,containers,pending_mb,")),
    ("report.html", PAGE),
    ("summary.json", Mark("\n  \"cluster_memory_mb\": ")),
];
const INDEX_FILES: [(&str, Mark); 2] =
    [("index.html", PAGE), ("comparison.csv", Mark("scenario,scheduler,nodes,seed,"))];

/// Refuses a folder in which an index would replace a file that yarnsim did not write.
pub fn check_index_is_ours(folder: &Path) -> Result<(), InputError> {
    INDEX_FILES.iter().try_for_each(|(name, mark)| mark.check_replaceable(&folder.join(name)))
}

/// Where the reports of one run go.
#[derive(Clone, Copy, Debug)]
pub struct RunFolder<'a> {
    pub path: &'a Path,
    pub has_containers: bool,
}

impl RunFolder<'_> {
    /// Refuses a folder in which a report would replace a file that yarnsim did not write.
    pub fn check_is_ours(self) -> Result<(), InputError> {
        self.files().try_for_each(|(name, mark)| mark.check_replaceable(&self.path.join(name)))
    }

    /// Removes what an earlier run wrote and this one does not, so that it cannot pass for a new result.
    pub fn remove_stale(self) -> Result<(), InputError> {
        let (name, mark) = CONTAINERS;
        if self.has_containers { Ok(()) } else { mark.remove(&self.path.join(name)) }
    }

    /// Removes every report that yarnsim wrote here.
    pub fn clear(self) -> Result<(), InputError> {
        RUN_FILES.iter().chain([&CONTAINERS]).try_for_each(|(name, mark)| mark.remove(&self.path.join(name)))
    }

    /// Takes over the reports of the same run from another folder.
    pub fn copy_from(self, other: &Path) -> Result<(), InputError> {
        create_folder(self.path)?;
        for (name, _) in self.files() {
            let source = other.join(name);
            let mut source = File::open(&source).map_err(|error| InputError::io(&source, &error))?;
            write_atomically(&self.path.join(name), |out| io::copy(&mut source, out).map(drop))?;
        }
        self.remove_stale()
    }

    fn files(self) -> impl Iterator<Item = (&'static str, Mark)> {
        self.has_containers.then_some(CONTAINERS).into_iter().chain(RUN_FILES)
    }
}
