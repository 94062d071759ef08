//! Puts a plan of faults into the terms of one run: its nodes, its seed and its settings.

use std::collections::BTreeMap;

use rand::seq::SliceRandom;

use super::read::{FaultPlan, OutagePlan};
use super::{Faults, Happening, Incident, When};
use crate::conf::{Conf, Site};
use crate::model::units::format_duration;
use crate::model::{InputError, NodeId, nearest, random};
use crate::scenario::nodes::NodePlan;
use crate::scenario::{Change, NodeSpec, Recipe};

const RECOVERY_ENABLED: &str = "yarn.resourcemanager.recovery.enabled";
/// The most nodes that all outages may name between them, each counted once for each table.
const MAX_OUTAGE_NODES: usize = 2_000_000;

/// Nodes that go away together, by name, in the order of the cluster.
type Groups<'a> = Vec<(&'a str, Vec<NodeId>)>;

impl FaultPlan {
    /// The configuration files that replace the scenario's during the run.
    pub(in crate::scenario) fn later_confs(&self) -> impl Iterator<Item = &Conf> {
        self.changes.iter().filter_map(|change| change.conf.as_ref())
    }

    /// A standby can take over only if applications are stored, so a failover implies it. Returns what to tell the user.
    pub(in crate::scenario) fn enable_recovery(&self, conf: &mut Conf) -> Result<Option<String>, InputError> {
        let fails_over = self.settled.incidents.iter().any(|it| matches!(it.what, Happening::Failover { .. }));
        if !fails_over || conf.table().contains(RECOVERY_ENABLED) {
            return Ok(None);
        }
        conf.set(RECOVERY_ENABLED, "true", None)?;
        Ok(Some(format!("The ResourceManager fails over, so {RECOVERY_ENABLED} is taken to be true.")))
    }
}

impl Recipe {
    /// All but the changes of configuration. `nodes` are those of the start, and gains those that join later.
    pub(in crate::scenario) fn build_faults(
        &self,
        site: &Site,
        nodes: &mut Vec<NodeSpec>,
        notes: &mut Vec<String>,
    ) -> Result<Faults, InputError> {
        let mut incidents = Vec::new();
        // A node's id is its position, because the nodes register in this order.
        let mut joined_by = vec![(0, nodes.len())];
        for (at, group, origin) in &self.faults.joins {
            let before = nodes.len();
            let size = group.size(&site.resource_types.describe(&site.node_size));
            group.add_to(nodes, group.count, &size, site).map_err(|error| error.at(origin.clone()))?;
            incidents.push(Incident { when: When::At(*at), what: Happening::Join(nodes[before..].to_vec()) });
            joined_by.push((*at, nodes.len()));
        }
        let mut named_nodes = 0;
        for (plan, number) in self.faults.outages.iter().zip(0..) {
            let present = match plan.when {
                When::At(at) => joined_by.iter().rfind(|(since, _)| *since <= at).map_or(0, |(_, count)| *count),
                When::Every { .. } => nodes.len(),
            };
            let (groups, shortfall) = plan.groups(&nodes[..present], self.seed, number);
            if let Some(error) = shortfall {
                self.excuse(error.at(plan.origin.clone()), notes)?;
            }
            named_nodes += groups.iter().map(|(_, nodes)| nodes.len()).sum::<usize>();
            if named_nodes > MAX_OUTAGE_NODES {
                let cause = format!("the outages name more than {MAX_OUTAGE_NODES} nodes between them");
                return Err(InputError::new(cause).at(plan.origin.clone()));
            }
            incidents.extend(groups.into_iter().zip(0..).map(|((_, nodes), position)| plan.incident(nodes, position)));
        }
        let mut faults = self.faults.settled.clone();
        faults.incidents.splice(0..0, incidents);
        Ok(faults)
    }

    /// An outage must fit the file's own cluster. In one that a sweep or search has shrunk, it takes what there is.
    fn excuse(&self, shortfall: InputError, notes: &mut Vec<String>) -> Result<(), InputError> {
        if self.nodes.total.is_none() {
            return Err(shortfall);
        }
        Self { nodes: NodePlan { total: None, ..self.nodes.clone() }, ..self.clone() }.build()?;
        notes.push(format!("An outage is smaller than stated, because {}.", shortfall.cause));
        Ok(())
    }

    /// Builds each later configuration as if the run started with it, so that it gets the same checks.
    pub(in crate::scenario) fn conf_changes(
        &self,
        site: &Site,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Incident>, InputError> {
        let mut incidents = Vec::new();
        let mut later: Option<Self> = None;
        for change in &self.faults.changes {
            let earlier = later.take().unwrap_or_else(|| self.without_outages_and_changes());
            let mut recipe = earlier.with(&change.settings.iter().cloned().map(Change::Set).collect::<Vec<_>>());
            recipe.conf = change.conf.clone().unwrap_or(recipe.conf);
            let conf = recipe.build()?.conf;
            let new_site = Site::read(&conf)?;
            if new_site.scheduler != site.scheduler {
                return Err(InputError::new("a running ResourceManager cannot change its scheduler")
                    .at(change.origin.clone())
                    .help("compare schedulers with [sweep]"));
            } else if new_site != *site {
                let at = format_duration(change.at);
                notes
                    .push(format!("The change at {at} refreshes only the queues: yarn-site.xml is read at the start."));
            }
            incidents.push(Incident { when: When::At(change.at), what: Happening::Reconfigure(conf) });
            later = Some(recipe);
        }
        Ok(incidents)
    }

    /// Failovers and joining nodes stay, because they imply settings.
    fn without_outages_and_changes(&self) -> Self {
        let faults = FaultPlan { outages: Vec::new(), changes: Vec::new(), ..self.faults.clone() };
        Self { faults, slos: Vec::new(), ..self.clone() }
    }
}

impl OutagePlan {
    /// What goes away and, if the cluster lacks some of what the plan names, an error that says so.
    fn groups<'a>(&self, nodes: &'a [NodeSpec], seed: u64, number: u64) -> (Groups<'a>, Option<InputError>) {
        let noun = if self.of_racks { "rack" } else { "node" };
        let mut groups = Groups::new();
        let mut positions = BTreeMap::new();
        for (node, id) in nodes.iter().zip(0..) {
            let name = if self.of_racks { &node.rack } else { &node.name };
            let position = *positions.entry(plain(name)).or_insert(groups.len());
            groups.resize_with(groups.len().max(position + 1), || (name, Vec::new()));
            groups[position].1.push(NodeId(id));
        }
        let mut shortfall = None;
        if let Some(names) = &self.names {
            shortfall = names.iter().find(|name| !positions.contains_key(&plain(name))).map(|name| {
                let meant = nearest(name, groups.iter().map(|(name, _)| *name));
                let help = meant.map(|meant| format!("did you mean `{meant}`?"));
                InputError { help, ..InputError::new(format!("the cluster has no {noun} `{name}` at that time")) }
            });
            groups = names.iter().filter_map(|name| Some(groups[positions.remove(&plain(name))?].clone())).collect();
        }
        if let Some(count) = self.count {
            let cause = || InputError::new(format!("`count` is {count}, but there are {} {noun}s", groups.len()));
            shortfall = shortfall.or_else(|| (count > groups.len()).then(cause));
            groups.shuffle(&mut random::stream(seed, "outage victims", number));
            groups.truncate(count);
        }
        (groups, shortfall)
    }

    fn incident(&self, nodes: Vec<NodeId>, position: u64) -> Incident {
        let when = match self.when {
            When::Every { mean_ms, entity } => When::Every { mean_ms, entity: entity | position },
            once @ When::At(_) => once,
        };
        Incident { when, what: Happening::Outage { nodes, kind: self.kind, for_ms: self.for_ms } }
    }
}

/// A name without its letter case, or the slash that a rack may be written with.
fn plain(name: &str) -> String {
    name.trim().trim_start_matches('/').to_lowercase()
}
