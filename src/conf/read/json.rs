//! Settings in JSON: the ResourceManager's /conf and /scheduler-conf, Ambari's answers and EMR's classifications.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::{Loader, WHAT_TO_EXPORT, is_hadoop_key, other_shape};
use crate::conf::java;
use crate::model::{InputError, Origin};

/// The most values in one file, counted by their separators, so that the tree fits in memory.
const MAX_JSON_VALUES: usize = 2_000_000;

/// Text that gives away a shape that we do not read.
const OTHER_SHAPES: [(&str, &str); 5] = [
    ("\"schedulablePropertiesList\"", "Cloudera Manager's list of resource pools"),
    ("\"roleConfigGroups\"", "a Cloudera cluster template"),
    ("\"schedulerInfo\"", "the scheduler's state from /ws/v1/cluster/scheduler"),
    ("\"yarn:yarn.", super::text::DATAPROC),
    ("\"capacity-scheduler:yarn.", super::text::DATAPROC),
];

/// The files, as Ambari and EMR name them, that the ResourceManager reads.
const SECTIONS: [&str; 5] = ["core-site", "mapred-site", "yarn-site", "resource-types", "capacity-scheduler"];

impl Loader {
    pub(super) fn json(&mut self, text: &str, file: &Origin) -> Result<(), InputError> {
        if let Some((_, what)) = OTHER_SHAPES.iter().find(|(sign, _)| text.contains(sign)) {
            return Err(other_shape(what, file));
        } else if memchr::memchr3_iter(b',', b'[', b'{', text.as_bytes()).count() > MAX_JSON_VALUES {
            return Err(InputError::new(format!("the limit is {MAX_JSON_VALUES} JSON values")).at(file.clone()));
        }
        let document: Value = serde_json::from_str(text)
            .map_err(|error| InputError::new(format!("malformed JSON: {error}")).at(file.at_line(error.line())))?;
        let mut found = Found::default();
        found.visit(&document).map_err(|error| error.at(file.clone()))?;
        if !found.settings.iter().any(|(key, _)| is_hadoop_key(key)) && !found.is_emr {
            return Err(InputError::new("this JSON holds no Hadoop settings").at(file.clone()).help(WHAT_TO_EXPORT));
        }
        let lines = lines_of_keys(text);
        self.properties_in_file = found.settings.len();
        for (key, value) in found.settings {
            let origin = Origin { line: lines.get(key).copied(), ..file.clone() };
            self.table.define(key, &value, false, Some(origin));
        }
        self.overrides_defaults |= found.is_emr;
        Ok(())
    }
}

#[derive(Default)]
struct Found<'a> {
    settings: Vec<(&'a str, String)>,
    ambari_sections: Vec<&'a str>,
    is_emr: bool,
}

impl<'a> Found<'a> {
    fn visit(&mut self, value: &'a Value) -> Result<(), InputError> {
        match value {
            Value::Array(items) => items.iter().try_for_each(|item| self.visit(item)),
            Value::Object(fields) => self.object(fields),
            _ => Ok(()),
        }
    }

    /// A setting is `{"name": key, "value": value}`, the same with `"key"`, or a field named by its key.
    fn object(&mut self, fields: &'a Map<String, Value>) -> Result<(), InputError> {
        let field = |wanted: &str| fields.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, v)| v);
        let text = |name| field(name).and_then(Value::as_str);
        if let Some(section) = text("classification") {
            self.is_emr = true;
            if !SECTIONS.contains(&section) {
                return Ok(());
            }
        } else if let Some(section) = text("type").filter(|section| SECTIONS.contains(section)) {
            if self.ambari_sections.contains(&section) {
                let error = InputError::new(format!("the file holds several versions of {section}"));
                return Err(error.help("ask Ambari for one, with &tag="));
            }
            self.ambari_sections.push(section);
        }
        if let (Some(key), Some(value)) = (text("name").or(text("key")), field("value")) {
            self.take(key, value);
            return Ok(());
        }
        fields.iter().try_for_each(|(name, value)| {
            if is_hadoop_key(java::trim(name)) {
                self.take(name, value);
            }
            self.visit(value)
        })
    }

    fn take(&mut self, key: &'a str, value: &Value) {
        match value {
            Value::String(text) => self.settings.push((java::trim(key), text.clone())),
            Value::Number(_) | Value::Bool(_) => self.settings.push((java::trim(key), value.to_string())),
            _ => {}
        }
    }
}

/// The last line on which each key is quoted. The parser keeps no positions.
fn lines_of_keys(text: &str) -> BTreeMap<&str, usize> {
    let lines = text.lines().zip(1..);
    lines
        .flat_map(|(line, number)| line.split('"').filter(|word| is_hadoop_key(word)).map(move |key| (key, number)))
        .collect()
}
