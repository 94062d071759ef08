//! Which files make up a configuration, and in what order they are laid over each other.

mod json;
mod text;
mod xml;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{ALLOCATION_FILE_KEY, Conf, Element, SchedulerKind, Table};
use super::{CAPACITY_FILE, CAPACITY_PREFIX, FAIR_FILE, RESOURCE_TYPES_FILE, ROOT_QUEUES, SCHEDULER_CLASS, SITE_FILE};
use crate::model::{InputError, Origin};

/// The most text in all the files of one configuration, includes too.
const MAX_CONF_BYTES: u64 = 64 << 20;

/// The files of a folder, in the order in which the ResourceManager merges them.
const MERGE_ORDER: [&str; 9] = [
    "dynamic-resources.xml",
    "mapred-site.xml",
    "node-resources.xml",
    "core-site.xml",
    SITE_FILE,
    RESOURCE_TYPES_FILE,
    "core-site.xml",
    SITE_FILE,
    CAPACITY_FILE,
];

/// What Hadoop's shipped capacity-scheduler.xml adds to the defaults in its code.
const SHIPPED: [(&str, &str); 4] = [
    (ROOT_QUEUES, "default"),
    ("yarn.scheduler.capacity.root.default.capacity", "100"),
    ("yarn.scheduler.capacity.root.default.acl_submit_applications", "*"),
    ("yarn.scheduler.capacity.root.default.acl_administer_queue", "*"),
];

const WHAT_TO_EXPORT: &str = "copy yarn-site.xml and the scheduler's XML file from the ResourceManager's host, \
    or save its /conf and /ws/v1/cluster/scheduler-conf pages";

impl Conf {
    /// What Hadoop ships: the Capacity Scheduler with one queue, `root.default`.
    pub fn shipped() -> Self {
        Loader::default().finish()
    }

    /// Reads folders of Hadoop XML files, or single files in any shape that yarnsim knows. A later path is laid
    /// over the earlier ones.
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
    /// Settings that Hadoop does not read where they stand.
    misplaced: Vec<(String, Origin)>,
    /// The properties in each file so far, with those of the files that it includes.
    properties: BTreeMap<String, usize>,
    properties_in_file: usize,
    bytes_read: u64,
    includes_read: usize,
    has_site_file: bool,
    has_capacity_file: bool,
    /// Whether a file only lists changes to a cloud service's defaults.
    overrides_defaults: bool,
}

impl Loader {
    fn folder(&mut self, folder: &Path) -> Result<(), InputError> {
        let entries = fs::read_dir(folder).map_err(|error| InputError::io(folder, &error))?;
        let mut files: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        files.retain(|file| file.is_file() && !file_name(file).starts_with('.'));
        files.sort();
        let named = |name: &str| files.iter().rfind(|file| file_name(file).eq_ignore_ascii_case(name));

        let mut known: Vec<&PathBuf> = MERGE_ORDER.into_iter().filter_map(named).collect();
        known.iter().try_for_each(|file| self.file(file))?;
        let configured = self.table.trimmed(ALLOCATION_FILE_KEY)?;
        if let Some(file) = configured.and_then(|path| named(file_name(Path::new(&path)))).or(named(FAIR_FILE)) {
            self.file(file)?;
            known.push(file);
        }
        match files.as_slice() {
            _ if !known.is_empty() => Ok(()),
            [only] => self.file(only),
            _ => Err(InputError::new(format!("the folder has no {SITE_FILE}, {CAPACITY_FILE} or {FAIR_FILE}"))
                .at(Origin::file(folder))
                .help("name the files themselves, if they are called something else")),
        }
    }

    fn file(&mut self, file: &Path) -> Result<(), InputError> {
        let origin = Origin::file(file);
        let text = self.read(file)?;
        self.has_site_file |= file_name(file).eq_ignore_ascii_case(SITE_FILE);
        self.has_capacity_file |= file_name(file).eq_ignore_ascii_case(CAPACITY_FILE);
        match text.trim_start().chars().next() {
            Some('<') => self.xml(&text, &origin),
            Some('{' | '[') => self.json(&text, &origin),
            Some(_) => self.key_value_text(&text, &origin),
            None => Err(InputError::new("the file is empty").at(origin)),
        }?;
        self.properties.insert(file.display().to_string(), std::mem::take(&mut self.properties_in_file));
        Ok(())
    }

    fn read(&mut self, file: &Path) -> Result<String, InputError> {
        let allowed = MAX_CONF_BYTES - self.bytes_read;
        let mut bytes = Vec::new();
        let length = File::open(file)
            .and_then(|opened| opened.take(allowed + 1).read_to_end(&mut bytes))
            .map_err(|error| InputError::io(file, &error))?;
        if length as u64 > allowed {
            let cause = format!("the configuration is larger than the limit of {} MB", MAX_CONF_BYTES >> 20);
            return Err(InputError::new(cause).at(Origin::file(file)));
        }
        self.bytes_read += length as u64;
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    fn finish(mut self) -> Conf {
        let lists_queues = self.table.contains(ROOT_QUEUES);
        let root = format!("{CAPACITY_PREFIX}root.");
        let names_other_queues = (self.table.keys_under(&root))
            .any(|key| key[root.len()..].split_once('.').is_some_and(|(queue, _)| queue != "default"));
        // A scheduler file without a queue list is left as it is, to be refused as Hadoop would refuse it.
        let takes_shipped = self.overrides_defaults || !(lists_queues || self.has_capacity_file || names_other_queues);
        for (key, value) in SHIPPED.into_iter().filter(|_| takes_shipped) {
            if !self.table.contains(key) {
                self.table.set(key, value, None);
            }
        }
        let is_lone_fair_file = self.allocations.is_some() && !lists_queues && !self.has_site_file;
        let selects_fair = is_lone_fair_file && !self.table.contains(SCHEDULER_CLASS);
        let mut conf = Conf {
            table: Arc::new(self.table),
            allocations: self.allocations.map(Arc::new),
            misplaced: self.misplaced.into(),
            properties: self.properties.into(),
            has_shipped_queues: takes_shipped && !lists_queues,
        };
        if selects_fair {
            conf.set_scheduler(SchedulerKind::Fair);
        }
        conf
    }
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or("")
}

/// Whether a name in JSON or plain text is one of Hadoop's keys.
fn is_hadoop_key(name: &str) -> bool {
    ["yarn.", "hadoop.", "mapreduce."].iter().any(|prefix| name.starts_with(prefix)) && !name.contains([' ', ':', '/'])
}

/// Refuses a file that we recognise and do not read.
fn other_shape(what: &str, file: &Origin) -> InputError {
    InputError::new(format!("yarnsim cannot take settings from this file: it is {what}"))
        .at(file.clone())
        .help(WHAT_TO_EXPORT)
}
