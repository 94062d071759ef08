//! Hadoop's configuration files, read as Hadoop reads them, and the checked settings made from them.
//!
//! [`Conf`] holds the text of the settings and where each came from. [`Site`] has the typed values that all
//! schedulers share, and a policy reads its own from the [`Table`].

mod access;
mod allocations;
#[doc(hidden)]
pub mod capacity;
mod catalogue;
mod element;
#[doc(hidden)]
pub mod fair;
pub(crate) mod java;
mod read;
mod site;
mod stated;
mod table;
mod write;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

pub use access::{Acl, Groups};
#[doc(hidden)]
pub use catalogue::{Caveat, Fidelity, Setting};
pub(crate) use element::Element;
pub use site::Site;
pub(crate) use stated::Stated;
pub use table::Table;

use crate::model::{InputError, Origin, check_queue_depth};

/// The key that selects the scheduler.
pub(crate) const SCHEDULER_CLASS: &str = "yarn.resourcemanager.scheduler.class";

/// What every key of the Capacity Scheduler starts with.
pub(crate) const CAPACITY_PREFIX: &str = "yarn.scheduler.capacity.";
const ROOT_QUEUES: &str = "yarn.scheduler.capacity.root.queues";
const ALLOCATION_FILE_KEY: &str = "yarn.scheduler.fair.allocation.file";

const SITE_FILE: &str = "yarn-site.xml";
const RESOURCE_TYPES_FILE: &str = "resource-types.xml";
const CAPACITY_FILE: &str = "capacity-scheduler.xml";
const FAIR_FILE: &str = "fair-scheduler.xml";

/// The settings of one cluster. A clone shares its memory until it is changed.
#[derive(Clone, Debug)]
pub struct Conf {
    table: Arc<Table>,
    allocations: Option<Arc<Element>>,
    misplaced: Arc<[(String, Origin)]>,
    properties: Arc<BTreeMap<String, usize>>,
    has_shipped_queues: bool,
}

impl Conf {
    /// The properties of all the files, merged.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The top element of the Fair Scheduler's allocation file, if there is one.
    #[doc(hidden)]
    pub fn allocations(&self) -> Option<&Element> {
        self.allocations.as_deref()
    }

    /// The same, to be edited.
    pub(crate) fn allocations_mut(&mut self) -> Option<&mut Element> {
        self.allocations.as_mut().map(Arc::make_mut)
    }

    /// Whether the user gave this scheduler any queues, as opposed to what Hadoop ships.
    pub(crate) fn declares_queues(&self, scheduler: SchedulerKind) -> bool {
        match scheduler {
            SchedulerKind::Fifo => false,
            SchedulerKind::Capacity => !self.has_shipped_queues,
            SchedulerKind::Fair => self.allocations().is_some_and(allocations::has_queues),
        }
    }

    /// Keys of yarn-site.xml that were found in capacity-scheduler.xml, where Hadoop does not read them.
    pub(crate) fn misplaced(&self) -> &[(String, Origin)] {
        &self.misplaced
    }

    /// How many properties each file holds, repeats and includes too.
    pub(crate) fn properties_by_file(&self) -> &BTreeMap<String, usize> {
        &self.properties
    }

    /// Where the settings name an allocation file that is in force, but was not among the files given.
    pub(crate) fn missing_allocation_file(&self) -> Option<Origin> {
        let is_missing = self.allocations.is_none() && self.scheduler() == Ok(SchedulerKind::Fair);
        self.table.origin(ALLOCATION_FILE_KEY).filter(|_| is_missing)
    }

    /// All that a reader of the results must know about the settings, a sentence each: what is approximated or
    /// not modelled, and what was given but has no effect.
    pub fn remarks(&self) -> Result<Vec<String>, InputError> {
        let mut remarks: Vec<String> = self.caveats()?.iter().map(Caveat::to_string).collect();
        remarks.extend(self.misplaced.iter().map(|(key, origin)| {
            format!("{key} has no effect at {origin}, because Hadoop reads it only from {SITE_FILE}.")
        }));
        remarks.extend(self.missing_allocation_file().map(|origin| {
            format!("The allocation file named at {origin} was not given, so every queue has the defaults.")
        }));
        let scheduler = self.scheduler()?;
        let other = SchedulerKind::ALL.into_iter().find(|kind| self.declares_queues(*kind));
        if let Some(other) = other.filter(|_| scheduler != SchedulerKind::Fifo && !self.declares_queues(scheduler)) {
            remarks.push(format!("The queues given for the {other} scheduler are not used: {scheduler} is selected."));
        }
        Ok(remarks)
    }

    /// Lays one setting over the files, even over a `final` one. An empty value removes the setting.
    ///
    /// A key that starts with `fair.` names an element of the allocation file, which is created if it is missing:
    /// `fair.root.etl.weight`, `fair.user.ann.maxRunningApps` or `fair.queueMaxAppsDefault`.
    pub fn set(&mut self, key: &str, value: &str, origin: impl Into<Option<Origin>>) -> Result<(), InputError> {
        let origin = origin.into();
        let Some(path) = key.strip_prefix(allocations::KEY_PREFIX) else {
            self.has_shipped_queues &= key != ROOT_QUEUES;
            Arc::make_mut(&mut self.table).set(key, value, origin);
            return Ok(());
        };
        check_queue_depth(path.rsplit_once('.').unwrap_or_default().0).map_err(|error| error.at(origin.clone()))?;
        let top = self.allocations.get_or_insert_with(|| Element::new(allocations::TOP, origin.clone()).into());
        allocations::set(Arc::make_mut(top), path, value, &origin).map_err(|error| error.at(origin))
    }

    /// The scheduler that the settings select. Hadoop's default is Capacity.
    pub fn scheduler(&self) -> Result<SchedulerKind, InputError> {
        let Some(class) = self.table.trimmed(SCHEDULER_CLASS)? else { return Ok(SchedulerKind::Capacity) };
        // By the end of the name, so that the subclasses of Hadoop's load simulator count too.
        SchedulerKind::ALL.into_iter().find(|kind| class.ends_with(kind.class_name())).ok_or_else(|| {
            self.table
                .error(SCHEDULER_CLASS, format!("`{class}` is not one of Hadoop's three schedulers"))
                .help("name CapacityScheduler, FairScheduler or FifoScheduler")
        })
    }

    /// Selects a scheduler, whatever the files say.
    pub fn set_scheduler(&mut self, kind: SchedulerKind) {
        if self.scheduler() != Ok(kind) {
            Arc::make_mut(&mut self.table).set(SCHEDULER_CLASS, &kind.full_class_name(), None);
        }
    }
}

/// One of Hadoop's three schedulers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SchedulerKind {
    /// Applications are served in order of submission.
    Fifo,
    /// Queues with guarantees, from capacity-scheduler.xml.
    Capacity,
    /// Queues with weights, from the allocation file.
    Fair,
}

impl SchedulerKind {
    /// Every scheduler.
    pub const ALL: [Self; 3] = [Self::Fifo, Self::Capacity, Self::Fair];

    /// The word used in scenarios and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fifo => "fifo",
            Self::Capacity => "capacity",
            Self::Fair => "fair",
        }
    }

    fn class_name(self) -> &'static str {
        match self {
            Self::Fifo => "FifoScheduler",
            Self::Capacity => "CapacityScheduler",
            Self::Fair => "FairScheduler",
        }
    }

    fn full_class_name(self) -> String {
        format!("org.apache.hadoop.yarn.server.resourcemanager.scheduler.{}.{}", self.name(), self.class_name())
    }
}

impl fmt::Display for SchedulerKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for SchedulerKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let kind = Self::ALL.into_iter().find(|kind| text.trim().eq_ignore_ascii_case(kind.name()));
        kind.ok_or_else(|| format!("`{text}` is not a scheduler: choose fifo, capacity or fair"))
    }
}
