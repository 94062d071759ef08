//! Queues that are created when an application needs them, and the templates that they are made from.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::keys::{Keys, configured_labels, labelled};
use super::queue::{MASTER_FRACTION, Outline, USER_LIMIT_FACTOR};
use super::{CapacityConf, LabelAccess, QueueConf, ShareConf, Source, key, siblings};
use crate::conf::Acl;
use crate::model::{InputError, MAX_QUEUE_DEPTH};

const MANAGED_TEMPLATE: &str = "leaf-queue-template";
const FLEXIBLE: &str = "auto-queue-creation-v2";

/// Whether a parent creates children, and how.
#[derive(Clone, Debug)]
pub enum AutoCreation {
    Off,
    /// Leaves that each get a template's capacity while the parent has some left, and else none.
    Managed(Managed),
    /// Parents and leaves with weights.
    Flexible {
        max_children: i32,
        /// How many levels may be created below this queue.
        max_depth: i32,
    },
}

/// The settings of a managed parent.
#[derive(Clone, Debug)]
pub struct Managed {
    pub max_children: i32,
    /// Whether a leaf is refused, and not left at zero, once the parent's capacity is given out.
    pub fails_when_full: bool,
    /// The capacity of one leaf, by label.
    pub template: BTreeMap<String, ShareConf>,
}

impl AutoCreation {
    pub(super) fn read(source: &Source, keys: &Keys) -> Result<Self, InputError> {
        if keys.bool("auto-create-child-queue.enabled", false)? {
            return Ok(Self::Managed(Managed {
                max_children: keys.int("auto-create-child-queue.max-queues", 1000)?,
                fails_when_full: keys.bool("auto-create-child-queue.fail-on-exceeding-parent-capacity", false)?,
                template: BTreeMap::new(),
            }));
        }
        if keys.bool(&format!("{FLEXIBLE}.enabled"), false)? { Self::flexible(source, keys) } else { Ok(Self::Off) }
    }

    fn flexible(source: &Source, keys: &Keys) -> Result<Self, InputError> {
        let max_children = keys.int(&format!("{FLEXIBLE}.max-queues"), 1000)?;
        Ok(Self::Flexible { max_children, max_depth: max_depth(source, keys)? })
    }
}

fn max_depth(source: &Source, keys: &Keys) -> Result<i32, InputError> {
    let name = format!("{FLEXIBLE}.maximum-queue-depth");
    Ok(keys.int(&name, source.table().int(&key(&name), 2)?)?.min(MAX_QUEUE_DEPTH as i32))
}

impl QueueConf {
    /// Completes a managed parent with the capacity of its template.
    pub(super) fn read_template(&mut self, source: &Source) -> Result<(), InputError> {
        let AutoCreation::Managed(managed) = &mut self.auto_creation else { return Ok(()) };
        let path = format!("{}.{MANAGED_TEMPLATE}", self.path);
        let keys = Keys::under(source.table(), [&path]);
        for label in configured_labels(source.table(), &path) {
            let share = ShareConf::read(source, &keys, &label, None)?;
            let error = |cause| Err(keys.error(&labelled(&label, "capacity"), cause));
            if !self.labels.admits(&label) || (self.labels == LabelAccess::All && !self.shares.contains_key(&label)) {
                return error(format!("the parent {} does not have the label `{label}`", self.path));
            }
            if !share.min.is_zero() && !self.shares[""].is_absolute {
                return error(format!("the template has absolute resources, but its parent {} has not", self.path));
            }
            managed.template.insert(label, share);
        }
        Ok(())
    }
}

impl CapacityConf {
    /// The settings of the leaf `name` that the managed `parent` creates.
    pub fn managed_leaf(&self, parent: &QueueConf, name: &str) -> Result<Arc<QueueConf>, InputError> {
        let (template, path) = (format!("{}.{MANAGED_TEMPLATE}", parent.path), format!("{}.{name}", parent.path));
        let outline = Outline {
            keys: Keys::under(self.table(), [&template, &path]),
            labels: configured_labels(self.table(), &template),
            path,
            parent: Some(parent),
            is_leaf: true,
            auto_creation: AutoCreation::Off,
        };
        QueueConf::read(&self.source, &outline).map(Arc::new)
    }

    /// The settings of the leaf or parent `name` that the flexible `parent` creates.
    pub fn flexible_queue(&self, parent: &QueueConf, name: &str, is_leaf: bool) -> Result<Arc<QueueConf>, InputError> {
        let path = format!("{}.{name}", parent.path);
        let template_paths = self.template_paths(parent, is_leaf)?;
        let keys = Keys::under(self.table(), [&path].into_iter().chain(&template_paths));
        let template_labels = configured_labels(self.table(), &format!("{}.{FLEXIBLE}.template", parent.path));
        let labels = if template_labels.len() > 1 { template_labels } else { configured_labels(self.table(), &path) };
        let auto_creation = if is_leaf { AutoCreation::Off } else { AutoCreation::flexible(&self.source, &keys)? };
        let outline = Outline { path, parent: Some(parent), keys, labels, is_leaf, auto_creation };
        let mut queue = QueueConf::read(&self.source, &outline)?;

        let (own, templates) = (Keys::under(self.table(), [&queue.path]), Keys::under(self.table(), &template_paths));
        let acl = |name| templates.get(name).map(|text| Acl::parse(&text.unwrap_or_default()));
        queue.acls = [acl("acl_submit_applications")?, acl("acl_administer_queue")?];
        queue.shares.values_mut().for_each(ShareConf::default_to_weight);
        if let Some(leaf) = &mut queue.leaf {
            // Only a template lowers these two, and only if the leaf's own path does not set them.
            let is_lifted = |name| own.is_set(name) || !templates.is_set(name);
            leaf.user_limit_factor = leaf.user_limit_factor.filter(|_| !is_lifted(USER_LIMIT_FACTOR));
            for (label, share) in queue.shares.iter_mut().filter(|_| is_lifted(MASTER_FRACTION)) {
                if label.is_empty() || !outline.keys.is_set(&labelled(label, MASTER_FRACTION)) {
                    share.master_fraction = 1.0;
                }
            }
        }
        Ok(Arc::new(queue))
    }

    /// Checks the capacities of a parent's declared and auto-created children together.
    pub fn check_siblings(&self, parent: &QueueConf, children: &[&QueueConf]) -> Result<(), InputError> {
        siblings::check(&self.source, parent, children)
    }

    /// Where the templates for a child of `parent` are, the strongest first: the kind's own before the common one,
    /// and the parent's exact path before those that end in more and more wildcards.
    fn template_paths(&self, parent: &QueueConf, is_leaf: bool) -> Result<Vec<String>, InputError> {
        let parts: Vec<&str> = parent.path.split('.').collect();
        let depth = max_depth(&self.source, &Keys::under(self.table(), [&parent.path]))?;
        let most_wildcards = (parts.len() - 1).min(depth.max(0) as usize);
        let patterns: Vec<String> = (0..=most_wildcards)
            .map(|wildcards| parts[..parts.len() - wildcards].join(".") + &".*".repeat(wildcards))
            .collect();
        let kinds = [if is_leaf { "leaf-template" } else { "parent-template" }, "template"];
        let of_kind = |kind| patterns.iter().map(move |pattern| format!("{pattern}.{FLEXIBLE}.{kind}"));
        Ok(kinds.into_iter().flat_map(of_kind).collect())
    }
}
