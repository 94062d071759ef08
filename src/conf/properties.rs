//! The `property` elements of a Hadoop XML file.

use super::{Element, Table, java};

/// Adds every property at or below `element` to the table, in document order.
pub(super) fn merge(element: &Element, table: &mut Table) {
    if element.name != "property" {
        return element.children.iter().for_each(|child| merge(child, table));
    }
    let field = |name| {
        let child = element.child(name).map(|child| child.text.as_str());
        child.filter(|text| !text.is_empty()).or_else(|| element.attribute(name))
    };
    if let Some(name) = field("name") {
        let origin = element.child("name").unwrap_or(element).origin.clone();
        table.define(java::trim(name), field("value").unwrap_or(""), field("final") == Some("true"), origin);
    }
}
