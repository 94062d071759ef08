//! The rules that choose an application's queue.

use std::mem::discriminant;

use super::ROOT;
use crate::conf::{Element, Table};
use crate::model::InputError;

const DEFAULT_QUEUE: &str = "default";

/// The placement rules, in order. The first that names a queue decides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    rules: Vec<Rule>,
}

/// Who submits an application.
#[derive(Clone, Copy, Debug)]
pub struct Submitter<'a> {
    pub user: &'a str,
    /// The primary group comes first.
    pub groups: &'a [String],
}

/// What the rules need to know of a queue that exists.
#[derive(Clone, Copy, Debug)]
pub struct KnownQueue {
    pub is_leaf: bool,
    pub is_declared: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Rule {
    kind: Kind,
    /// Whether the rule may name a queue that is not declared.
    create: bool,
    /// The rule that supplies the parent of this one's queue.
    parent: Option<Box<Rule>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Specified,
    User,
    PrimaryGroup,
    AnyGroup,
    Default { path: String },
    Reject,
}

impl Placement {
    /// The full path of the queue for an application sent to `requested`. The error says why there is none.
    pub fn place(
        &self,
        requested: &str,
        submitter: &Submitter<'_>,
        look_up: &impl Fn(&str) -> Option<KnownQueue>,
    ) -> Result<String, String> {
        let mut answers = self.rules.iter().filter_map(|rule| rule.apply(requested, submitter, look_up).transpose());
        answers.next().unwrap_or_else(|| Err("the placement rules reject it".into()))
    }

    /// The rules that two keys of yarn-site.xml give when the allocation file has none.
    pub(super) fn without_policy(table: &Table) -> Result<Self, InputError> {
        let create = table.bool("yarn.scheduler.fair.allow-undeclared-pools", true)?;
        let rule = |kind, create| Rule { kind, create, parent: None };
        let mut rules = vec![rule(Kind::Specified, create)];
        if table.bool("yarn.scheduler.fair.user-as-default-queue", true)? {
            rules.push(rule(Kind::User, create));
        }
        rules.push(rule(Kind::Default { path: full_path(DEFAULT_QUEUE) }, true));
        Ok(Self { rules })
    }

    /// Takes the rules of a `queuePlacementPolicy` element. One that holds only blanks changes nothing.
    pub(super) fn read_policy(&mut self, policy: &Element) -> Result<(), InputError> {
        if policy.children.is_empty() && policy.text.is_empty() {
            return Err(policy.error("the policy is empty").help("add rules, or remove the element"));
        }
        let elements: Vec<_> = rules_in(policy).collect();
        let rules = elements.iter().map(|element| Rule::read(element)).collect::<Result<Vec<_>, _>>()?;
        let Some(last) = elements.last() else { return Ok(()) };
        let Some(terminal) = rules.iter().position(Rule::is_terminal) else {
            let help = "end with `default`, `reject`, or a `user` rule that may create its queue";
            return Err(last.error("an application could get past the last placement rule").help(help));
        };
        if let Some(unreachable) = elements.get(terminal + 1) {
            let help = "remove this rule, or give the one before it create=\"false\"";
            return Err(unreachable
                .error("the rule can never be reached: the one before it always decides")
                .help(help));
        }
        self.rules = rules;
        Ok(())
    }
}

impl Rule {
    fn read(element: &Element) -> Result<Self, InputError> {
        let mut rule = Self::read_alone(element)?;
        let name = rule_name(element);
        let Some(inner) = rules_in(element).last() else {
            let unnested = || element.error("`nestedUserQueue` needs a rule inside it, to name the parent queue");
            return if name == "nestedUserQueue" { Err(unnested()) } else { Ok(rule) };
        };
        let parent = Self::read_alone(inner)?;
        let inner_name = rule_name(inner);
        if matches!(rule.kind, Kind::Specified | Kind::Default { .. } | Kind::Reject)
            || matches!(inner_name, "reject" | "nestedUserQueue")
            || discriminant(&parent.kind) == discriminant(&rule.kind)
        {
            return Err(inner.error(format!("`{inner_name}` cannot be nested in `{name}`")));
        }
        rule.parent = Some(parent.into());
        Ok(rule)
    }

    fn read_alone(element: &Element) -> Result<Self, InputError> {
        let kind = match rule_name(element) {
            "specified" => Kind::Specified,
            "user" | "nestedUserQueue" => Kind::User,
            "primaryGroup" => Kind::PrimaryGroup,
            "secondaryGroupExistingQueue" => Kind::AnyGroup,
            "default" => {
                let queue = element.attribute("queue").filter(|queue| is_well_formed(queue));
                Kind::Default { path: full_path(queue.unwrap_or(DEFAULT_QUEUE)) }
            }
            "reject" => Kind::Reject,
            other => {
                let names =
                    "specified, user, nestedUserQueue, primaryGroup, secondaryGroupExistingQueue, default, reject";
                let cause = format!("`{}` is not a placement rule", other.escape_debug());
                return Err(element.error(cause).help(format!("the name is one of {names}")));
            }
        };
        let create =
            element.attribute("create").is_none_or(|text| text.is_empty() || text.eq_ignore_ascii_case("true"));
        Ok(Self { create: create && kind != Kind::AnyGroup, kind, parent: None })
    }

    /// Whether Hadoop takes it that the rule always decides.
    fn is_terminal(&self) -> bool {
        match self.kind {
            Kind::Reject => true,
            Kind::Specified => false,
            _ => self.create && self.parent.as_deref().is_none_or(Self::is_terminal),
        }
    }

    fn apply(
        &self,
        requested: &str,
        submitter: &Submitter<'_>,
        look_up: &impl Fn(&str) -> Option<KnownQueue>,
    ) -> Result<Option<String>, String> {
        let names = self.candidates(requested, submitter)?;
        let parent = match &self.parent {
            None => None,
            Some(rule) => match rule.apply(requested, submitter, look_up)? {
                Some(path) if !look_up(&path).is_some_and(|queue| queue.is_leaf) => Some(path),
                _ => return Ok(None),
            },
        };
        let path_of =
            |name: &String| parent.as_ref().map_or_else(|| full_path(name), |above| format!("{above}.{name}"));
        Ok(names.iter().map(path_of).find(|path| self.create || look_up(path).is_some_and(|queue| queue.is_declared)))
    }

    /// The queue names that the rule tries, in order.
    fn candidates(&self, requested: &str, submitter: &Submitter<'_>) -> Result<Vec<String>, String> {
        let as_queue_name = |name: &str| name.trim().replace('.', "_dot_");
        Ok(match &self.kind {
            Kind::Specified if !is_well_formed(requested) => return Err("the queue's name is malformed".into()),
            Kind::Specified if requested != DEFAULT_QUEUE => vec![requested.into()],
            Kind::Specified | Kind::Reject => Vec::new(),
            Kind::User => vec![as_queue_name(submitter.user)],
            Kind::PrimaryGroup => {
                let no_group = "the rule primaryGroup finds no group for its user: \
                                list the groups in hadoop.user.group.static.mapping.overrides";
                vec![as_queue_name(submitter.groups.first().ok_or(no_group)?)]
            }
            Kind::AnyGroup => submitter.groups.iter().map(|group| as_queue_name(group)).collect(),
            Kind::Default { path } => vec![path.clone()],
        })
    }
}

/// A queue's name with `root.` in front, unless it is there already.
pub fn full_path(name: &str) -> String {
    if name.split('.').next() == Some(ROOT) { name.into() } else { format!("{ROOT}.{name}") }
}

fn is_well_formed(path: &str) -> bool {
    path.split('.').all(|name| !name.is_empty() && name == name.trim())
}

fn rules_in(element: &Element) -> impl Iterator<Item = &Element> {
    element.children.iter().filter(|child| child.name.eq_ignore_ascii_case("rule"))
}

fn rule_name(element: &Element) -> &str {
    element.attribute("name").unwrap_or_default()
}
