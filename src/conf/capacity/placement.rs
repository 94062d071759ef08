//! Applying the mapping rules to an application, and checking that their targets can exist.

use super::mapping::{Action, Fallback, Rule, Subject};
use super::{Directory, Mappings, Role};

/// Longest first, which is the order in which they are replaced within a text.
const VARIABLES: [&str; 6] = ["%secondary_group", "%primary_group", "%application", "%specified", "%default", "%user"];

/// What the rules may look at.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub queue: &'a str,
    pub user: &'a str,
    /// The user's groups, the primary one first.
    pub groups: &'a [String],
    pub app_name: &'a str,
}

/// What the rules decide.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    /// No rule applies, so the queue that was asked for stands.
    AsRequested,
    /// The full path of a leaf, which may have to be created.
    Mapped(String),
    Rejected,
}

impl Mappings {
    /// Runs the rules until one decides.
    pub fn place(&self, request: Request, queues: &Directory) -> Placement {
        if self.rules.is_empty() || (request.queue != "default" && !self.overrides) {
            return Placement::AsRequested;
        }
        let mut scope = Scope { request, queues, default_queue: "root.default".into() };
        self.rules.iter().find_map(|rule| scope.apply(rule)).unwrap_or(Placement::AsRequested)
    }
}

impl Rule {
    /// Says why the target could never be a leaf, if that is so.
    pub(super) fn check(&self, queues: &Directory) -> Result<(), String> {
        let Action::Place { target, .. } = &self.action else { return Ok(()) };
        check_target(target, queues).map_err(|cause| format!("a rule maps to `{}`, but {cause}", target.escape_debug()))
    }
}

fn check_target(target: &str, queues: &Directory) -> Result<(), String> {
    let fixed: Vec<&str> = target.split('.').take_while(|part| !VARIABLES.contains(part)).collect();
    if fixed.contains(&"") {
        return Err("a part of that path is empty".into());
    }
    if fixed.is_empty() {
        return Ok(());
    }
    let has_variables = fixed.len() < target.split('.').count();
    let path = queues.anchor(&fixed.join("."))?;
    let parent_exists = || path.rsplit_once('.').is_some_and(|(parent, _)| queues.role(parent).is_some());
    match queues.role(&path) {
        Some(Role::Leaf) if has_variables => Err(format!("{path} is a leaf")),
        Some(role) if role != Role::Leaf && !has_variables => Err(format!("{path} is not a leaf")),
        None if !queues.can_create(&path) || (has_variables && !parent_exists()) => {
            Err(format!("{path} does not exist, and no parent creates it"))
        }
        _ => Ok(()),
    }
}

/// The values of the variables for one application.
struct Scope<'a> {
    request: Request<'a>,
    queues: &'a Directory,
    default_queue: String,
}

impl Scope<'_> {
    fn apply(&mut self, rule: &Rule) -> Option<Placement> {
        if !self.matches(rule) {
            return None;
        }
        match &rule.action {
            Action::Reject => Some(Placement::Rejected),
            Action::SetDefault(queue) => {
                self.default_queue = self.fill_text(queue);
                None
            }
            Action::Place { target, may_create } => self.leaf(target, *may_create).or_else(|| match rule.fallback {
                Fallback::Skip => None,
                Fallback::Reject => Some(Placement::Rejected),
                Fallback::PlaceDefault => self.leaf("%default", false).or(Some(Placement::Rejected)),
            }),
        }
    }

    fn matches(&self, rule: &Rule) -> bool {
        let Some(wanted) = rule.matches.as_deref().map(|text| self.fill_text(text)) else { return true };
        match rule.subject {
            Subject::User => wanted == self.request.user,
            Subject::Group => self.request.groups.contains(&wanted),
            Subject::Application => wanted == self.request.app_name,
        }
    }

    /// The leaf that `target` stands for, if it exists or may be created.
    fn leaf(&self, target: &str, may_create: bool) -> Option<Placement> {
        let path = self.fill_path(target);
        if path.split('.').any(str::is_empty) {
            return None;
        }
        let path = self.queues.anchor(&path).ok()?;
        let is_usable = match self.queues.role(&path) {
            Some(role) => role == Role::Leaf,
            None => may_create && self.queues.can_create(&path),
        };
        is_usable.then_some(Placement::Mapped(path))
    }

    /// `None` leaves the variable's name in place, as Hadoop does for a user without groups.
    fn value(&self, variable: &str) -> Option<String> {
        let Request { queue, user, groups, app_name } = self.request;
        match variable {
            "%user" => Some(without_dots(user)),
            "%primary_group" => groups.first().map(|group| without_dots(group)),
            "%secondary_group" if groups.len() == 1 => Some(String::new()),
            "%application" => Some(app_name.into()),
            "%specified" => Some(if queue == "default" { "" } else { queue }.into()),
            "%default" => Some(self.default_queue.clone()),
            _ => None,
        }
    }

    fn fill_text(&self, text: &str) -> String {
        let known = VARIABLES.iter().filter(|variable| text.contains(**variable));
        known.fold(text.to_owned(), |text, variable| match self.value(variable) {
            Some(value) => text.replace(variable, &value),
            None => text,
        })
    }

    /// Replaces the parts of a path that are variables.
    fn fill_path(&self, target: &str) -> String {
        let mut path = String::new();
        for part in target.split('.') {
            let value = match self.request.groups {
                [_, others @ ..] if part == "%secondary_group" => {
                    let has_queue = |group: &String| self.queues.role(&format!("{path}{group}")).is_some();
                    others.iter().map(|group| without_dots(group)).find(has_queue).unwrap_or_default()
                }
                _ => self.value(part).unwrap_or_else(|| part.into()),
            };
            path = format!("{path}{value}.");
        }
        path.pop();
        path
    }
}

fn without_dots(name: &str) -> String {
    name.replace('.', "_dot_")
}
