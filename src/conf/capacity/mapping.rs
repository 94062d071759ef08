//! Reading the rules that choose an application's queue, in the legacy syntax or in JSON.

use serde::Deserialize;

use super::{Directory, key};
use crate::conf::{Table, java};
use crate::model::InputError;

const APP_NAME_MAPPINGS: &str = "yarn.scheduler.queue-placement-rules.app-name";

/// The queue mapping rules, in order.
#[derive(Clone, Debug, Default)]
pub struct Mappings {
    pub(super) rules: Vec<Rule>,
    /// Whether the rules also apply to an application that names its queue.
    pub(super) overrides: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Rule {
    pub subject: Subject,
    /// `None` matches every application.
    pub matches: Option<String>,
    pub action: Action,
    /// What happens if the action gives no usable queue.
    pub fallback: Fallback,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "camelCase")]
pub(super) enum Subject {
    User,
    Group,
    Application,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Place { target: String, may_create: bool },
    Reject,
    SetDefault(String),
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Fallback {
    #[default]
    Skip,
    PlaceDefault,
    Reject,
}

#[derive(Deserialize)]
struct JsonRules {
    #[serde(default)]
    rules: Vec<JsonRule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JsonRule {
    #[serde(rename = "type")]
    subject: Subject,
    matches: String,
    policy: JsonPolicy,
    parent_queue: Option<String>,
    fallback_result: Option<Fallback>,
    create: Option<bool>,
    value: Option<String>,
    custom_placement: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum JsonPolicy {
    Specified,
    Reject,
    DefaultQueue,
    User,
    PrimaryGroup,
    SecondaryGroup,
    PrimaryGroupUser,
    SecondaryGroupUser,
    ApplicationName,
    SetDefaultQueue,
    Custom,
}

impl Mappings {
    pub(super) fn read(table: &Table, queues: &Directory) -> Result<Self, InputError> {
        let format_key = key("mapping-rule-format");
        let by_key = match table.get(&format_key)?.as_deref() {
            None | Some("legacy") => {
                vec![read_legacy(table, key("queue-mappings"))?, read_legacy(table, APP_NAME_MAPPINGS.into())?]
            }
            Some("json") => vec![read_json(table)?],
            Some(other) => {
                return Err(table.error(&format_key, format!("`{}` is neither legacy nor json", other.escape_debug())));
            }
        };
        for (key, rules) in &by_key {
            rules.iter().try_for_each(|rule| rule.check(queues)).map_err(|cause| table.error(key, cause))?;
        }
        Ok(Self {
            rules: by_key.into_iter().flat_map(|(_, rules)| rules).collect(),
            overrides: table.bool(&key("queue-mappings-override.enable"), false)?,
        })
    }
}

fn read_legacy(table: &Table, key: String) -> Result<(String, Vec<Rule>), InputError> {
    let by_name = key == APP_NAME_MAPPINGS;
    let parse = |text: &String| {
        let parts: Vec<&str> = text.split(':').map(java::trim).filter(|part| !part.is_empty()).collect();
        let (subject, matches, target) = match parts[..] {
            ["u", user, target] if !by_name => (Subject::User, Some(user).filter(|&user| user != "%user"), target),
            ["g", group, target] if !by_name => (Subject::Group, Some(group), target),
            [name, target] if by_name => (Subject::Application, Some(name), target),
            _ => {
                let form = if by_name { "NAME:QUEUE" } else { "u:USER:QUEUE or g:GROUP:QUEUE" };
                return Err(table.error(&key, format!("`{}` is not of the form {form}", text.escape_debug())));
            }
        };
        let action = Action::Place { target: target.into(), may_create: true };
        Ok(Rule { subject, matches: matches.map(str::to_owned), action, fallback: Fallback::PlaceDefault })
    };
    let rules = table.list(&key)?.iter().map(parse).collect::<Result<_, _>>()?;
    Ok((key, rules))
}

fn read_json(table: &Table) -> Result<(String, Vec<Rule>), InputError> {
    let (inline_key, file_key) = (key("mapping-rule-json"), key("mapping-rule-json-file"));
    let (key, text) = match (table.get(&inline_key)?, table.trimmed(&file_key)?) {
        (Some(text), _) => (inline_key, text),
        (None, Some(file)) => (file_key.clone(), read_rule_file(table, &file_key, &file)?),
        (None, None) => return Ok((inline_key, Vec::new())),
    };
    let parsed: JsonRules = serde_json::from_str(&text).map_err(|cause| table.error(&key, cause))?;
    let rules = parsed.rules.into_iter().map(JsonRule::into_rule).collect::<Result<_, _>>();
    let rules = rules.map_err(|cause| table.error(&key, cause))?;
    Ok((key, rules))
}

/// The path is one on the ResourceManager's host, so a copy beside the file that names it comes first.
pub(in crate::conf) fn read_rule_file(table: &Table, key: &str, file: &str) -> Result<String, InputError> {
    let file = std::path::Path::new(file);
    let beside = table.origin(key).zip(file.file_name()).map(|(origin, name)| origin.file.with_file_name(name));
    let found = beside.into_iter().chain([file.into()]).find(|path| path.is_file()).ok_or_else(|| {
        table.error(key, format!("there is no file {}", file.display())).help("copy it beside capacity-scheduler.xml")
    })?;
    std::fs::read_to_string(&found).map_err(|error| InputError::io(&found, &error))
}

impl JsonRule {
    fn into_rule(self) -> Result<Rule, &'static str> {
        let may_create = self.create.unwrap_or(true);
        let place = |target: &str| Action::Place { target: target.into(), may_create };
        let parent = self.parent_queue.map_or_else(String::new, |parent| parent + ".");
        let under_parent = |tail| place(&format!("{parent}{tail}"));
        let action = match self.policy {
            JsonPolicy::Specified => place("%specified"),
            JsonPolicy::Reject => Action::Reject,
            JsonPolicy::DefaultQueue => Action::Place { target: "%default".into(), may_create: false },
            JsonPolicy::User => under_parent("%user"),
            JsonPolicy::PrimaryGroup => under_parent("%primary_group"),
            JsonPolicy::SecondaryGroup => under_parent("%secondary_group"),
            JsonPolicy::PrimaryGroupUser => under_parent("%primary_group.%user"),
            JsonPolicy::SecondaryGroupUser => under_parent("%secondary_group.%user"),
            JsonPolicy::ApplicationName => under_parent("%application"),
            JsonPolicy::SetDefaultQueue => Action::SetDefault(self.value.ok_or("setDefaultQueue needs a `value`")?),
            JsonPolicy::Custom => place(&self.custom_placement.ok_or("a custom rule needs a `customPlacement`")?),
        };
        let matches = match (self.subject, self.matches.as_str()) {
            (_, "") => return Err("`matches` is empty"),
            (Subject::Group, "*") => return Err("a group rule cannot match `*`"),
            (Subject::User, "*") => None,
            _ => Some(self.matches),
        };
        Ok(Rule { subject: self.subject, matches, action, fallback: self.fallback_result.unwrap_or_default() })
    }
}
