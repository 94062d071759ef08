//! One host for each name, however a trace spells it.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::index::Index;
use crate::model::units::MAX_MEMORY_MB;
use crate::model::{InputError, trimmed};
use crate::workload::limits::{self, MAX_HOSTS};
use crate::workload::{DEFAULT_RACK, Host, HostRef, Node};

/// The hosts that the files name, and the nodes that they describe.
#[derive(Default)]
pub struct Hosts {
    hosts: Vec<Host>,
    /// For each host that a file describes as a node, a position in `kinds`.
    nodes: Vec<Option<u32>>,
    /// Nodes that follow each other are usually alike but for name and rack, and then the first stands for all.
    kinds: Vec<Node>,
    by_spelling: FxHashMap<Box<str>, HostRef>,
    /// By the name in lower case.
    by_name: Index,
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
        let host = self.in_rack(rack_and_name(spelling).0, spelling)?;
        self.by_spelling.insert(spelling.into(), host);
        Ok(host)
    }

    /// The first real rack stated for a host is kept.
    pub fn in_rack(&mut self, rack: &str, spelling: &str) -> Result<HostRef, InputError> {
        let position = self.position(spelling)?;
        let known = &mut self.hosts[position].rack;
        *known = known.take().or_else(|| real_rack(rack));
        Ok(HostRef(position as u32))
    }

    /// Adds the host if it is new.
    fn position(&mut self, spelling: &str) -> Result<usize, InputError> {
        let name = bare_name(spelling);
        if name.is_empty() {
            return Err(InputError::new("a host has no name"));
        }
        if let Some(known) = self.by_name.find(&lower_case(&name), &self.hosts, |host| lower_case(&host.name)) {
            return Ok(known);
        }
        limits::at_most(self.hosts.len() + 1, MAX_HOSTS, "hosts")?;
        self.hosts.push(Host { name, rack: None });
        self.nodes.push(None);
        Ok(self.hosts.len() - 1)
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
        let position = self.position(&node.name)?;
        let rack = &mut self.hosts[position].rack;
        if !["", DEFAULT_RACK].contains(&&*node.rack) {
            *rack = real_rack(&node.rack);
        } else if rack.is_none() {
            *rack = real_rack(rack_and_name(&node.name).0);
        }
        let node = Node { label: node.label.filter(|label| !label.is_empty()), ..node };
        match self.nodes[position] {
            Some(known) if is_alike(&self.kinds[known as usize], &node) => return Ok(()),
            _ if self.kinds.last().is_some_and(|last| is_alike(last, &node)) => {}
            _ => self.kinds.push(node),
        }
        limits::at_most(self.kinds.len(), 4 * MAX_HOSTS, "descriptions of nodes")?;
        self.nodes[position] = Some(self.kinds.len() as u32 - 1);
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
        let known = self.hosts.iter().zip(self.nodes).filter(|(_, kind)| kind.is_some() || !self.cluster_is_listed);
        let mut nodes = Vec::with_capacity(self.hosts.len());
        let unstated = Node::default();
        nodes.extend(known.map(|(host, kind)| {
            let kind = kind.map_or(&unstated, |kind| &self.kinds[kind as usize]);
            let (name, rack) = (host.name.clone(), host.rack.as_deref().unwrap_or(DEFAULT_RACK).into());
            Node { name, rack, custom: kind.custom.clone(), label: kind.label.clone(), ..*kind }
        }));
        (self.hosts, nodes)
    }
}

fn is_alike(one: &Node, other: &Node) -> bool {
    (one.memory_mb, one.vcores, &one.custom, &one.label, one.label_is_shared)
        == (other.memory_mb, other.vcores, &other.custom, &other.label, other.label_is_shared)
}

fn lower_case(name: &str) -> Cow<'_, str> {
    let has_capitals = name.bytes().fold(false, |has, byte| has | byte.is_ascii_uppercase());
    if has_capitals { name.to_ascii_lowercase().into() } else { name.into() }
}

fn rack_and_name(spelling: &str) -> (&str, &str) {
    memchr::memrchr(b'/', spelling.as_bytes()).map_or(("", spelling), |at| (&spelling[..at], &spelling[at + 1..]))
}

/// With one leading slash and no escapes, unless it is empty or the default.
fn real_rack(stated: &str) -> Option<String> {
    let rack = trimmed(stated).trim_matches('/');
    (!rack.is_empty() && rack != &DEFAULT_RACK[1..]).then(|| ["/", &unescaped(rack)].concat())
}

fn unescaped(text: &str) -> Cow<'_, str> {
    if memchr::memchr(b'\\', text.as_bytes()).is_none() {
        return text.into();
    }
    text.split('\\').fold(String::with_capacity(text.len()), |plain, piece| plain + piece).into()
}

/// Without rack, escapes, port or final dot. A bare name stays as it is, so what we write reads back alike.
fn bare_name(spelling: &str) -> String {
    let is_padding = |c: char| c == '.' || c.is_whitespace();
    let whole = unescaped(rack_and_name(spelling).1);
    let name = whole.trim_start().trim_end_matches(is_padding);
    let port = name.split_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
    let name = port.map_or(name, |(name, _)| name).trim_end_matches(is_padding);
    if name.len() == whole.len() { whole.into_owned() } else { name.into() }
}
