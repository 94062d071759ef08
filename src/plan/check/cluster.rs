//! A ResourceManager with nodes and no applications, to be asked about its queues.

use serde::Serialize;

use crate::conf::capacity::{CapacityConf, QueueConf, Unit};
use crate::conf::fair::{Amount, FairSettings};
use crate::conf::{Conf, SchedulerKind, Site};
use crate::model::units::{format_count, format_memory};
use crate::model::{InputError, Resource};
use crate::rm::scheduler::round_amount;
use crate::rm::{Call, NodeRegistration, Pace, ResourceManager};
use crate::scenario::Scenario;

/// So large that rounding to whole containers does not show in a percentage.
const VAST_MB: i64 = 1 << 30;
/// The fewest nodes of an assumed cluster.
const ASSUMED_NODES: i64 = 100;
/// MapReduce's default.
const MASTER: Resource = Resource::new(1536, 1);

/// A number of like nodes. A size that is left out is the configured one.
#[derive(Clone, Copy, Debug)]
pub struct Machines {
    pub count: u32,
    pub memory_mb: Option<i64>,
    pub vcores: Option<i64>,
}

/// What the user said about the cluster.
#[derive(Clone, Copy)]
pub(super) enum Nodes<'a> {
    Unknown,
    Alike(Machines),
    Of(&'a Scenario),
}

/// The cluster that the figures are for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// The settings are all relative, so percentages hold on any cluster.
    #[default]
    Any,
    /// The settings hold fixed amounts, and no nodes were given.
    Assumed,
    Given,
}

/// The sizes of containers and nodes that the settings give, or else Hadoop's defaults.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Sizes {
    pub minimum_allocation_mb: i64,
    pub maximum_allocation_mb: i64,
    pub node_mb: i64,
    pub node_vcores: i64,
    pub counts_vcores: bool,
}

pub(super) struct Probe {
    pub rm: ResourceManager,
    pub basis: Basis,
    /// The different sizes of node, as far as they are known.
    pub node_sizes: Vec<Resource>,
    /// Asks are rounded up to a multiple of this.
    pub step: Resource,
}

impl Probe {
    /// Fails where Hadoop would not start.
    pub fn start(conf: &Conf, nodes: Nodes<'_>) -> Result<Self, InputError> {
        let rm = ResourceManager::new(conf, Pace::Every)?;
        let site = rm.cluster().site.clone();
        let step = match site.scheduler {
            SchedulerKind::Fair => FairSettings::read(conf, &site.resource_types)?.increment,
            _ => site.minimum_allocation,
        };
        let mut probe = Self { rm, basis: Basis::Given, node_sizes: Vec::new(), step };
        match nodes {
            Nodes::Of(scenario) => probe.add_nodes_of(scenario)?,
            Nodes::Alike(Machines { count, memory_mb, vcores }) => {
                let mut size = site.node_size;
                size[Resource::MEMORY] = memory_mb.unwrap_or(size.memory_mb());
                size[Resource::VCORES] = vcores.unwrap_or(size.vcores());
                (0..count).try_for_each(|number| probe.add_node(&format!("node{number}"), size, None))?;
            }
            Nodes::Unknown => {
                let assumed = assumed_total(conf, &site)?;
                probe.basis = if assumed.is_some() { Basis::Assumed } else { Basis::Any };
                probe.add_node("all", assumed.unwrap_or_else(|| in_types_of(&site, |_| VAST_MB)), None)?;
                let is_stated = conf.table().origin(super::sizes::NODE_MEMORY).is_some();
                probe.node_sizes = Vec::from_iter(is_stated.then_some(site.node_size));
            }
        }
        Ok(probe)
    }

    pub fn conf(&self) -> &Conf {
        self.rm.conf()
    }

    pub fn site(&self) -> &Site {
        &self.rm.cluster().site
    }

    /// Whether a container needs free vcores as well as free memory.
    pub fn counts_vcores(&self) -> bool {
        !self.rm.policy().fits(&Resource::new(1, 2), &Resource::new(1, 1))
    }

    pub fn sizes(&self) -> Sizes {
        let site = self.site();
        Sizes {
            minimum_allocation_mb: site.minimum_allocation.memory_mb(),
            maximum_allocation_mb: site.maximum_allocation.memory_mb(),
            node_mb: site.node_size.memory_mb(),
            node_vcores: site.node_size.vcores(),
            counts_vcores: self.counts_vcores(),
        }
    }

    /// How many containers of a size fit in that much room.
    pub fn count_in(&self, size: Resource, room: Resource) -> i64 {
        let last = if self.counts_vcores() { Resource::VCORES } else { Resource::MEMORY };
        (0..=last).map(|i| room[i] / size[i].max(1)).min().unwrap_or(0).max(0)
    }

    /// What an ask for this much is given.
    pub fn rounded(&self, size: Resource) -> Resource {
        let (least, most) = (self.site().minimum_allocation, self.rm.cluster().maximum_allocation());
        in_types_of(self.site(), |i| round_amount(size[i], least[i], self.step[i], most[i]))
    }

    /// The ApplicationMaster by which applications are counted.
    pub fn master(&self) -> Resource {
        self.rounded(MASTER)
    }

    /// The smallest container.
    pub fn smallest(&self) -> Resource {
        self.rounded(Resource::new(1, 1))
    }

    pub fn assumptions(&self) -> Vec<String> {
        let total = self.rm.cluster().total;
        let master = format!("ApplicationMasters are taken to hold {}.", format_memory(self.master().memory_mb()));
        match self.basis {
            Basis::Any => vec!["No nodes are known. Give --nodes N to see amounts and numbers of applications.".into()],
            Basis::Assumed => vec![
                format!(
                    "The settings hold fixed amounts and no nodes are known, so a cluster of {} and {} vcores is \
                     assumed. Give --nodes N for your own.",
                    format_memory(total.memory_mb()),
                    format_count(total.vcores())
                ),
                master,
            ],
            Basis::Given => vec![master],
        }
    }

    fn add_nodes_of(&mut self, scenario: &Scenario) -> Result<(), InputError> {
        for label in &scenario.labels {
            self.call(Call::AddLabel { name: &label.name, exclusive: label.exclusive })?;
        }
        scenario.nodes.iter().try_for_each(|node| {
            let size = self.site().resource_types.resolve(&node.size).map_err(InputError::new)?;
            self.add_node(&node.name, size, node.label.as_deref())
        })
    }

    fn add_node(&mut self, name: &str, resource: Resource, label: Option<&str>) -> Result<(), InputError> {
        /// Findings about more sizes of node than this would only repeat each other.
        const MAX_SIZES: usize = 10;
        if self.node_sizes.len() < MAX_SIZES && !self.node_sizes.contains(&resource) {
            self.node_sizes.push(resource);
        }
        self.call(Call::AddNode(NodeRegistration { name, rack: "/rack0", resource, label, survivors: &[] }))
    }

    fn call(&mut self, call: Call<'_>) -> Result<(), InputError> {
        self.rm.handle(0, call).map_err(|refusal| InputError::new(refusal.detail))
    }
}

fn in_types_of(site: &Site, amount: impl Fn(usize) -> i64) -> Resource {
    Resource(std::array::from_fn(|i| if i < site.resource_types.count() { amount(i) } else { 0 }))
}

/// A cluster that has room for the fixed amounts in the settings; `None` if there are none.
fn assumed_total(conf: &Conf, site: &Site) -> Result<Option<Resource>, InputError> {
    let (guarantees, maximums): (Vec<_>, Vec<_>) = match site.scheduler {
        SchedulerKind::Fifo => return Ok(None),
        SchedulerKind::Fair => fixed_in_fair(conf, site)?,
        SchedulerKind::Capacity => {
            let root = CapacityConf::read(conf, site)?.root;
            let top: Vec<_> = root.children.iter().map(|queue| fixed_in_capacity(queue).0).collect();
            if top.iter().all(|guarantee| guarantee.memory_mb() > 0) {
                // Such guarantees are written to add up to the cluster.
                let sum: Resource = top.into_iter().sum();
                return Ok(Some(in_types_of(site, |i| if sum[i] > 0 { sum[i] } else { sum.memory_mb() })));
            }
            root.descendants().into_iter().map(fixed_in_capacity).unzip()
        }
    };
    // Beyond this, an amount is somebody's way to write "no limit".
    let finite = |amount: Resource| amount.map(|each| if each < VAST_MB { each } else { 0 });
    let guaranteed: Resource = guarantees.into_iter().map(finite).sum();
    let needed = maximums.into_iter().map(finite).fold(guaranteed, Resource::each_max);
    let node = in_types_of(site, |i| site.node_size[i].max(site.minimum_allocation[i]).max(1));
    let nodes = needed.zip(node, |needed, each| if each > 0 { (needed + each - 1) / each } else { 0 });
    Ok((!needed.is_zero()).then(|| node * nodes.0.into_iter().fold(ASSUMED_NODES, i64::max)))
}

/// A queue's guarantee and maximum, each 0 where it is relative.
fn fixed_in_capacity(queue: &QueueConf) -> (Resource, Resource) {
    let Some(share) = queue.shares.get("") else { return Default::default() };
    let [min, max] = [share.amounts.unwrap_or_default(), share.max_amounts].map(|amounts| {
        Resource(amounts.map(|amount| if amount.unit == Unit::Absolute { amount.value as i64 } else { 0 }))
    });
    (min, max)
}

/// The leaves' minimums, and every fixed maximum.
fn fixed_in_fair(conf: &Conf, site: &Site) -> Result<(Vec<Resource>, Vec<Resource>), InputError> {
    let allocations = FairSettings::read(conf, &site.resource_types)?.allocations;
    let fixed = super::fair::declared(&allocations).into_iter().map(|(queue, settings)| {
        let max = if let Amount::Fixed(max) = settings.stated_max() { max } else { Resource::ZERO };
        (if queue.is_parent { Resource::ZERO } else { settings.min }, max)
    });
    Ok(fixed.unzip())
}
