//! One host for each name, however a trace spells it.

use rustc_hash::FxHashMap;

use crate::model::InputError;
use crate::model::units::MAX_MEMORY_MB;
use crate::workload::limits::{self, MAX_HOSTS};
use crate::workload::{DEFAULT_RACK, Host, HostRef, Node};

/// The hosts that the files name, and the nodes that they describe.
#[derive(Default)]
pub struct Hosts {
    hosts: Vec<Host>,
    /// What is known of each host as a node, where a file describes it.
    nodes: Vec<Option<Node>>,
    by_spelling: FxHashMap<Box<str>, HostRef>,
    by_name: FxHashMap<String, HostRef>,
    /// Whether a file lists the whole cluster, so that the hosts of tasks add no node.
    cluster_is_listed: bool,
    /// The latest count of numbered nodes and of their racks, which a trace may repeat with each job.
    numbered: (i64, i64),
}

impl Hosts {
    /// The host spelt `name`, `name:port` or `/rack/name`, in any letter case, its dots escaped or not.
    #[inline]
    pub fn named(&mut self, spelling: &str) -> Result<HostRef, InputError> {
        if let Some(&known) = self.by_spelling.get(spelling) {
            return Ok(known);
        }
        limits::at_most(self.by_spelling.len() + 1, 4 * MAX_HOSTS, "spellings of host names")?;
        let host = self.in_rack(spelling.rsplit_once('/').map_or("", |(rack, _)| rack), spelling)?;
        self.by_spelling.insert(spelling.into(), host);
        Ok(host)
    }

    /// The first real rack stated for a host is kept.
    pub fn in_rack(&mut self, rack: &str, spelling: &str) -> Result<HostRef, InputError> {
        let name = &bare_name(spelling);
        if name.is_empty() {
            return Err(InputError::new("a host has no name"));
        }
        let next = HostRef(self.hosts.len() as u32);
        let found = *self.by_name.entry(name.to_ascii_lowercase()).or_insert(next);
        if found == next {
            limits::at_most(self.hosts.len() + 1, MAX_HOSTS, "hosts")?;
            self.hosts.push(Host { name: name.into(), rack: None });
            self.nodes.push(None);
        }
        let (host, rack) = (&mut self.hosts[found.0 as usize], rack.trim().trim_matches('/'));
        if !rack.is_empty() && rack != &DEFAULT_RACK[1..] && host.rack.is_none() {
            host.rack = Some(format!("/{}", rack.replace('\\', "")));
        }
        Ok(found)
    }

    /// Records a node of a list that holds the whole cluster.
    pub fn list(&mut self, node: Node) -> Result<(), InputError> {
        if !self.cluster_is_listed {
            self.cluster_is_listed = true;
            self.nodes.fill(None);
        }
        self.put(node)
    }

    /// Records a node that a trace mentions, unless a list of the whole cluster has been read.
    pub fn describe(&mut self, node: Node) -> Result<(), InputError> {
        if self.cluster_is_listed { Ok(()) } else { self.put(node) }
    }

    /// A node's rack, if it has one, overrules what tasks say.
    fn put(&mut self, node: Node) -> Result<(), InputError> {
        limits::within("a node's memory in MB", node.memory_mb.unwrap_or(0), 0, MAX_MEMORY_MB)?;
        limits::amount("a node's vcores", node.vcores.unwrap_or(0))?;
        limits::custom_types(node.custom.len())?;
        node.custom.iter().try_for_each(|(name, amount)| limits::amount(name, *amount).map(drop))?;
        let position = self.named(&node.name)?.0 as usize;
        if !["", DEFAULT_RACK].contains(&&*node.rack) {
            self.hosts[position].rack = None;
            self.in_rack(&node.rack, &node.name)?;
        }
        self.nodes[position] = Some(Node { label: node.label.filter(|label| !label.is_empty()), ..node });
        Ok(())
    }

    /// Records `count` nodes as SLS names them: node `i` is `/rack<i mod racks>/node<i>`.
    pub fn describe_numbered(&mut self, count: i64, racks: i64) -> Result<(), InputError> {
        limits::within("the number of nodes", count, 0, MAX_HOSTS as i64)?;
        let racks = racks.min(count).max(1);
        if std::mem::replace(&mut self.numbered, (count, racks)) == (count, racks) {
            return Ok(());
        }
        (0..count).try_for_each(|i| {
            self.describe(Node { name: format!("node{i}"), rack: format!("rack{}", i % racks), ..Node::default() })
        })
    }

    pub fn finish(self) -> (Vec<Host>, Vec<Node>) {
        let known = self.hosts.iter().zip(self.nodes).filter(|(_, node)| node.is_some() || !self.cluster_is_listed);
        let nodes = known.map(|(host, node)| Node {
            name: host.name.clone(),
            rack: host.rack.as_deref().unwrap_or(DEFAULT_RACK).into(),
            ..node.unwrap_or_default()
        });
        let nodes = nodes.collect();
        (self.hosts, nodes)
    }
}

/// Without rack, escapes, port or final dot. A bare name stays as it is, so what we write reads back alike.
fn bare_name(spelling: &str) -> String {
    let is_padding = |c: char| c == '.' || c.is_whitespace();
    let name = spelling.rsplit('/').next().unwrap_or_default().replace('\\', "");
    let name = name.trim_start().trim_end_matches(is_padding);
    let port = name.split_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
    port.map_or(name, |(name, _)| name).trim_end_matches(is_padding).into()
}
