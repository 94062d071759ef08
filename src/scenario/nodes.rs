//! From groups, cluster files and a trace's hosts to the list of NodeManagers, at any size of cluster.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::NodeSpec;
use super::file::{NodeGroup, Shape};
use crate::conf::Site;
use crate::model::units::format_count;
use crate::model::{InputError, Origin, Size};
use crate::workload::Node;

/// The most nodes in a cluster. The largest known YARN cluster has about 50,000.
pub const MAX_NODES: u32 = 200_000;

/// Where a scenario's nodes come from.
#[derive(Clone, Debug)]
pub(super) struct NodePlan {
    /// Nodes with names of their own: from a cluster file or from the workload.
    pub listed: Arc<[Node]>,
    /// The key that brought in `listed`.
    pub listed_origin: Origin,
    pub groups: Vec<(NodeGroup, Origin)>,
    /// Replaces the number of nodes in all.
    pub total: Option<u32>,
    /// Replaces the size of the nodes whose number can change.
    pub shape: Option<Shape>,
}

impl NodePlan {
    pub(super) fn count(&self) -> u32 {
        self.total.unwrap_or_else(|| {
            self.groups.iter().fold(self.listed.len() as u32, |sum, (group, _)| sum.saturating_add(group.count))
        })
    }

    /// The nodes that a change of the total leaves alone. Listed nodes are among them once a group can change.
    pub(super) fn fixed_count(&self) -> u32 {
        let listed = if self.has_flexible_group() { self.listed.len() as u32 } else { 0 };
        self.groups
            .iter()
            .filter(|(group, _)| group.fixed)
            .fold(listed, |sum, (group, _)| sum.saturating_add(group.count))
    }

    /// The labels that listed nodes share, each marked as not exclusive.
    pub(super) fn shared_labels(&self) -> impl Iterator<Item = (String, bool)> {
        self.listed.iter().filter(|node| node.label_is_shared).filter_map(|node| Some((node.label.clone()?, false)))
    }

    fn has_flexible_group(&self) -> bool {
        self.groups.iter().any(|(group, _)| !group.fixed)
    }

    /// Makes the nodes. One without a size of its own gets `default_size`.
    pub(super) fn build(&self, site: &Site, default_size: &Size) -> Result<Vec<NodeSpec>, InputError> {
        let flexible = self.flexible_count()?;
        let mut nodes = self.listed_nodes(flexible, default_size);
        for node in &nodes {
            check_size(&node.size, site).map_err(|error| error.at(self.listed_origin.clone()))?;
        }
        for ((group, origin), count) in self.groups.iter().zip(self.group_counts(flexible)) {
            let size = if group.fixed { group.size(default_size) } else { self.shaped(group.size(default_size)) };
            group.add_to(&mut nodes, count, &size, site).map_err(|error| error.at(origin.clone()))?;
        }
        Ok(nodes)
    }

    /// What to tell the user if some nodes have no size of their own.
    pub(super) fn describe_defaults(&self, default_size: &Size) -> Option<String> {
        let sizeless = self.listed.iter().filter(|node| node.memory_mb.is_none()).count();
        (sizeless > 0 && self.shape.is_none()).then(|| {
            format!(
                "The size of {} named nodes is not stated, so each has {} MB and {} vcores \
                 (yarn.nodemanager.resource.memory-mb and .cpu-vcores).",
                format_count(sizeless as i64),
                format_count(default_size.memory_mb),
                default_size.vcores
            )
        })
    }

    /// Whether every node has its own memory, so that the configured size of a node plays no part.
    pub(super) fn states_all_memory(&self) -> bool {
        self.listed.iter().all(|node| node.memory_mb.is_some())
            && self.groups.iter().all(|(group, _)| group.memory.is_some())
    }

    fn flexible_count(&self) -> Result<u32, InputError> {
        let (total, fixed) = (self.count(), self.fixed_count());
        let can_change = self.has_flexible_group() || !self.listed.is_empty();
        if total > MAX_NODES {
            let origin = self.groups.last().map_or(&self.listed_origin, |(_, origin)| origin);
            Err(InputError::new(format!("{total} nodes are more than the limit of {MAX_NODES}")).at(origin.clone()))
        } else if total < fixed || (total > fixed && !can_change) {
            Err(InputError::new(format!("the cluster cannot have {total} nodes, because {fixed} are fixed"))
                .help("`nodes` counts the whole cluster, and changes only the [[nodes]] groups that are not `fixed`"))
        } else {
            Ok(total - fixed)
        }
    }

    /// Shares `flexible` among the groups in the proportions of the file.
    fn group_counts(&self, flexible: u32) -> Vec<u32> {
        let weight = |group: &NodeGroup| if group.fixed { 0 } else { u64::from(group.count) };
        let mut weight_left: u64 = self.groups.iter().map(|(group, _)| weight(group)).sum();
        let mut nodes_left = u64::from(flexible);
        let counts = self.groups.iter().map(|(group, _)| {
            if group.fixed {
                return group.count;
            }
            let share = (nodes_left * weight(group) + weight_left / 2) / weight_left;
            (nodes_left, weight_left) = (nodes_left - share, weight_left - weight(group));
            share as u32
        });
        counts.collect()
    }

    /// A smaller cluster keeps evenly spaced nodes and a larger one copies them, so racks and sizes keep their mix.
    fn listed_nodes(&self, flexible: u32, default_size: &Size) -> Vec<NodeSpec> {
        let (listed, can_change) = (self.listed.len(), !self.has_flexible_group());
        let wanted = if can_change { flexible as usize } else { listed };
        let nodes = (0..wanted).map(|position| {
            let source = position * listed / wanted;
            let is_copy = position > 0 && (position - 1) * listed / wanted == source;
            let node = &self.listed[source];
            let size = node.size_or(default_size);
            NodeSpec {
                name: if is_copy { format!("{}-copy{position}", node.name) } else { node.name.clone() },
                rack: node.rack.clone(),
                size: if can_change { self.shaped(size) } else { size },
                label: node.label.clone(),
            }
        });
        nodes.collect()
    }

    fn shaped(&self, size: Size) -> Size {
        match &self.shape {
            Some(shape) => Size { memory_mb: shape.memory.0, vcores: shape.vcores.into(), ..size },
            None => size,
        }
    }
}

impl NodeGroup {
    pub(super) fn size(&self, default_size: &Size) -> Size {
        let mut custom = default_size.custom.clone();
        custom.retain(|(name, _)| !self.resources.contains_key(&**name));
        custom.extend(self.resources.iter().map(|(name, amount)| (name.as_str().into(), i64::from(*amount))));
        Size {
            memory_mb: self.memory.map_or(default_size.memory_mb, |memory| memory.0),
            vcores: self.vcores.map_or(default_size.vcores, i64::from),
            custom,
        }
    }

    /// Appends `count` nodes, under the first names that are free.
    pub(super) fn add_to(
        &self,
        nodes: &mut Vec<NodeSpec>,
        count: u32,
        size: &Size,
        site: &Site,
    ) -> Result<(), InputError> {
        check_size(size, site)?;
        if nodes.len() + count as usize > MAX_NODES as usize {
            return Err(InputError::new(format!(
                "with these, the cluster has more than the limit of {MAX_NODES} nodes"
            )));
        }
        let taken: FxHashSet<String> = nodes.iter().map(|node| node.name.to_lowercase()).collect();
        let names = (0..).map(|number| format!("node{number}")).filter(|name| !taken.contains(name));
        nodes.extend((0..count).zip(names).map(|(position, name)| NodeSpec {
            name,
            rack: format!("/rack{}", position % self.racks.unwrap_or(1)),
            size: size.clone(),
            label: self.label.clone().filter(|label| !label.is_empty()),
        }));
        Ok(())
    }
}

fn check_size(size: &Size, site: &Site) -> Result<(), InputError> {
    let resource = site.resource_types.resolve(size).map_err(|cause| {
        InputError::new(cause).help("declare it under [set], as in \"yarn.resource-types\" = \"yarn.io/gpu\"")
    })?;
    let (least_mb, least_vcores) = (site.minimum_allocation.memory_mb().max(1), site.minimum_allocation.vcores());
    if resource.memory_mb() < least_mb || resource.vcores() < least_vcores {
        return Err(InputError::new(format!(
            "a node of {} MB and {} vcores is below the minimum allocation of {least_mb} MB and {least_vcores} vcores, \
             so Hadoop would not let it register",
            size.memory_mb, size.vcores
        ))
        .help("a bare number of memory is MB: write \"128g\" for 128 GB"));
    }
    Ok(())
}
