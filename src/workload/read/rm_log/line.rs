//! The pieces of the ResourceManager's log lines.

use std::sync::Arc;

use crate::model::units::MAX_MEMORY_MB;
use crate::model::{ContainerId, InputError, Millis, Size};
use crate::workload::limits::{self, MAX_AMOUNT};
use crate::workload::read::clock::leading_stamp;
use crate::workload::read::totals::Totals;

/// An application's two numbers: when its ResourceManager started, and its serial.
pub type AppKey = (u64, u32);

/// A container's attempt, and its serial with the ResourceManager's epoch above it.
pub type ContainerKey = (u32, u64);

/// The line's own time, as if its zone were UTC. `grep` may have put a file's name before it.
pub fn stamp_ms(line: &str) -> Result<Millis, InputError> {
    let starts = line.match_indices([':', '[', ' ']).take(8).map(|(position, _)| position + 1);
    let stamp = [0].into_iter().chain(starts).find_map(|start| leading_stamp(&line[start..]));
    let unstamped = || InputError::new("this line does not start with a time such as 2024-03-01 12:00:00,000");
    limits::unix_ms("the line's time", stamp.ok_or_else(unstamped)?.0)
}

fn malformed(what: &str, text: &str) -> InputError {
    InputError::new(format!("`{}` is not {what}", text.chars().take(80).collect::<String>()))
}

/// Reads `application_1560166913711_0002`.
pub fn app_key(id: &str) -> Result<AppKey, InputError> {
    let numbers = id.strip_prefix("application_").and_then(|numbers| numbers.split_once('_'));
    let key = numbers.and_then(|(cluster, serial)| cluster.parse().ok().zip(serial.parse().ok()));
    key.ok_or_else(|| malformed("an application's id", id))
}

/// Reads `container_1560166913711_0002_01_000004`, which has an epoch such as `e17_` first after a restart.
pub fn container_key(id: &str) -> Result<(AppKey, ContainerKey), InputError> {
    let mut parts = id.split('_').skip(1).peekable();
    let epoch: u64 = parts.next_if(|part| part.starts_with('e')).and_then(|part| part[1..].parse().ok()).unwrap_or(0);
    let mut numbers = || {
        let app = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let attempt = parts.next()?.parse().ok()?;
        // Hadoop pads the serial to six digits, so a shorter one has been cut.
        let serial: u64 = parts.next().filter(|digits| digits.len() >= 6)?.parse().ok()?;
        Some((app, (attempt, epoch << ContainerId::COUNTER_BITS | serial)))
    };
    numbers().ok_or_else(|| malformed("a container's id", id))
}

/// Reads the first `<memory:2048, vCores:1, yarn.io/gpu: 1>` in `text`.
pub fn size(text: &str) -> Result<Size, InputError> {
    let unreadable = || malformed("a size such as <memory:1024, vCores:1>", text);
    let (inside, _) = text.split_once('<').and_then(|(_, rest)| rest.split_once('>')).ok_or_else(unreadable)?;
    let mut size = Size::default();
    for part in inside.split(',') {
        let (name, amount) = part.rsplit_once(':').ok_or_else(unreadable)?;
        // Vendors add fractional amounts of their own, and custom types may carry a unit.
        let whole = amount.trim().split(|c: char| !c.is_ascii_digit() && c != '-').next().unwrap_or_default();
        let amount = whole.parse().map_err(|_| unreadable())?;
        match name.trim() {
            // What is free is negative on a node that is overfull, as its vcores often are.
            "memory" => size.memory_mb = limits::within("memory", amount, -MAX_MEMORY_MB, MAX_MEMORY_MB)?,
            "vCores" => size.vcores = limits::within("vCores", amount, -MAX_AMOUNT, MAX_AMOUNT)?,
            name if amount == 0 || name == "disks" || name.starts_with("max ") => {}
            name => size.custom.push((Arc::from(name), limits::amount(name, amount)?)),
        }
    }
    limits::custom_types(size.custom.len())?;
    Ok(size)
}

/// The fields of an audit line, which tabs separate.
#[derive(Default)]
pub struct Audit<'a> {
    pub user: &'a str,
    pub operation: &'a str,
    pub succeeded: bool,
    pub app: &'a str,
    pub container: &'a str,
    pub resource: &'a str,
    pub queue: &'a str,
}

impl<'a> Audit<'a> {
    pub fn parse(text: &'a str) -> Result<Self, InputError> {
        let mut audit = Self::default();
        for (key, value) in text.trim_end().split('\t').filter_map(|field| field.split_once('=')) {
            match key {
                "USER" => audit.user = value,
                "OPERATION" => audit.operation = value,
                "RESULT" => audit.succeeded = value == "SUCCESS",
                "APPID" => audit.app = value,
                "CONTAINERID" => audit.container = value,
                "RESOURCE" => audit.resource = value,
                "QUEUENAME" => audit.queue = value,
                _ => {}
            }
        }
        if audit.operation.is_empty() {
            let error = InputError::new("the fields of this audit line are not separated by tabs");
            return Err(error.help("copy the log as a file, not through a terminal or an editor"));
        }
        Ok(audit)
    }
}

/// Reads `appId=...,name=...`, in which a backslash escapes `,`, `=` and itself.
pub fn summary(text: &str) -> Result<Totals, InputError> {
    let (mut totals, mut times) = (Totals { finished: true, ..Totals::default() }, [None; 2]);
    let mut escaped = false;
    let separator = move |c: char| {
        let separates = c == ',' && !escaped;
        escaped = c == '\\' && !escaped;
        separates
    };
    for (key, value) in text.trim_end().split(separator).filter_map(|field| field.split_once('=')) {
        let text = || Some(value.replace("\\,", ",").replace("\\=", "=").replace("\\\\", "\\"));
        let number = || value.parse::<i64>().map_err(|_| malformed(&format!("a number, as `{key}` must be"), value));
        match key {
            "appId" => totals.id = value.into(),
            "name" => totals.name = text(),
            "user" => totals.user = text(),
            "queue" => totals.queue = text(),
            "applicationType" => totals.kind = text(),
            "applicationNodeLabel" if !value.starts_with('<') => totals.label = text(),
            "finalStatus" => totals.failed = ["FAILED", "KILLED"].contains(&value),
            "startTime" => times[0] = Some(limits::unix_ms(key, number()?)?),
            "finishTime" => times[1] = Some(limits::unix_ms(key, number()?)?),
            "launchTime" => totals.launch_ms = Some(number()?).filter(|&ms| ms > 0),
            "memorySeconds" => totals.memory_mb_seconds = Some(number()?).filter(|&held| held >= 0),
            "vcoreSeconds" => totals.vcore_seconds = Some(number()?).filter(|&held| held >= 0),
            _ => {}
        }
    }
    let [Some(start_ms), Some(finish_ms)] = times else {
        return Err(InputError::new(
            "this application summary lacks `startTime` or `finishTime`: it has been cut short",
        ));
    };
    Ok(Totals { submit_ms: start_ms, elapsed_ms: (finish_ms - start_ms).max(0), ..totals })
}
