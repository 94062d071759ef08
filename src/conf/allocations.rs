//! Keys such as `fair.root.etl.weight`, which name an element of the Fair Scheduler's allocation file.

use super::{Element, java};
use crate::model::{InputError, Origin};

pub(super) const KEY_PREFIX: &str = "fair.";
/// The name of the file's top element.
pub(super) const TOP: &str = "allocations";

/// Replaces the element that `path` (a key without its prefix) names. An empty value removes it.
pub(super) fn set(top: &mut Element, path: &str, value: &str, origin: &Option<Origin>) -> Result<(), InputError> {
    let (owner, name) = path.rsplit_once('.').unwrap_or(("", path));
    let owner = if owner.is_empty() {
        top
    } else if let Some(user) = owner.strip_prefix("user.") {
        named_child(top, "user", user, origin)
    } else if owner.split('.').next() == Some("root") {
        queue(top, owner, origin)
    } else {
        return Err(InputError::new(format!("`{KEY_PREFIX}{path}` names no element of fair-scheduler.xml"))
            .help(format!("a queue's path starts at root, as in `{KEY_PREFIX}root.{path}`")));
    };
    if name == "type" {
        owner.attributes.retain(|(known, _)| known != name);
        owner.attributes.push((name.into(), value.into()));
        return Ok(());
    }
    owner.children.retain(|child| child.name != name);
    if !value.is_empty() {
        owner.children.push(Element { text: value.into(), ..Element::new(name, origin.clone()) });
    }
    Ok(())
}

pub(super) fn has_queues(top: &Element) -> bool {
    top.children.iter().any(|child| is_a(child, "queue"))
}

/// Finds or declares the queue at a full path.
fn queue<'a>(top: &'a mut Element, path: &str, origin: &Option<Origin>) -> &'a mut Element {
    // A `root` element may have no sibling queue, so the top-level queues move into it.
    if !top.children.iter().any(|child| is_named(child, "queue", "root")) {
        let queues = top.children.extract_if(.., |child| is_a(child, "queue")).collect();
        named_child(top, "queue", "root", origin).children = queues;
    }
    path.split('.').fold(top, |parent, name| named_child(parent, "queue", name, origin))
}

fn named_child<'a>(parent: &'a mut Element, tag: &str, name: &str, origin: &Option<Origin>) -> &'a mut Element {
    let position = parent.children.iter().rposition(|child| is_named(child, tag, name)).unwrap_or_else(|| {
        let attributes = vec![("name".into(), name.into())];
        parent.children.push(Element { attributes, ..Element::new(tag, origin.clone()) });
        parent.children.len() - 1
    });
    &mut parent.children[position]
}

pub(super) fn is_a(element: &Element, tag: &str) -> bool {
    element.name == tag || (tag == "queue" && element.name == "pool")
}

fn is_named(element: &Element, tag: &str, name: &str) -> bool {
    is_a(element, tag) && element.attribute("name").map(java::trim) == Some(name)
}
