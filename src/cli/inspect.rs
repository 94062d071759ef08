//! `yarnsim inspect`: what a workload holds, and what was assumed in reading it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::CommandResult;
use super::generate::Drawing;
use super::output::Format;
use crate::model::Millis;
use crate::model::units::{format_count, format_duration, format_memory};
use crate::report::{Cell, Table, counted};
use crate::workload::{Census, Figures, Node, Tally, Workload};

/// The queues and users that the text shows. The JSON has them all.
const SHOWN_ROWS: usize = 10;

/// Describe a workload or a cluster file, and every assumption made in reading it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  yarnsim inspect resourcemanager.log\n  \
    yarnsim inspect 'history/**/*.jhist' --format json")]
pub(super) struct Args {
    /// Files, folders or globs in any format that yarnsim reads, taken together
    #[arg(value_name = "TRACE", required = true)]
    traces: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    drawing: Drawing,
}

#[derive(Serialize)]
struct Inspection<'a> {
    #[serde(flatten)]
    census: Census,
    /// The number of files in each format.
    formats: BTreeMap<String, usize>,
    /// The Unix time of the first submission, where the trace has real times.
    epoch_ms: Option<Millis>,
    largest_container_mb: i64,
    hosts: usize,
    cluster: Cluster<'a>,
    /// For each format, what its files hold in their own terms.
    in_files: &'a Figures,
    assumptions: &'a [String],
}

#[derive(Serialize)]
struct Cluster<'a> {
    nodes: usize,
    racks: usize,
    /// The nodes whose memory is stated, and what they have in all.
    sized_nodes: usize,
    memory_mb: i64,
    vcores: i64,
    /// The number of nodes with each label.
    labels: BTreeMap<&'a str, usize>,
}

pub(super) fn run(args: &Args) -> CommandResult {
    let workload = Workload::read_jobs_or_nodes(&args.traces)?;
    let inspection = Inspection {
        census: Census::of(args.drawing.stream(&workload)?)?,
        formats: workload.about().formats.iter().map(|(format, files)| (format.to_string(), *files)).collect(),
        epoch_ms: workload.about().epoch_ms,
        largest_container_mb: workload.largest_container().memory_mb,
        hosts: workload.hosts().len(),
        cluster: Cluster::of(workload.cluster()),
        in_files: &workload.about().figures,
        assumptions: workload.assumptions(),
    };
    args.format.print(&inspection, Inspection::text)?;
    // Freeing a million jobs one by one would add a fifth to the time.
    std::mem::forget(workload);
    Ok(ExitCode::SUCCESS)
}

impl<'a> Cluster<'a> {
    fn of(nodes: &'a [Node]) -> Self {
        let mut labels = BTreeMap::new();
        nodes.iter().filter_map(|node| node.label.as_deref()).for_each(|label| *labels.entry(label).or_default() += 1);
        Self {
            nodes: nodes.len(),
            racks: nodes.iter().map(|node| &node.rack).collect::<FxHashSet<_>>().len(),
            sized_nodes: nodes.iter().filter(|node| node.memory_mb.is_some()).count(),
            memory_mb: nodes.iter().filter_map(|node| node.memory_mb).sum(),
            vcores: nodes.iter().filter_map(|node| node.vcores).sum(),
            labels,
        }
    }

    fn text(&self) -> String {
        let size = format!("{} and {} vcores", format_memory(self.memory_mb), format_count(self.vcores));
        let sizes = match self.sized_nodes {
            _ if self.nodes == 0 => return "not described".into(),
            0 => "no sizes stated".into(),
            sized if sized == self.nodes => size,
            sized => format!("{size} on the {sized} that state a size"),
        };
        let labels: String = self.labels.iter().map(|(label, nodes)| format!("; {nodes} labelled {label}")).collect();
        format!("{} in {}; {sizes}{labels}", counted(self.nodes as i64, "node"), counted(self.racks as i64, "rack"))
    }
}

impl Inspection<'_> {
    fn text(&self) -> String {
        let formats =
            self.formats.iter().map(|(format, files)| format!("{format} ({})", counted(*files as i64, "file")));
        let mut facts = vec![("Format", formats.collect::<Vec<_>>().join(", "))];
        let has_jobs = self.census.total.apps > 0;
        if has_jobs {
            facts.extend(self.job_facts());
        }
        let source = |format| if self.formats.len() > 1 { format!("{format}: ") } else { String::new() };
        facts.extend(self.in_files.iter().map(|(format, sums)| ("In files", format!("{}{sums}", source(format)))));
        facts.push(("Cluster", self.cluster.text()));
        let mut parts =
            vec![facts.iter().map(|(name, fact)| format!("{name:<10} {fact}")).collect::<Vec<_>>().join("\n")];
        if has_jobs {
            parts.extend(
                [("queue", &self.census.queues), ("user", &self.census.users)].map(|(kind, tallies)| {
                    busiest(kind, tallies, &self.census.total).to_string().trim_end().to_owned()
                }),
            );
        }
        if !self.assumptions.is_empty() {
            parts.push(format!("Assumptions\n  - {}", self.assumptions.join("\n  - ")));
        }
        parts.join("\n\n")
    }

    fn job_facts(&self) -> Vec<(&'static str, String)> {
        let (census, total) = (&self.census, &self.census.total);
        let kinds: Vec<_> = census.frameworks.iter().map(|(name, jobs)| format!("{} {name}", count(*jobs))).collect();
        let failed = (census.failed_apps > 0).then(|| format!("; {} failed or were killed", count(census.failed_apps)));
        let date = |ms| humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(ms as u64)).to_string();
        let first = self.epoch_ms.map_or_else(|| format_duration(census.first_submit_ms), date);
        let mut facts = vec![
            ("Jobs", format!("{} ({}){}", count(total.apps), kinds.join(", "), failed.unwrap_or_default())),
            (
                "Submitted",
                format!("over {}, from {first}", format_duration(census.last_submit_ms - census.first_submit_ms)),
            ),
            ("Tasks", format!("{}, of which {} prefer hosts", count(total.tasks), count(census.tasks_with_hosts))),
            ("Work", format!("{} task-seconds", count(total.task_seconds.round() as u64))),
            ("Largest", format!("{} in one container", format_memory(self.largest_container_mb))),
        ];
        if census.recorded_mb_seconds > 0 {
            let (memory, vcores) =
                (format_count(census.recorded_mb_seconds), format_count(census.recorded_vcore_seconds));
            facts.push(("Recorded", format!("{memory} MB-seconds and {vcores} vcore-seconds, by YARN's count")));
        }
        facts
    }
}

fn count(count: u64) -> String {
    format_count(count.try_into().unwrap_or(i64::MAX))
}

/// The queues or users whose tasks hold the most memory over time.
fn busiest(kind: &str, tallies: &BTreeMap<Arc<str>, Tally>, total: &Tally) -> Table {
    let mut sorted: Vec<_> = tallies.iter().collect();
    sorted.sort_by(|(_, one), (_, other)| other.task_mb_seconds.total_cmp(&one.task_mb_seconds));
    let heading = match tallies.len() {
        ..=SHOWN_ROWS => kind.into(),
        all => format!("{kind} ({SHOWN_ROWS} busiest of {})", format_count(all as i64)),
    };
    let mut table = Table::new("", &[&heading, "jobs", "tasks", "task-seconds", "share of memory"]);
    table.rows.extend(sorted.into_iter().take(SHOWN_ROWS).map(|(name, tally)| {
        let share = (total.task_mb_seconds > 0.0).then(|| tally.task_mb_seconds / total.task_mb_seconds);
        let counts = [tally.apps, tally.tasks, tally.task_seconds.round() as u64].map(Cell::count);
        [Cell::text(&**name)].into_iter().chain(counts).chain([Cell::percent(share)]).collect()
    }));
    table
}
