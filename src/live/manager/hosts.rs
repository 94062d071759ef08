//! The include and exclude files, which say which nodes may be in the cluster.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use axum::http::Uri;

use crate::conf::Table;
use crate::model::{InputError, Origin};

pub(super) struct HostLists {
    /// Empty lets all in.
    included: BTreeSet<String>,
    excluded: BTreeSet<String>,
}

impl HostLists {
    pub fn read(table: &Table) -> Result<Self, InputError> {
        let list = |key| table.trimmed(key)?.map_or(Ok(BTreeSet::new()), |file| read_hosts(Path::new(&file)));
        Ok(Self {
            included: list("yarn.resourcemanager.nodes.include-path")?,
            excluded: list("yarn.resourcemanager.nodes.exclude-path")?,
        })
    }

    /// A list can give a node's name, or the host in its URL.
    pub fn admit(&self, name: &str, url: &str) -> bool {
        let url = url.parse::<Uri>().unwrap_or_default();
        let is_in =
            |list: &BTreeSet<_>| url.host().into_iter().chain([name]).any(|one| list.contains(&one.to_lowercase()));
        (self.included.is_empty() || is_in(&self.included)) && !is_in(&self.excluded)
    }
}

/// Names between blanks or commas, with `#` comments; or, as Hadoop also allows, the `name` elements of an XML file.
fn read_hosts(file: &Path) -> Result<BTreeSet<String>, InputError> {
    let bytes = fs::read(file).map_err(|error| InputError::io(file, &error))?;
    let mut text = encoding_rs::UTF_8.decode(&bytes).0.to_lowercase();
    if text.trim_start().starts_with('<') {
        let parsed = roxmltree::Document::parse(text.trim_start());
        let document = parsed.map_err(|error| InputError::new(error.to_string()).at(Origin::file(file)))?;
        let names = document.descendants().filter(|node| node.has_tag_name("name")).filter_map(|node| node.text());
        text = names.collect::<Vec<_>>().join(" ");
    }
    let lines = text.split(['\n', '\r']).filter_map(|line| line.split('#').next());
    let names = lines.flat_map(|line| line.split(|c: char| c.is_whitespace() || c == ','));
    Ok(names.filter(|name| !name.is_empty()).map(Into::into).collect())
}
