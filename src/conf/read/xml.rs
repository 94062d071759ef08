//! Hadoop's own XML: properties with their includes, and the Fair Scheduler's allocation file.

use std::path::{Path, PathBuf};

use super::{Loader, WHAT_TO_EXPORT, file_name, other_shape};
use crate::conf::{CAPACITY_FILE, Element, SCHEDULER_CLASS, allocations, java};
use crate::model::{InputError, Origin};

const MAX_INCLUDES: usize = 1000;
const MAX_INCLUDE_DEPTH: usize = 16;

/// Keys that the ResourceManager has read before it opens capacity-scheduler.xml.
const SITE_ONLY: [&str; 3] = [
    SCHEDULER_CLASS,
    "yarn.resourcemanager.scheduler.monitor.enable",
    "yarn.resourcemanager.scheduler.monitor.policies",
];

impl Loader {
    pub(super) fn xml(&mut self, text: &str, file: &Origin) -> Result<(), InputError> {
        let start = text.trim_start().to_ascii_lowercase();
        if start.starts_with("<!doctype html") || start.starts_with("<html") {
            return Err(other_shape("a web page, perhaps a login or an error page", file));
        }
        let top = Element::parse(text, file)?;
        match top.name.as_str() {
            allocations::TOP if is_spark_pools(&top) => {
                Err(other_shape("Spark's file of pools inside one application, not a YARN file", file))
            }
            allocations::TOP => {
                self.allocations = Some(top);
                Ok(())
            }
            "scheduler" => Err(other_shape("the scheduler's state from /ws/v1/cluster/scheduler", file)),
            name if ["configuration", "property"].contains(&name) || top.child("property").is_some() => {
                self.merge(&top, &mut vec![file.file.to_path_buf()])
            }
            _ => Err(top.error("the top element must be <configuration> or <allocations>").help(WHAT_TO_EXPORT)),
        }
    }

    /// Takes in every property at or below `element`. `open` holds the files being read, outermost first.
    fn merge(&mut self, element: &Element, open: &mut Vec<PathBuf>) -> Result<(), InputError> {
        match element.name.as_str() {
            "include" => self.include(element, open),
            "property" => {
                self.property(element, file_name(&open[0]).eq_ignore_ascii_case(CAPACITY_FILE));
                Ok(())
            }
            _ => element.children.iter().try_for_each(|child| self.merge(child, open)),
        }
    }

    fn property(&mut self, element: &Element, in_capacity_file: bool) {
        let field = |name| {
            let child = element.child(name).map(|child| child.text.as_str());
            child.filter(|text| !text.is_empty()).or_else(|| element.attribute(name))
        };
        let Some(key) = field("name").map(java::trim) else { return };
        self.properties_in_file += 1;
        let origin = element.child("name").unwrap_or(element).origin.clone();
        if in_capacity_file && SITE_ONLY.contains(&key) {
            self.misplaced.extend(origin.map(|origin| (key.to_owned(), origin)));
        } else {
            self.table.define(key, field("value").unwrap_or(""), field("final") == Some("true"), origin);
        }
    }

    fn include(&mut self, element: &Element, open: &mut Vec<PathBuf>) -> Result<(), InputError> {
        let href = element.attribute("href").ok_or_else(|| element.error("the attribute href is missing"))?;
        let Some(file) = open.last().and_then(|includer| locate(href, includer)) else {
            let missing = || element.error(format!("`{href}` is missing")).help("copy it beside the including file");
            return self.merge(element.child("fallback").ok_or_else(missing)?, open);
        };
        self.includes_read += 1;
        if open.iter().any(|outer| outer.canonicalize().ok() == file.canonicalize().ok()) {
            return Err(element.error(format!("`{href}` includes itself")));
        } else if open.len() > MAX_INCLUDE_DEPTH || self.includes_read > MAX_INCLUDES {
            return Err(element.error(format!("the limit is {MAX_INCLUDES} includes, {MAX_INCLUDE_DEPTH} deep")));
        }
        let top = Element::parse(&self.read(&file)?, &Origin::file(&file))?;
        open.push(file);
        self.merge(&top, open)?;
        open.pop();
        Ok(())
    }
}

/// The included file: where `href` says or else, in a copy of a cluster's folder, beside the includer.
fn locate(href: &str, includer: &Path) -> Option<PathBuf> {
    let path = Path::new(href.trim_prefix("file:"));
    let folder = includer.parent()?;
    [folder.join(path), folder.join(path.file_name()?)].into_iter().find(|file| file.is_file())
}

/// Spark's pools share YARN's top element, but only they have a `minShare`.
fn is_spark_pools(top: &Element) -> bool {
    top.child("queue").is_none() && top.children.iter().any(|pool| pool.child("minShare").is_some())
}
