//! Files that list a cluster's nodes: the ResourceManager's REST answer, and SLS's and Rumen's topologies.

use std::borrow::Cow;

use serde::Deserialize;

use super::fields::Int;
use super::sls::StatedSize;
use super::{Collector, Json};
use crate::model::InputError;
use crate::workload::Node;
use crate::workload::limits::{self, MAX_HOSTS};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RestNode {
    node_host_name: String,
    #[serde(default)]
    rack: String,
    state: Option<String>,
    #[serde(rename = "usedMemoryMB")]
    used_memory_mb: Option<Int>,
    #[serde(rename = "availMemoryMB")]
    avail_memory_mb: Option<Int>,
    used_virtual_cores: Option<Int>,
    available_virtual_cores: Option<Int>,
    #[serde(default)]
    node_labels: Vec<String>,
    used_resource: Option<RestResource>,
    available_resource: Option<RestResource>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RestResource {
    resource_informations: Option<RestAmounts>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RestAmounts {
    resource_information: Vec<RestAmount>,
}

#[derive(Deserialize)]
struct RestAmount {
    name: String,
    value: Int,
}

/// Reads answers of `/ws/v1/cluster/nodes`.
pub fn read_rest(json: &mut Json, out: &mut Collector) -> Result<(), InputError> {
    let mut seen = rustc_hash::FxHashSet::default();
    json.rest_answers("nodes", "node", |json| {
        json.value(|value| {
            let stated: RestNode = value.parse()?;
            if stated.state.as_deref().is_some_and(|state| !["RUNNING", "NEW"].contains(&state)) {
                out.assume_for(1, "node", "nodes that are not RUNNING are left out of the cluster");
                return Ok(());
            }
            let repeated = !seen.insert(stated.node_host_name.clone());
            out.assume_for(usize::from(repeated), "node", "a host that is listed several times is one node");
            let node = rest_node(stated, out);
            Ok(out.hosts.list(node)?)
        })
    })
}

fn rest_node(stated: RestNode, out: &mut Collector) -> Node {
    let total = |used: Option<Int>, free: Option<Int>| Some(free?.0.saturating_add(used.unwrap_or_default().0));
    let mut custom: Vec<(_, i64)> = Vec::new();
    let halves = [stated.used_resource, stated.available_resource].into_iter().flatten();
    let amounts = halves.filter_map(|half| half.resource_informations).flat_map(|half| half.resource_information);
    for amount in amounts.filter(|amount| amount.value.0 != 0 && !["memory-mb", "vcores"].contains(&&*amount.name)) {
        let name = out.name(&amount.name);
        match custom.iter_mut().find(|(known, _)| *known == name) {
            Some((_, sum)) => *sum = sum.saturating_add(amount.value.0),
            None => custom.push((name, amount.value.0)),
        }
    }
    let label = stated.node_labels.iter().map(|label| label.trim()).find(|label| !label.is_empty()).map(String::from);
    if label.is_some() {
        out.assume("/ws/v1/cluster/nodes does not say whether a label is exclusive, so each is taken to be");
    }
    Node {
        name: stated.node_host_name,
        rack: stated.rack,
        memory_mb: total(stated.used_memory_mb, stated.avail_memory_mb),
        vcores: total(stated.used_virtual_cores, stated.available_virtual_cores),
        custom,
        label,
        label_is_shared: false,
    }
}

#[derive(Default)]
struct SlsNode {
    name: Option<String>,
    labels: Option<String>,
    size: StatedSize,
}

/// Reads SLS's topology: one object for each rack.
pub fn read_sls(json: &mut Json, out: &mut Collector) -> Result<(), InputError> {
    json.records(|json| {
        let origin = json.next_origin()?;
        read_sls_rack(json, out).map_err(|error| error.at(origin))
    })
}

fn read_sls_rack(json: &mut Json, out: &mut Collector) -> Result<(), InputError> {
    let (mut rack, mut nodes) = (None::<String>, None);
    json.object(|json, key| match key {
        "rack" => json.owned().map(|name| rack = name),
        "nodes" => {
            let nodes = nodes.insert(Vec::new());
            json.array(|json| {
                nodes.push(read_sls_node(json)?);
                limits::at_most(nodes.len(), MAX_HOSTS, "hosts")
            })
        }
        _ => json.skip(),
    })?;
    let (rack, nodes) = rack.zip(nodes).ok_or_else(|| InputError::new("each object needs a `rack` and its `nodes`"))?;
    nodes.into_iter().try_for_each(|node| add_sls_node(node, &rack, out))
}

fn read_sls_node(json: &mut Json) -> Result<SlsNode, InputError> {
    let mut node = SlsNode::default();
    json.object(|json, key| match key {
        "node" => json.text().map(|name| node.name = name.map(Cow::into_owned)),
        "labels" => json.owned().map(|labels| node.labels = labels),
        "comment" | "description" => json.skip(),
        resource => node.size.read(resource, json),
    })?;
    Ok(node)
}

fn add_sls_node(stated: SlsNode, rack: &str, out: &mut Collector) -> Result<(), InputError> {
    let Some(name) = stated.name else {
        out.assume_for(1, "node", "a node without a name is left out of the cluster");
        return Ok(());
    };
    let labels = stated.labels.map(|labels| labels.replace(' ', ""));
    let mut labels = labels.iter().flat_map(|labels| labels.split(',')).filter(|label| !label.is_empty());
    let label = labels.next().map(|label| label.split_once('(').unwrap_or((label, "")));
    out.assume_for(usize::from(labels.next().is_some()), "node", "YARN gives a node one label, so the first is used");
    let custom = stated.size.custom.iter().map(|(name, amount)| (out.name(name), *amount)).collect();
    out.hosts.list(Node {
        name,
        rack: rack.into(),
        memory_mb: stated.size.memory_mb,
        vcores: stated.size.vcores,
        custom,
        label: label.map(|(name, _)| name.into()),
        label_is_shared: label.is_some_and(|(_, options)| options.eq_ignore_ascii_case("exclusive=false)")),
    })
}

#[derive(Deserialize)]
struct RumenPlace {
    name: String,
    children: Option<Vec<RumenPlace>>,
}

/// Reads Rumen's topology: a tree whose leaves below the racks are the hosts.
pub fn read_rumen(json: &mut Json, out: &mut Collector) -> Result<(), InputError> {
    json.records(|json| {
        json.object(|json, key| match key {
            "children" => json.array(|json| json.value(|rack| Ok(add_rumen_place(rack.parse()?, "", out)?))),
            _ => json.skip(),
        })
    })
}

fn add_rumen_place(place: RumenPlace, parent: &str, out: &mut Collector) -> Result<(), InputError> {
    let children = place.children.unwrap_or_default();
    if children.is_empty() && !parent.is_empty() {
        return out.hosts.list(Node { name: place.name, rack: parent.into(), ..Node::default() });
    }
    let path = format!("{parent}/{}", place.name.trim_start_matches('/'));
    children.into_iter().try_for_each(|child| add_rumen_place(child, &path, out))
}
