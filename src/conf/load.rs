//! Which files make up a configuration, and in what order they are laid over each other.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Conf, Element, Table, allocations, properties};
use crate::model::{InputError, Origin};

/// The files of a folder, in the order in which the ResourceManager merges them.
const MERGE_ORDER: [&str; 8] = [
    "mapred-site.xml",
    "node-resources.xml",
    "core-site.xml",
    "yarn-site.xml",
    "resource-types.xml",
    "core-site.xml",
    "yarn-site.xml",
    "capacity-scheduler.xml",
];

const ROOT_QUEUES: &str = "yarn.scheduler.capacity.root.queues";

/// What Hadoop's shipped capacity-scheduler.xml adds to the defaults in its code.
const SHIPPED: [(&str, &str); 4] = [
    (ROOT_QUEUES, "default"),
    ("yarn.scheduler.capacity.root.default.capacity", "100"),
    ("yarn.scheduler.capacity.root.default.acl_submit_applications", "*"),
    ("yarn.scheduler.capacity.root.default.acl_administer_queue", "*"),
];

impl Conf {
    /// What Hadoop ships: the Capacity Scheduler with one queue, `root.default`.
    pub fn shipped() -> Self {
        Loader::default().finish()
    }

    /// Reads folders of Hadoop XML files, or single files. A later path is laid over the earlier ones.
    pub fn load(paths: &[PathBuf]) -> Result<Self, InputError> {
        let mut loader = Loader::default();
        for path in paths {
            if path.is_dir() { loader.folder(path)? } else { loader.file(path)? }
        }
        Ok(loader.finish())
    }
}

#[derive(Default)]
struct Loader {
    table: Table,
    allocations: Option<Element>,
}

impl Loader {
    fn folder(&mut self, folder: &Path) -> Result<(), InputError> {
        let files = MERGE_ORDER.iter().chain(&["fair-scheduler.xml"]).map(|name| folder.join(name));
        files.filter(|file| file.exists()).try_for_each(|file| self.file(&file))
    }

    fn file(&mut self, file: &Path) -> Result<(), InputError> {
        let text = fs::read_to_string(file).map_err(|error| InputError::io(file, &error))?;
        let top = Element::parse(&text, &Origin::file(file))?;
        if top.name == allocations::TOP {
            self.allocations = Some(top);
        } else {
            properties::merge(&top, &mut self.table);
        }
        Ok(())
    }

    fn finish(mut self) -> Conf {
        if !self.table.contains(ROOT_QUEUES) {
            for (key, value) in SHIPPED {
                if !self.table.contains(key) {
                    self.table.set(key, value, None);
                }
            }
        }
        Conf { table: Arc::new(self.table), allocations: self.allocations.map(Arc::new) }
    }
}
