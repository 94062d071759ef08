//! The allocation file as a whole: its queues, users, defaults and placement rules.

use std::collections::BTreeMap;

use super::queue::Setting;
use super::{DeclaredQueue, Placement, QueueSettings, ROOT, SharingPolicy, Submitter, value};
use crate::conf::{Acl, Conf, Element};
use crate::model::{InputError, Origin, ResourceTypes, check_queue_count, check_queue_depth};

/// The top-level elements that give every queue, or the root, a default; and the queue element that each stands for.
const DEFAULTS: [(&str, &str); 9] = [
    ("queueMaxResourcesDefault", "maxResources"),
    ("queueMaxAppsDefault", "maxRunningApps"),
    ("queueMaxAMShareDefault", "maxAMShare"),
    ("defaultQueueSchedulingPolicy", "schedulingPolicy"),
    ("defaultQueueSchedulingMode", "schedulingPolicy"),
    ("defaultMinSharePreemptionTimeout", "minSharePreemptionTimeout"),
    ("defaultFairSharePreemptionTimeout", "fairSharePreemptionTimeout"),
    ("fairSharePreemptionTimeout", "fairSharePreemptionTimeout"),
    ("defaultFairSharePreemptionThreshold", "fairSharePreemptionThreshold"),
];
const OTHER_TOP_LEVEL: [&str; 6] = [
    "user",
    "userMaxAppsDefault",
    "queuePlacementPolicy",
    "reservation-planner",
    "reservation-agent",
    "reservation-policy",
];

/// The checked content of fair-scheduler.xml. Without a file, every setting has its default.
#[derive(Clone, Debug)]
pub struct Allocations {
    /// Each queue comes after its children.
    pub queues: Vec<DeclaredQueue>,
    pub placement: Placement,
    /// What Hadoop passes over without a word.
    pub ignored: Vec<Ignored>,
    /// The rules that hold when the file has none.
    site_placement: Placement,
    positions: BTreeMap<String, usize>,
    access: BTreeMap<String, Access>,
    defaults: QueueSettings,
    user_max_apps: BTreeMap<String, i32>,
    user_max_apps_default: i32,
}

/// The access lists that one queue states.
#[derive(Clone, Debug, Default)]
struct Access {
    submit: Option<Acl>,
    administer: Option<Acl>,
}

/// An element that has no effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ignored {
    pub element: String,
    /// Why, as the end of a sentence: "it belongs directly under <allocations>".
    pub reason: &'static str,
    pub origin: Option<Origin>,
}

impl Allocations {
    /// The queue at a full path, if the file declares it.
    pub fn queue(&self, path: &str) -> Option<&DeclaredQueue> {
        self.positions.get(path).map(|&position| &self.queues[position])
    }

    /// The settings of a queue, declared or not, given those of its parent. Only the root has none.
    pub fn settings_of(&self, path: &str, parent: Option<&QueueSettings>) -> QueueSettings {
        let declared = self.queue(path);
        let mut settings = match parent {
            Some(parent) => self.defaults.under(parent, declared.is_some()),
            None => self.defaults.clone(),
        };
        declared.iter().flat_map(|queue| &queue.settings).for_each(|setting| settings.apply(*setting));
        settings
    }

    /// How many applications a user may run at once, in all queues together.
    pub fn max_running_apps_of(&self, user: &str) -> i32 {
        self.user_max_apps.get(user).copied().unwrap_or(self.user_max_apps_default)
    }

    /// Whether someone may submit to a queue. The lists bind even with `yarn.acl.enable` off.
    pub fn admits(&self, path: &str, submitter: &Submitter<'_>) -> bool {
        self.is_listed(path, submitter, |access| &access.submit) || self.lets_administer(path, submitter)
    }

    /// Whether someone may administer the applications of a queue.
    pub fn lets_administer(&self, path: &str, submitter: &Submitter<'_>) -> bool {
        self.is_listed(path, submitter, |access| &access.administer)
    }

    /// A list of the queue or of any ancestor will do. The root's admits everyone unless it is stated.
    fn is_listed(&self, path: &str, submitter: &Submitter<'_>, list: fn(&Access) -> &Option<Acl>) -> bool {
        lineage(path).any(|path| {
            let acl = self.access.get(path).and_then(|access| list(access).as_ref());
            acl.map_or(path == ROOT, |acl| acl.admits(submitter.user, submitter.groups))
        })
    }

    /// The leaf that takes what is sent to `path`. A queue of the reservation system hands it to a child.
    pub fn leaf_for(&self, path: String) -> String {
        match path.rsplit_once('.').filter(|_| self.queue(&path).is_some_and(|queue| queue.is_reservable)) {
            Some((_, name)) => format!("{path}.{name}-default"),
            None => path,
        }
    }

    /// Reads a new allocation file as a running ResourceManager does. The keys of yarn-site.xml stay as they were,
    /// and a queue that is no longer declared keeps its access lists.
    pub fn reread(&self, conf: &Conf, types: &ResourceTypes) -> Result<Self, InputError> {
        let mut new = Self::read(conf, types, self.site_placement.clone())?;
        let retired = self.access.iter().filter(|(path, _)| *path != ROOT && !new.positions.contains_key(*path));
        new.access.extend(retired.map(|(path, access)| (path.clone(), access.clone())));
        Ok(new)
    }

    pub(super) fn read(conf: &Conf, types: &ResourceTypes, site_placement: Placement) -> Result<Self, InputError> {
        let mut allocations = Self {
            queues: Vec::new(),
            placement: site_placement.clone(),
            site_placement,
            access: BTreeMap::new(),
            ignored: Vec::new(),
            positions: BTreeMap::new(),
            defaults: QueueSettings::default(),
            user_max_apps: BTreeMap::new(),
            user_max_apps_default: i32::MAX,
        };
        if let Some(top) = conf.allocations() {
            allocations.read_top(top, types)?;
        }
        Ok(allocations)
    }

    fn read_top(&mut self, top: &Element, types: &ResourceTypes) -> Result<(), InputError> {
        if top.name != "allocations" {
            return Err(top.error("the top element of an allocation file must be <allocations>"));
        }
        for element in &top.children {
            match element.name.as_str() {
                "queue" | "pool" => self.read_queue(element, parent_of_top_level(element, top)?, types)?,
                "user" => self.read_user(element)?,
                "userMaxAppsDefault" => self.user_max_apps_default = value::count(element)?,
                "fairSharePreemptionTimeout" if top.child("defaultFairSharePreemptionTimeout").is_some() => {
                    self.ignore(element, "<defaultFairSharePreemptionTimeout> takes its place");
                }
                name if OTHER_TOP_LEVEL.contains(&name) => {}
                _ => self.read_default(element, types)?,
            }
        }
        if let Some(policy) = top.child("queuePlacementPolicy") {
            self.placement.read_policy(policy)?;
        }
        Ok(())
    }

    fn read_default(&mut self, element: &Element, types: &ResourceTypes) -> Result<(), InputError> {
        let stands_for = DEFAULTS.iter().find(|(name, _)| *name == element.name).map_or("", |default| default.1);
        match Setting::read(stands_for, element, types)? {
            Some(Setting::Policy(SharingPolicy::Fifo)) => {
                return Err(element.error("fifo cannot be the default policy").help("set it on each leaf queue"));
            }
            Some(setting) => self.defaults.apply(setting),
            None if Setting::read(&element.name, element, types) == Ok(None) && !element.name.starts_with("acl") => {
                self.ignore(element, "Hadoop knows no such element");
            }
            None => self.ignore(element, "it belongs inside a <queue>"),
        }
        Ok(())
    }

    fn read_user(&mut self, user: &Element) -> Result<(), InputError> {
        for element in &user.children {
            if element.name == "maxRunningApps" {
                self.user_max_apps.insert(user.attribute("name").unwrap_or_default().into(), value::count(element)?);
            } else {
                self.ignore(element, "a <user> takes only <maxRunningApps>");
            }
        }
        Ok(())
    }

    fn read_queue(&mut self, element: &Element, parent: Option<&str>, types: &ResourceTypes) -> Result<(), InputError> {
        let name = queue_name(element)?;
        let path = parent.map_or_else(|| name.to_owned(), |parent| format!("{parent}.{name}"));
        check_queue_depth(&path)
            .and(check_queue_count(self.queues.len() + 1))
            .map_err(|error| error.at(element.origin.clone()))?;
        let (children, fields): (Vec<_>, Vec<_>) = element.children.iter().partition(|child| is_queue(child));
        for child in &children {
            self.read_queue(child, Some(&path), types)?;
        }
        let is_parent = !children.is_empty() || element.attribute("type") == Some("parent");
        let for_leaves = fields.iter().find(|field| matches!(field.name.as_str(), "maxAMShare" | "reservation"));
        if let Some(field) = for_leaves.filter(|_| is_parent) {
            let cause = format!("`{}` is a parent queue, and only a leaf may have this element", path.escape_debug());
            return Err(field.error(cause).help("move it to the leaves"));
        }
        let position = *self.positions.entry(path.clone()).or_insert(self.queues.len());
        if position == self.queues.len() {
            self.queues.push(DeclaredQueue { path, origin: element.origin.clone(), ..DeclaredQueue::default() });
        }
        self.queues[position].is_parent |= is_parent;
        fields.into_iter().try_for_each(|field| self.read_field(position, field, types))
    }

    fn read_field(&mut self, position: usize, field: &Element, types: &ResourceTypes) -> Result<(), InputError> {
        let queue = &mut self.queues[position];
        queue.origins.push((field.name.clone(), field.origin.clone()));
        match field.name.as_str() {
            "aclSubmitApps" => {
                self.access.entry(queue.path.clone()).or_default().submit = Some(Acl::parse(value::text(field)?))
            }
            "aclAdministerApps" => {
                self.access.entry(queue.path.clone()).or_default().administer = Some(Acl::parse(value::text(field)?))
            }
            "aclSubmitReservations" | "aclListReservations" | "aclAdministerReservations" => {}
            "reservation" => (queue.is_reservable, queue.is_parent) = (true, true),
            name => match Setting::read(name, field, types)? {
                Some(setting) if setting.is_ineffective() => self.ignore(field, "a percentage has no effect here"),
                Some(setting) => queue.settings.push(setting),
                None if OTHER_TOP_LEVEL.contains(&name) || DEFAULTS.iter().any(|default| default.0 == name) => {
                    self.ignore(field, "it belongs directly under <allocations>");
                }
                None => self.ignore(field, "Hadoop knows no such element"),
            },
        }
        Ok(())
    }

    fn ignore(&mut self, element: &Element, reason: &'static str) {
        self.ignored.push(Ignored { element: element.name.clone(), reason, origin: element.origin.clone() });
    }
}

/// The paths from the root down to `path` itself.
pub(crate) fn lineage(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('.').map(|(dot, _)| &path[..dot]).chain([path])
}

fn is_queue(element: &Element) -> bool {
    matches!(element.name.as_str(), "queue" | "pool")
}

/// A top-level queue hangs under the root, unless it is the root.
fn parent_of_top_level(queue: &Element, top: &Element) -> Result<Option<&'static str>, InputError> {
    let name = queue.attribute("name").unwrap_or_default();
    if !name.eq_ignore_ascii_case(ROOT) {
        return Ok(Some(ROOT));
    }
    if name != ROOT {
        let cause = format!("Hadoop would drop every setting of `{name}` and of the queues inside it");
        return Err(queue.error(cause).help("write `root` in lower case"));
    }
    match top.children.iter().find(|other| is_queue(other) && !std::ptr::eq(*other, queue)) {
        Some(sibling) => Err(sibling.error("no queue may stand beside the root queue").help("move it inside `root`")),
        None => Ok(None),
    }
}

fn queue_name(queue: &Element) -> Result<&str, InputError> {
    let name = queue.attribute("name").unwrap_or_default().trim();
    if name.is_empty() {
        return Err(queue.error("the queue has no name").help("write <queue name=\"etl\">"));
    }
    if name.contains('.') {
        let cause = format!("the name `{}` holds a dot", name.escape_debug());
        return Err(queue.error(cause).help("put one <queue> inside another to make a hierarchy"));
    }
    Ok(name)
}
