//! YARN's environment variables and its markers, such as `<LOG_DIR>`.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Launcher, Order};

/// The command line and the whole environment of a container. Nothing else of the launcher's own is passed on.
pub(super) fn of(launcher: &Launcher, order: &Order) -> (String, BTreeMap<String, String>) {
    let text = |path: &Path| path.display().to_string();
    let logs = text(&launcher.folders.logs_of(order.id));
    let of_node = [
        ("CONTAINER_ID", order.id.to_string()),
        ("NM_HOST", order.node.clone()),
        ("LOCAL_DIRS", text(&launcher.folders.of_app(order.id.app()))),
        ("LOG_DIRS", logs.clone()),
        ("USER", order.user.clone()),
        ("LOGNAME", order.user.clone()),
        ("PWD", text(&launcher.folders.work_of(order))),
    ];
    let of_node = of_node.map(|(name, value)| (name.to_owned(), value));
    let mut environment = launcher.rules.inherited.clone();
    environment.insert("HOME".into(), text(&launcher.folders.work_of(order)));
    environment.extend(order.variables.iter().cloned().chain(of_node.clone()));

    let marked = |text: &str| text.replace("<LOG_DIR>", &logs).replace("<CPS>", ":");
    let value_of = |name: &str| environment.get(name).cloned().unwrap_or_default();
    let requested: Vec<_> = (order.program.environment.iter())
        .map(|(name, value)| (name.clone(), with_variables(&marked(value), value_of)))
        .collect();
    environment.extend(requested.into_iter().chain(order.variables.iter().cloned()).chain(of_node));
    (with_variables(&marked(&order.program.command), |name| format!("${{{name}}}")), environment)
}

/// A line for bash that passes each word on as it is, but for YARN's markers.
pub fn command_of(words: &[String]) -> String {
    let quoted = |word: &String| format!("'{}'", word.replace('\'', r"'\''"));
    let line = words.iter().map(quoted).collect::<Vec<_>>().join(" ");
    with_variables(&line, |name| ["'\"{{", name, "}}\"'"].concat())
}

/// Replaces each `{{NAME}}`. Other braces, as in JSON, stay.
fn with_variables(text: &str, replacement: impl Fn(&str) -> String) -> String {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let mut pieces = text.split("{{");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| match piece.split_once("}}") {
        Some((name, rest)) if is_name(name) => done + &replacement(name) + rest,
        _ => done + "{{" + piece,
    })
}
