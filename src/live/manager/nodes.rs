//! The ResourceManager's side of the NodeManagers' calls.

use super::active::Active;
use super::hosts::HostLists;
use super::journal::Blob;
use crate::live::ids::{check_length, check_plain};
use crate::live::protocol::{Ended, Heartbeat, NodeRegistered, Orders, RegisterNode};
use crate::live::rest::NodeState;
use crate::live::{AppName, ContainerName, Problem};
use crate::model::units::MAX_MEMORY_MB;
use crate::model::{AskKey, ContainerId, Exit, NodeId};
use crate::rm::{self, Call, NodeRegistration, Survivor};

/// What the core does not know of a node.
pub(super) struct NodeEntry {
    pub url: String,
    pub registration: u64,
    /// Its state once the core has let go of it.
    pub fate: NodeState,
    /// For the answer to its next heartbeat.
    pub settled: Vec<ContainerName>,
}

impl Active {
    pub fn register_node(&mut self, request: &RegisterNode) -> Result<NodeRegistered, Problem> {
        let RegisterNode { name, url, registration, .. } = request;
        check_plain("a node's name", name).and(check_length("a rack", &request.rack)).map_err(Problem::bad_request)?;
        self.must_confirm_lead = true;
        match self.rm.cluster().find_node(name) {
            Some(known) if self.nodes[known.index()].registration == *registration => return Ok(self.welcome()),
            Some(known) => self.remove_node(known, NodeState::Rebooted),
            None => {}
        }
        // An excluded node that has work from before a restart was draining then.
        let is_admitted = self.hosts.admit(name, url);
        let has_left = || self.rm.cluster().nodes.iter().any(|node| self.rm.cluster().node_name(node.id) == name);
        if !is_admitted && (has_left() || request.containers.iter().all(|(_, ended)| ended.is_some())) {
            return Err(Problem::forbidden(format_args!("the include and exclude files keep node {name} out")));
        }
        let node = self.add_node(request)?;
        let entry =
            NodeEntry { url: url.clone(), registration: *registration, fate: NodeState::Lost, settled: Vec::new() };
        match self.nodes.get_mut(node.index()) {
            Some(returning) => *returning = entry,
            None => self.nodes.push(entry),
        }
        let cluster = self.journal.header.cluster;
        for app in request.apps.iter().filter(|app| app.cluster == cluster) {
            self.note_logs(app.id, name.clone());
        }
        if !is_admitted {
            self.call(Call::Decommission(node))?;
        }
        self.announce(format!("node {name} has registered from {url}"));
        Ok(self.welcome())
    }

    fn welcome(&self) -> NodeRegistered {
        NodeRegistered { cluster: self.journal.header.cluster, heartbeat_ms: self.rm.cluster().site.node_heartbeat_ms }
    }

    fn add_node(&mut self, request: &RegisterNode) -> Result<NodeId, Problem> {
        let types = &self.rm.cluster().site.resource_types;
        let resource = types.resolve(&request.resource.size()).map_err(Problem::bad_request)?;
        if resource.0.iter().any(|amount| !(0..=MAX_MEMORY_MB).contains(amount)) {
            return Err(Problem::bad_request(format_args!("a node has from 0 to {MAX_MEMORY_MB} of each resource")));
        }
        let survivors = request.containers.iter().filter_map(|(grant, ended)| {
            let key = AskKey { priority: grant.priority, request: grant.request };
            let (size, exit) = (types.resolve(&grant.resource.size()).ok()?, ended.as_ref().map(|end| Exit(end.exit)));
            Some(Survivor { id: self.own(grant.id)?, key, size, exit })
        });
        let survivors: Vec<_> = survivors.collect();
        let (name, rack, label) = (request.name.as_str(), request.rack.as_str(), request.label.as_deref());
        if let Some(name) = label {
            let partition = self.rm.label(name);
            if !self.rm.cluster().partitions[partition.index()].is_declared {
                self.call(Call::AddLabel { name, exclusive: true })?;
            }
        }
        let ends = request.containers.iter().filter_map(|(_, ended)| ended.as_ref());
        self.call_reporting(
            ends,
            Call::AddNode(NodeRegistration { name, rack, resource, label, survivors: &survivors }),
        )?;
        self.rm.cluster().find_node(name).ok_or_else(Problem::not_registered)
    }

    fn call_reporting<'a>(&mut self, ends: impl Iterator<Item = &'a Ended>, call: Call<'_>) -> Result<(), Problem> {
        self.diagnostics.extend(ends.map(|ended| (ended.id.id, ended.diagnostics.clone())));
        let outcome = self.call(call);
        self.diagnostics.clear();
        Ok(outcome?)
    }

    fn sender(&self, Heartbeat { name, registration, .. }: &Heartbeat) -> Result<NodeId, Problem> {
        let node = self.rm.cluster().find_node(name).ok_or_else(Problem::not_registered)?;
        match &self.nodes[node.index()] {
            entry if entry.registration == *registration => Ok(node),
            entry => Err(Problem::conflict(format_args!("the NodeManager at {} has taken the name {name}", entry.url))),
        }
    }

    pub fn heartbeat(&mut self, heartbeat: &Heartbeat) -> Result<Orders, Problem> {
        let node = self.sender(heartbeat)?;
        let launched: Vec<ContainerId> = heartbeat.launched.iter().filter_map(|id| self.own(*id)).collect();
        let ended = heartbeat.completed.iter().filter_map(|ended| Some((self.own(ended.id)?, Exit(ended.exit))));
        let completed: Vec<_> = ended.collect();
        let call = Call::Heartbeat { node, launched: &launched, completed: &completed, periodic: false };
        self.call_reporting(heartbeat.completed.iter(), call)?;

        // Orders follow from the state alone, so an answer that is lost is made good by the next.
        let settled = std::mem::take(&mut self.nodes[node.index()].settled);
        let cluster = self.rm.cluster();
        let on_node = launched.iter().copied().chain(cluster.held_on(node).map(|held| held.id));
        let stop = on_node.filter(|id| cluster.container(*id).is_none()).map(|id| self.container_name(id));
        let masters = cluster.held_on(node).filter(|held| held.is_master && !held.is_launched);
        let start = masters
            .filter_map(|held| cluster.container(held.id))
            .map(|master| (self.grant_of(master), self.apps[&master.id.app].record.asked.program.clone()));
        let is_unfinished = |app: &AppName| *app == self.app_name(app.id) && cluster.apps.get(app.id).is_some();
        let finished_apps = heartbeat.apps.iter().copied().filter(|app| !is_unfinished(app)).collect();
        Ok(Orders { start: start.collect(), stop: stop.collect(), settled, finished_apps })
    }

    pub fn unregister_node(&mut self, farewell: &Heartbeat) -> Result<(), Problem> {
        self.sender(farewell).map(|node| self.remove_node(node, NodeState::Shutdown))
    }

    pub fn remove_node(&mut self, node: NodeId, fate: NodeState) {
        let news = format!("node {} is {fate}", self.rm.cluster().node_name(node));
        self.nodes[node.index()].fate = fate;
        self.announce(news.clone());
        _ = self.call_because(news, Call::RemoveNode(node));
    }

    /// Reads the include and exclude files again. A node that they keep out drains, or else goes at once.
    pub fn refresh_nodes(&mut self, drains: bool) -> Result<(), Problem> {
        let lists = self.context.setup.read_conf().and_then(|conf| HostLists::read(conf.table()));
        self.hosts = lists.map_err(Problem::bad_request)?;
        let states: Vec<_> = self.rm.cluster().live_nodes().map(|node| (node.id, node.state)).collect();
        for (node, state) in states {
            match self.hosts.admit(self.rm.cluster().node_name(node), &self.nodes[node.index()].url) {
                true if state == rm::NodeState::Decommissioning => self.call(Call::Recommission(node))?,
                true => {}
                false if drains => self.call(Call::Decommission(node))?,
                false => self.remove_node(node, NodeState::Decommissioned),
            }
        }
        Ok(())
    }

    pub fn files(&mut self, app: AppName) -> Result<Vec<u8>, Problem> {
        let pieces = self.record_of(app)?.file_pieces;
        self.journal.read_blob(Blob::Files, app.id, pieces).map_err(|fault| Problem::unavailable(fault.error()))
    }
}
