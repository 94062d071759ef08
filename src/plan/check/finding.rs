//! One thing that is wrong or surprising: where it is, and what to do.

use serde::Serialize;

use crate::model::{InputError, Origin};

/// Words in the refusals that come from a limit of ours. Hadoop may well start with such a setting.
const OUR_LIMITS: [&str; 4] = ["the limit of", "are supported", "nested at most", "three schedulers"];

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// Hadoop 3.4.1 would not start.
    Error,
    /// The cluster does not do what the settings seem to say.
    Warning,
    /// Worth knowing, and perhaps meant.
    Note,
}

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Refused,
    OtherScheduler,
    Misplaced,
    UnknownSetting,
    UnlistedQueue,
    Repeated,
    WrongUnit,
    PreemptionNeverFires,
    OpenAccess,
    Contradiction,
    QueueTooSmall,
    ContainerTooLarge,
    UserLimit,
    StrandedMemory,
    VcoresIgnored,
    NotModelled,
    Approximate,
}

/// It never holds the value of a setting that yarnsim does not use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub kind: Kind,
    pub message: String,
    pub fix: String,
    /// `None` where a default is at fault.
    pub file: Option<String>,
    pub line: Option<usize>,
}

impl Kind {
    pub(super) fn warning(self, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        self.finding(Severity::Warning, message, fix)
    }

    pub(super) fn note(self, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        self.finding(Severity::Note, message, fix)
    }

    pub(super) fn finding(self, severity: Severity, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { severity, kind: self, message: message.into(), fix: fix.into(), file: None, line: None }
    }
}

impl Finding {
    pub(super) fn refusal(error: InputError) -> Self {
        let fix = error.help.unwrap_or_else(|| "correct the setting, or remove it".into());
        let is_ours = OUR_LIMITS.iter().any(|words| error.cause.contains(words));
        let refuser = if is_ours { "yarnsim" } else { "Hadoop 3.4.1" };
        Kind::Refused.finding(Severity::Error, format!("{refuser} refuses this: {}", error.cause), fix).at(error.origin)
    }

    /// Says where, unless that is already known.
    pub(super) fn at(mut self, origin: Option<Origin>) -> Self {
        if let Some(origin) = origin.filter(|_| self.file.is_none()) {
            (self.file, self.line) = (Some(origin.file.display().to_string()), origin.line);
        }
        self
    }

    /// `file:line: ` or as much of it as is known.
    pub fn place(&self) -> String {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{file}:{line}: "),
            (Some(file), None) => format!("{file}: "),
            (None, _) => String::new(),
        }
    }
}
