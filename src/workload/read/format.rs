//! Tells a file's format from its first bytes.

use std::fmt;

use super::{rm_log, spreadsheet, swim};
use crate::model::InputError;

pub const KNOWN_FORMATS: &str = "docs/sources.md lists the files that yarnsim reads, and how to get them";

/// The kinds of file that hold jobs or nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Native,
    Description,
    Sls,
    Synth,
    Rumen,
    JobHistory,
    ResourceManagerLog,
    RestApps,
    SparkEvents,
    DynoYarn,
    Swim,
    Spreadsheet,
    RestNodes,
    SlsTopology,
    RumenTopology,
}

/// A file that no reader takes.
pub struct Unknown {
    pub error: InputError,
    /// Whether skipping it would lose jobs.
    pub holds_jobs: bool,
}

/// For each JSON format, keys that only it has. The first such key in a file decides.
const JSON_KEYS: &[(Format, &[&str])] = &[
    (Format::Native, &["yarnsim_workload", "stages"]),
    (Format::Sls, &["job.tasks", "job.start.ms", "job.id", "job.queue.name", "am.type", "num.nodes"]),
    (Format::Synth, &["num_jobs", "job_classes", "nodes_per_rack"]),
    (Format::Rumen, &["jobID", "mapTasks"]),
    (Format::RestApps, &["apps", "app", "finalStatus"]),
    (Format::SparkEvents, &["Event"]),
    (Format::DynoYarn, &["amResourceRequest", "resourceRequestSpecs"]),
    (Format::RestNodes, &["nodeHostName", "availMemoryMB"]),
];

/// Starts of files that hold jobs in a form that must be changed first: what they are, and what to do.
const UNUSABLE: &[(&[u8], &str, &str)] = &[
    (b"LZ4Block", "compressed with Spark's lz4 codec", SPARK_CODEC),
    (b"\x82SNAPPY", "compressed with Spark's snappy codec", SPARK_CODEC),
    (b"ZV\x01", "compressed with Spark's lzf codec", SPARK_CODEC),
    (b"BZh", "compressed with bzip2", UNPACK),
    (b"\xfd7zXZ", "compressed with xz", UNPACK),
    (b"PK\x03\x04", "a zip archive or a spreadsheet", "unzip it, or save the sheet as CSV"),
    (b"Meta VERSION=", "a Hadoop 1 job history", "turn it into a Rumen trace with Hadoop's TraceBuilder"),
];
const SPARK_CODEC: &str = "download the log through the history server, or set spark.eventLog.compression.codec=zstd";
const UNPACK: &str = "unpack it; yarnsim reads plain, gzip and zstd files";

impl Format {
    pub(super) fn of(head: &[u8]) -> Result<Self, Unknown> {
        if let Some((_, what, help)) = UNUSABLE.iter().find(|(start, ..)| head.starts_with(start)) {
            return Err(Unknown {
                error: InputError::new(format!("this file is {what}")).help(*help),
                holds_jobs: true,
            });
        }
        let text = String::from_utf8_lossy(head);
        let text = text.trim_start();
        let known = match text {
            _ if text.starts_with("Avro-") => Some(Self::JobHistory),
            _ if text.trim_prefix('[').trim_start().starts_with('{') => Self::of_json(text),
            _ if is_tar(head) => None,
            _ if text.lines().any(|line| line.replace(' ', "").starts_with("[[kind")) => Some(Self::Description),
            _ if rm_log::recognises(text) => Some(Self::ResourceManagerLog),
            _ if swim::recognises(text) => Some(Self::Swim),
            _ => spreadsheet::recognises(head).then_some(Self::Spreadsheet),
        };
        known.ok_or_else(|| unknown(text, head))
    }

    fn of_json(text: &str) -> Option<Self> {
        let owner = |key| JSON_KEYS.iter().find(|(_, keys)| keys.contains(&key)).map(|(format, _)| *format);
        let has = |wanted| json_keys(text).any(|key| key == wanted);
        json_keys(text).find_map(owner).or_else(|| match json_keys(text).next()? {
            "rack" | "nodes" if has("rack") && has("nodes") => Some(Self::SlsTopology),
            "nodes" => Some(Self::RestNodes),
            "name" | "children" if has("children") => Some(Self::RumenTopology),
            _ => None,
        })
    }
}

fn is_tar(head: &[u8]) -> bool {
    head.get(257..262) == Some(b"ustar")
}

/// Every string that a colon follows.
fn json_keys(text: &str) -> impl Iterator<Item = &str> {
    text.split(':').filter_map(|before| Some(before.trim_end().strip_suffix('"')?.rsplit_once('"')?.1))
}

fn unknown(text: &str, head: &[u8]) -> Unknown {
    let has = |part| text.contains(part);
    let (cause, help, holds_jobs) = match text {
        "" => ("the file is empty", KNOWN_FORMATS, false),
        _ if is_tar(head) => ("this file is a tar archive", UNPACK, true),
        _ if text.starts_with('<') && (has("<apps") || has("<nodes")) => {
            ("this is the ResourceManager's answer as XML", "fetch it with -H 'Accept: application/json'", true)
        }
        _ if has("<configuration") || has("<allocations") || has("yarn.scheduler.") || has("\"schedulerInfo\"") => {
            ("this file holds settings, not jobs", "name it as a scenario's `conf`, or try `yarnsim check`", false)
        }
        _ if text.starts_with(['/', '#', '`']) && text.lines().nth(1).is_some_and(|line| line.starts_with('{')) => {
            ("a line of other text comes before this JSON", "remove it; JSON has no comments", false)
        }
        _ if text.lines().next().is_some_and(|line| line.contains([',', ';'])) && !text.starts_with(['{', '<']) => {
            ("not a workload: a CSV of jobs needs a header with `submit` and `duration`", KNOWN_FORMATS, false)
        }
        _ => ("not a workload in any format that yarnsim reads, or cut short", KNOWN_FORMATS, false),
    };
    Unknown { error: InputError::new(cause).help(help), holds_jobs }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Native => "yarnsim workload",
            Self::Description => "generator description",
            Self::Sls => "SLS JSON",
            Self::Synth => "SLS SYNTH description",
            Self::Rumen => "Rumen trace",
            Self::JobHistory => "MapReduce job history",
            Self::ResourceManagerLog => "ResourceManager log",
            Self::RestApps => "/ws/v1/cluster/apps answer",
            Self::SparkEvents => "Spark event log",
            Self::DynoYarn => "DynoYARN workload",
            Self::Swim => "SWIM sample",
            Self::Spreadsheet => "CSV of jobs",
            Self::RestNodes => "/ws/v1/cluster/nodes answer",
            Self::SlsTopology => "SLS topology",
            Self::RumenTopology => "Rumen topology",
        })
    }
}
