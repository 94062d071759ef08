//! The settings of one queue, with what it inherits filled in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::keys::{Keys, configured_labels, labelled};
use super::share::{in_mebi, split_number};
use super::{AutoCreation, LabelAccess, PriorityAcls, Role, ShareConf, Source, key, siblings};
use crate::conf::{Acl, Table, java};
use crate::model::{InputError, MAX_QUEUE_DEPTH, Origin, Resource, ResourceTypes, check_queue_count};

pub(super) const MASTER_FRACTION: &str = "maximum-am-resource-percent";
pub(super) const USER_LIMIT_FACTOR: &str = "user-limit-factor";

/// One queue.
#[derive(Clone, Debug)]
pub struct QueueConf {
    pub path: Arc<str>,
    /// The children that the files declare.
    pub children: Vec<Arc<QueueConf>>,
    /// `None` for a parent.
    pub leaf: Option<LeafConf>,
    pub auto_creation: AutoCreation,
    /// By label, for the labels that are configured for this queue. The empty label always is.
    pub shares: BTreeMap<String, ShareConf>,
    pub labels: LabelAccess,
    pub default_label: Option<String>,
    /// The state that is written for this very queue.
    pub state: Option<QueueState>,
    pub max_allocation: Resource,
    pub max_parallel_apps: i32,
    /// The queue's rank among its siblings, if the parent `orders_by_priority`.
    pub priority: i32,
    pub orders_by_priority: bool,
    /// Who may submit to this queue and those below it: those with either of its two rights.
    pub acls: [Acl; 2],
    pub user_weights: BTreeMap<String, f32>,
    /// The longest and the default lifetime of an application. Zero or less is no limit.
    pub max_lifetime_s: i64,
    pub default_lifetime_s: i64,
    pub preemption_disabled: bool,
    /// The queue's own or inherited switch; `preemption_disabled` also turns preemption within the queue off.
    pub intra_queue_preemption_disabled: bool,
    /// Whether an auto-created queue is deleted once it has gone unused.
    pub expires: bool,
    /// Whether it or an ancestor is configured to be stopped.
    pub starts_stopped: bool,
    states_default_lifetime: bool,
}

/// What only a leaf has.
#[derive(Clone, Debug)]
pub struct LeafConf {
    pub order: AppOrder,
    pub min_user_limit_percent: f32,
    /// `None` for -1, which lets one user have all that the queue may.
    pub user_limit_factor: Option<f32>,
    /// `None` if it follows from the cluster's limit and the queue's capacity.
    pub max_apps: Option<i32>,
    pub default_priority: i32,
    pub priority_acls: PriorityAcls,
}

/// The order in which a leaf serves its applications.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AppOrder {
    /// By priority, then age. An application submitted to one of the `enforced` labels is served only there.
    Fifo { enforced: Vec<String> },
    /// The one that holds the least memory first.
    Fair { size_based_weight: bool },
}

/// Whether a queue accepts applications.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueState {
    Running,
    Stopped,
}

/// The place of a queue in the tree, and where its settings are.
pub(super) struct Outline<'a> {
    pub path: String,
    pub parent: Option<&'a QueueConf>,
    pub keys: Keys<'a>,
    pub labels: BTreeSet<String>,
    pub is_leaf: bool,
    pub auto_creation: AutoCreation,
}

impl QueueConf {
    /// The last part of the path.
    pub fn name(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }

    /// What the queue can be to an application.
    pub fn role(&self) -> Role {
        match self.auto_creation {
            _ if self.leaf.is_some() => Role::Leaf,
            AutoCreation::Off => Role::Parent,
            AutoCreation::Managed(_) => Role::ManagedParent,
            AutoCreation::Flexible { .. } => Role::FlexibleParent,
        }
    }

    /// This queue and all that are declared below it, each before its children.
    pub fn descendants(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.children.iter().flat_map(|child| child.descendants())).collect()
    }

    /// Reads a declared queue and those below it.
    pub(super) fn read_tree(source: &Source, parent: Option<&Self>, path: &str) -> Result<Self, InputError> {
        let keys = Keys::under(source.table(), [path]);
        let names = read_child_names(&keys, path)?;
        let auto_creation = AutoCreation::read(source, &keys)?;
        let is_leaf = names.is_empty() && matches!(auto_creation, AutoCreation::Off);
        if is_leaf && parent.is_none() {
            let some_key = keys.table.keys_under(super::PREFIX).find_map(|key| keys.table.origin(key));
            let error = keys.error("queues", "the root has no queues").at(some_key.map(|it| Origin::file(&it.file)));
            return Err(
                error.help("list them, as in `default,etl`; if this file is a fragment, name the main one first")
            );
        }
        let labels = configured_labels(source.table(), path);
        let mut queue =
            Self::read(source, &Outline { path: path.into(), parent, keys, labels, is_leaf, auto_creation })?;
        let read_child = |name| Self::read_tree(source, Some(&queue), &format!("{path}.{name}")).map(Arc::new);
        queue.children = names.iter().map(read_child).collect::<Result<_, _>>()?;
        siblings::check(source, &queue, &queue.children.iter().map(Arc::as_ref).collect::<Vec<_>>())?;
        queue.read_template(source)?;
        Ok(queue)
    }

    /// Reads one queue, without children.
    pub(super) fn read(source: &Source, outline: &Outline) -> Result<Self, InputError> {
        let Outline { parent, keys, .. } = outline;
        let state = read_state(keys, *parent)?;
        let labels = read_label_access(keys, *parent)?;
        let user_weights = read_user_weights(source, outline)?;
        let acl = |name| -> Result<Acl, InputError> {
            Ok(Acl::parse(keys.get(name)?.as_deref().unwrap_or(if parent.is_some() { " " } else { "*" })))
        };
        let inherited = |name, of: fn(&Self) -> bool| keys.bool(name, parent.is_some_and(of));
        let mut queue = Self {
            path: outline.path.as_str().into(),
            children: Vec::new(),
            leaf: outline.is_leaf.then(|| LeafConf::read(source, outline, &user_weights)).transpose()?,
            auto_creation: outline.auto_creation.clone(),
            shares: read_shares(source, outline)?,
            default_label: read_default_label(outline, &labels)?,
            labels,
            state,
            max_allocation: read_max_allocation(source, keys, *parent)?,
            max_parallel_apps: keys.int("max-parallel-apps", keys.table.int(&key("max-parallel-apps"), i32::MAX)?)?,
            priority: keys.int("priority", 0)?,
            orders_by_priority: !outline.is_leaf && read_queue_order(keys, *parent)?,
            acls: [acl("acl_submit_applications")?, acl("acl_administer_queue")?],
            user_weights,
            max_lifetime_s: keys.long("maximum-application-lifetime", -1)?,
            default_lifetime_s: keys.long("default-application-lifetime", -1)?,
            preemption_disabled: inherited("disable_preemption", |parent| parent.preemption_disabled)?,
            intra_queue_preemption_disabled: inherited("intra-queue-preemption.disable_preemption", |parent| {
                parent.intra_queue_preemption_disabled
            })?,
            expires: keys.bool("auto-queue-creation-v2.queue-auto-removal.enable", true)?,
            states_default_lifetime: false,
            starts_stopped: state == Some(QueueState::Stopped) || parent.is_some_and(|parent| parent.starts_stopped),
        };
        queue.inherit_lifetimes(keys, *parent)?;
        Ok(queue)
    }

    fn inherit_lifetimes(&mut self, keys: &Keys, parent: Option<&Self>) -> Result<(), InputError> {
        self.states_default_lifetime =
            self.default_lifetime_s >= 0 || parent.is_some_and(|p| p.states_default_lifetime);
        let Some(parent) = parent else { return Ok(()) };
        if self.max_lifetime_s < 0 {
            self.max_lifetime_s = parent.max_lifetime_s;
        }
        if self.default_lifetime_s < 0 && self.states_default_lifetime {
            self.default_lifetime_s = parent.default_lifetime_s.min(self.max_lifetime_s);
        }
        if self.max_lifetime_s > 0 && self.default_lifetime_s > self.max_lifetime_s {
            let cause = format!("{} s is above the maximum of {} s", self.default_lifetime_s, self.max_lifetime_s);
            return Err(keys.error("default-application-lifetime", cause));
        }
        if self.default_lifetime_s <= 0 {
            self.default_lifetime_s = self.max_lifetime_s;
        }
        Ok(())
    }
}

impl LeafConf {
    fn read(source: &Source, outline: &Outline, user_weights: &BTreeMap<String, f32>) -> Result<Self, InputError> {
        let keys = &outline.keys;
        let min_user_limit_percent = own_or_cluster_wide(keys, "minimum-user-limit-percent", 100.0)?;
        let max_weight = 100.0 / min_user_limit_percent.min(100.0);
        if let Some((user, weight)) = user_weights.iter().find(|(_, weight)| !(0.0..=max_weight).contains(*weight)) {
            let path = &outline.path;
            let ancestors = path.rmatch_indices('.').map(|(dot, _)| &path[..dot]);
            let cause = format!("{weight} is not from 0 to {max_weight}, the most that {path} allows");
            return Err(Keys::under(keys.table, [path.as_str()].into_iter().chain(ancestors))
                .error(&format!("user-settings.{user}.weight"), cause)
                .help("a weight may be at most 100 divided by the queue's minimum-user-limit-percent"));
        }
        let priority_acls = keys.table.parsed(
            &keys.key("acl_application_max_priority"),
            "a list such as [user=ann group=eng max_priority=5 default_priority=2]",
            |text| PriorityAcls::parse(text, source.site.max_app_priority),
        )?;
        Ok(Self {
            order: read_app_order(keys)?,
            min_user_limit_percent,
            user_limit_factor: Some(own_or_cluster_wide(keys, USER_LIMIT_FACTOR, 1.0)?)
                .filter(|&factor| factor != -1.0),
            max_apps: Some(keys.int("maximum-applications", -1)?).filter(|&max| max >= 0),
            default_priority: keys.int("default-application-priority", 0)?,
            priority_acls: priority_acls.unwrap_or_default(),
        })
    }
}

fn own_or_cluster_wide(keys: &Keys, name: &str, default: f32) -> Result<f32, InputError> {
    keys.float(name, keys.table.float(&key(name), default)?)
}

/// Refuses a tree that is too large, before any of it is read.
pub(crate) fn check_size(table: &Table) -> Result<(), InputError> {
    let mut count = 0;
    for key in table.keys_under(super::PREFIX).filter(|key| key.ends_with(".queues")) {
        count += java::list(&table.get(key)?.unwrap_or_default()).count();
        check_queue_count(count).map_err(|error| table.error(key, error.cause))?;
    }
    Ok(())
}

fn read_child_names(keys: &Keys, path: &str) -> Result<Vec<String>, InputError> {
    let listed = keys.get("queues")?.unwrap_or_default();
    let names: Vec<_> = listed.split(',').map(java::trim).filter(|name| !name.is_empty()).collect();
    let mut seen = BTreeSet::new();
    if let Some(name) = names.iter().find(|name| !seen.insert(**name)) {
        return Err(keys.error("queues", format!("`{}` is listed twice", name.escape_debug())));
    }
    if let Some(name) = names.iter().find(|name| name.contains('.')) {
        let error = keys.error("queues", format!("`{}` has a dot, which separates levels", name.escape_debug()));
        return Err(error.help("list each child by its last name alone"));
    }
    if !names.is_empty() && path.split('.').count() >= MAX_QUEUE_DEPTH {
        return Err(keys.error("queues", format!("queues can be nested at most {MAX_QUEUE_DEPTH} deep")));
    }
    Ok(names.into_iter().map(str::to_owned).collect())
}

fn read_shares(source: &Source, outline: &Outline) -> Result<BTreeMap<String, ShareConf>, InputError> {
    let keys = &outline.keys;
    let master_fraction = own_or_cluster_wide(keys, MASTER_FRACTION, 0.1)?;
    let mut shares = BTreeMap::new();
    for label in &outline.labels {
        let mut share = match outline.parent {
            Some(parent) => ShareConf::read(source, keys, label, parent.shares.get(label))?,
            None => ShareConf::of_root(source, keys, label)?,
        };
        share.master_fraction = keys.float(&labelled(label, MASTER_FRACTION), master_fraction)?;
        if source.legacy_mode && shares.values().any(|other: &ShareConf| other.is_absolute != share.is_absolute) {
            let cause = format!("{} must have absolute resources for all of its labels, or for none", outline.path);
            return Err(keys.error(&labelled(label, "capacity"), cause).at(keys.table.origin(&keys.key("capacity"))));
        }
        shares.insert(label.clone(), share);
    }
    Ok(shares)
}

fn read_state(keys: &Keys, parent: Option<&QueueConf>) -> Result<Option<QueueState>, InputError> {
    let state = keys.table.parsed(&keys.key("state"), "RUNNING or STOPPED, with no blanks around it", |text| {
        [("RUNNING", QueueState::Running), ("STOPPED", QueueState::Stopped)]
            .into_iter()
            .find_map(|(word, state)| text.eq_ignore_ascii_case(word).then_some(state))
    })?;
    match parent {
        Some(parent) if parent.starts_stopped && state == Some(QueueState::Running) => {
            Err(keys.error("state", format!("the queue cannot run while its parent {} is stopped", parent.path)))
        }
        _ => Ok(state),
    }
}

fn read_label_access(keys: &Keys, parent: Option<&QueueConf>) -> Result<LabelAccess, InputError> {
    const NAME: &str = "accessible-node-labels";
    let Some(parent) = parent else { return Ok(LabelAccess::All) };
    let labels = keys.get(NAME)?.map_or_else(|| parent.labels.clone(), |text| LabelAccess::parse(&text));
    if !parent.labels.covers(&labels) {
        return Err(keys.error(NAME, format!("the parent {} may not use all of these labels", parent.path)));
    }
    Ok(labels)
}

fn read_default_label(outline: &Outline, labels: &LabelAccess) -> Result<Option<String>, InputError> {
    const NAME: &str = "default-node-label-expression";
    let same_labels = outline.parent.filter(|parent| parent.labels == *labels);
    let label = outline.keys.trimmed(NAME)?.or_else(|| same_labels?.default_label.clone());
    match &label {
        Some(label) if outline.is_leaf && !labels.admits(label) => Err(outline
            .keys
            .error(NAME, format!("{} may not use the label `{}`", outline.path, label.escape_debug()))
            .help(format!("add it to {}", outline.keys.key("accessible-node-labels")))),
        _ => Ok(label),
    }
}

/// Weights come from the queue's own keys and its ancestors', never from a template.
fn read_user_weights(source: &Source, outline: &Outline) -> Result<BTreeMap<String, f32>, InputError> {
    let mut weights = outline.parent.map(|parent| parent.user_weights.clone()).unwrap_or_default();
    let prefix = key(&format!("{}.user-settings.", outline.path));
    for key in source.table().keys_under(&prefix) {
        if let Some(user) = key[prefix.len()..].strip_suffix(".weight") {
            weights.insert(user.to_owned(), source.table().float(key, 1.0)?);
        }
    }
    Ok(weights)
}

fn read_max_allocation(source: &Source, keys: &Keys, parent: Option<&QueueConf>) -> Result<Resource, InputError> {
    const WHOLE: &str = "maximum-allocation";
    let cluster_max = source.site.maximum_allocation;
    let too_large = |name| keys.error(name, "a queue's maximum allocation cannot be above the cluster's");
    let parse = |text: &str| parse_allocation(text, &source.site.resource_types);
    if let Some(max) = keys.table.parsed(&keys.key(WHOLE), "a size such as memory-mb=4096,vcores=2", parse)? {
        return if max.fits_in(&cluster_max) { Ok(max) } else { Err(too_large(WHOLE)) };
    }
    let mut max = parent.map_or(cluster_max, |parent| parent.max_allocation);
    for (position, name) in
        [(Resource::MEMORY, "maximum-allocation-mb"), (Resource::VCORES, "maximum-allocation-vcores")]
    {
        match keys.int(name, -1)?.into() {
            -1 => {}
            amount if amount > cluster_max[position] => return Err(too_large(name)),
            amount => max[position] = amount,
        }
    }
    Ok(max)
}

fn parse_allocation(text: &str, types: &ResourceTypes) -> Option<Resource> {
    let mut size = Resource::ZERO;
    for pair in java::list(text) {
        let (name, value) = pair.split_once('=').map(|(name, value)| (java::trim(name), java::trim(value)))?;
        let position = types.position(if name == "memory" { "memory-mb" } else { name })?;
        let (number, unit) = split_number(value);
        // Here alone, Hadoop takes the short units for binary ones.
        let unit = match java::trim(unit) {
            "m" | "M" => "Mi",
            "g" | "G" => "Gi",
            unit => unit,
        };
        size[position] = in_mebi(number.parse().ok()?, unit)?;
    }
    Some(size)
}

fn read_app_order(keys: &Keys) -> Result<AppOrder, InputError> {
    const NAME: &str = "ordering-policy";
    let policy = keys.trimmed(NAME)?;
    let class = |name: &str| name.replace("org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.", "");
    match policy.as_deref().map_or_else(|| "fifo".into(), class).as_str() {
        "fifo" | "FifoOrderingPolicy" | "fifo-for-pending-apps" | "FifoOrderingPolicyForPendingApps" => {
            Ok(AppOrder::Fifo { enforced: Vec::new() })
        }
        "fifo-with-partitions" | "FifoOrderingPolicyWithExclusivePartitions" => Ok(AppOrder::Fifo {
            enforced: keys.table.list(&keys.key("ordering-policy.exclusive-enforced-partitions"))?,
        }),
        "fair" | "FairOrderingPolicy" => {
            let weighted = keys.get("ordering-policy.fair.enable-size-based-weight")?;
            Ok(AppOrder::Fair { size_based_weight: weighted.is_some_and(|text| text.eq_ignore_ascii_case("true")) })
        }
        other => Err(keys
            .error(NAME, format!("`{}` is not an order for the applications of a leaf", other.escape_debug()))
            .help("choose fifo, fair or fifo-with-partitions")),
    }
}

fn read_queue_order(keys: &Keys, parent: Option<&QueueConf>) -> Result<bool, InputError> {
    const NAME: &str = "ordering-policy";
    match keys.trimmed(NAME)?.as_deref() {
        None => Ok(parent.is_some_and(|parent| parent.orders_by_priority)),
        Some("utilization") => Ok(false),
        Some("priority-utilization") => Ok(true),
        Some(other) => Err(keys
            .error(NAME, format!("`{}` is not an order for the children of a parent", other.escape_debug()))
            .help("choose utilization or priority-utilization; fifo and fair are for leaves")),
    }
}
