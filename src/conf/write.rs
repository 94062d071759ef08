//! A configuration as XML files that Hadoop loads with the same meaning.

use std::fmt::Write;
use std::path::Path;

use super::capacity::read_rule_file;
use super::{CAPACITY_FILE, CAPACITY_PREFIX, Conf, Element, FAIR_FILE, SCHEDULER_CLASS, SchedulerKind, Setting};
use super::{RESOURCE_TYPES_FILE, SITE_FILE, allocations};
use crate::model::InputError;
use crate::output::{Mark, create_folder, write_atomically};

const RULES: &str = "yarn.scheduler.capacity.mapping-rule-json";
const RULE_FILE: &str = "yarn.scheduler.capacity.mapping-rule-json-file";

const SECRET_WORDS: [&str; 7] = ["pass", "pwd", "secret", "token", "credential", "key", "auth"];
const SECRET_REMARK: &str = "  <!-- A setting that may hold a password is left out here. -->\n";

/// The monitors serve only Capacity, and Hadoop does not start with one under another scheduler.
const MONITOR_PREFIX: &str = "yarn.resourcemanager.scheduler.monitor.";

const MARK: Mark = Mark("<!-- Written by yarnsim. -->");
const SITE_REMARK: &str =
    "<!-- Only the settings that affect scheduling: merge them into the cluster's own file. -->\n";

impl Conf {
    /// The name and text of yarn-site.xml, the selected scheduler's file and, if needed, resource-types.xml.
    ///
    /// The scheduler's file is whole, but for credentials. The others hold only keys of the catalogue, because the rest may be secret.
    /// Values are written after `${}` expansion.
    pub fn to_xml(&self) -> Result<Vec<(&'static str, String)>, InputError> {
        let scheduler = self.scheduler()?;
        let (mut site, mut types, mut capacity) = (String::new(), String::new(), String::new());
        property(&mut site, SCHEDULER_CLASS, &scheduler.full_class_name());
        for key in self.table.keys_under("").filter(|key| *key != SCHEDULER_CLASS) {
            let file = if key.starts_with(CAPACITY_PREFIX) {
                if Setting::find(key).is_none() && is_secret(key) {
                    capacity += SECRET_REMARK;
                    continue;
                }
                &mut capacity
            } else if Setting::find(key).is_none_or(|known| known.scheduler.is_some_and(|only| only != scheduler))
                || (key.starts_with(MONITOR_PREFIX) && scheduler != SchedulerKind::Capacity)
            {
                continue;
            } else if key.starts_with("yarn.resource-types") {
                &mut types
            } else {
                &mut site
            };
            let value = self.table.get(key)?.unwrap_or_default();
            if key != RULE_FILE {
                property(file, key, &value);
            } else if scheduler == SchedulerKind::Capacity && !self.table.contains(RULES) {
                // The path means nothing on another host, so the rules go inline.
                property(file, RULES, &read_rule_file(&self.table, key, value.trim())?);
            }
        }

        let configuration = |properties| format!("<configuration>\n{properties}</configuration>\n");
        let mut files = vec![(SITE_FILE, SITE_REMARK.to_owned() + &configuration(&site))];
        if !types.is_empty() {
            files.push((RESOURCE_TYPES_FILE, configuration(&types)));
        }
        match scheduler {
            SchedulerKind::Fifo => {}
            SchedulerKind::Capacity => files.push((CAPACITY_FILE, configuration(&capacity))),
            SchedulerKind::Fair => {
                let mut text = String::new();
                element(&mut text, self.allocations().unwrap_or(&Element::new(allocations::TOP, None)), 0);
                files.push((FAIR_FILE, text));
            }
        }
        let declared = |(name, text)| (name, format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{text}"));
        Ok(files.into_iter().map(declared).collect())
    }

    /// Writes the files of [`Conf::to_xml`] into a folder, which is created if need be. It replaces only files that it
    /// wrote earlier, and removes those of them that this configuration does not have.
    pub fn write(&self, folder: &Path) -> Result<(), InputError> {
        let files = self.to_xml()?;
        files.iter().try_for_each(|(name, _)| MARK.check_replaceable(&folder.join(name)))?;
        create_folder(folder)?;
        for name in [SITE_FILE, RESOURCE_TYPES_FILE, CAPACITY_FILE, FAIR_FILE] {
            match files.iter().find(|(own, _)| *own == name) {
                Some((_, text)) => write_atomically(&folder.join(name), |out| out.write_all(marked(text).as_bytes()))?,
                None => MARK.remove(&folder.join(name))?,
            }
        }
        Ok(())
    }
}

/// The mark goes after the XML declaration, which must come first.
fn marked(text: &str) -> String {
    text.replacen('\n', &format!("\n{}\n", MARK.0), 1)
}

/// Whether a key, element or attribute that yarnsim does not know may hold a credential.
fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

fn property(out: &mut String, key: &str, value: &str) {
    let (key, value) = (escaped(key), escaped(value));
    let _ = writeln!(out, "  <property>\n    <name>{key}</name>\n    <value>{value}</value>\n  </property>");
}

fn element(out: &mut String, Element { name, attributes, text, children, .. }: &Element, depth: usize) {
    if is_secret(name) {
        return out.push_str(SECRET_REMARK);
    }
    let indent = "  ".repeat(depth);
    let attributes: String = attributes
        .iter()
        .filter(|(name, _)| !is_secret(name))
        .map(|(name, value)| format!(" {name}=\"{}\"", escaped(value)))
        .collect();
    if children.is_empty() {
        let _ = writeln!(out, "{indent}<{name}{attributes}>{}</{name}>", escaped(text));
    } else {
        let _ = writeln!(out, "{indent}<{name}{attributes}>");
        children.iter().for_each(|child| element(out, child, depth + 1));
        let _ = writeln!(out, "{indent}</{name}>");
    }
}

fn escaped(text: &str) -> String {
    askama::filters::escape(text, askama::filters::Html).map_or_else(|never| match never {}, |safe| safe.to_string())
}
