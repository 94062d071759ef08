//! The queue tree and the findings, for a terminal.

use std::fmt;

use super::{AppsAtOnce, Basis, Checked, Finding, Partition, QueueRow, Severity};
use crate::model::units::{format_count, format_memory};
use crate::report::{Cell, Table, counted, printable};

/// How many notes of one kind are shown. A large tree has hundreds.
const NOTES_SHOWN: usize = 4;

/// A percentage with as many decimals as it needs, up to three.
pub(super) fn format_share(percent: f64) -> String {
    format!("{}%", format!("{percent:.3}").trim_end_matches('0').trim_end_matches('.'))
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for partition in [&self.cluster].into_iter().chain(&self.labels) {
            self.write_tree(f, partition)?;
        }
        if !self.assumptions.is_empty() {
            writeln!(f, "{}\n", self.assumptions.join("\n"))?;
        }
        for alike in self.findings.chunk_by(|a, b| (a.severity, a.kind) == (b.severity, b.kind)) {
            let is_long = alike[0].severity == Severity::Note && alike.len() > NOTES_SHOWN + 1;
            let (shown, rest) = alike.split_at(if is_long { NOTES_SHOWN } else { alike.len() });
            shown.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
            if is_long {
                writeln!(f, "note: {} more like these; --format json lists them all", rest.len())?;
            }
        }
        let counts = [Severity::Error, Severity::Warning, Severity::Note]
            .map(|severity| counted(self.count(severity) as i64, severity.word()));
        write!(f, "{}{}.", if self.findings.is_empty() { "" } else { "\n" }, counts.join(", "))
    }
}

impl Checked {
    fn write_tree(&self, f: &mut fmt::Formatter<'_>, partition: &Partition) -> fmt::Result {
        let Some(scheduler) = self.scheduler.filter(|_| !partition.parents.is_empty()) else { return Ok(()) };
        write!(f, "The {scheduler} scheduler, {}", counted(partition.queues.len() as i64, "declared leaf queue"))?;
        if let Some((memory_mb, vcores)) = partition.memory_mb.zip(partition.vcores) {
            let assumed = if partition.basis == Basis::Assumed { "an assumed " } else { "" };
            write!(f, ", on {assumed}{} and {} vcores", format_memory(memory_mb), format_count(vcores))?;
        }
        if !partition.label.is_empty() {
            write!(f, " with the label {}", printable(&partition.label))?;
        }
        if self.count(Severity::Error) > 0 {
            write!(f, ", as far as the errors allow")?;
        }
        writeln!(f, ":\n\n{}\n", partition.table(scheduler == "fair"))
    }
}

impl Partition {
    fn table(&self, is_fair: bool) -> Table {
        let mut rows: Vec<&QueueRow> = self.parents.iter().chain(&self.queues).collect();
        rows.sort_by_key(|row| row.position);
        let share = |percent: f64| Cell::number(format_share(percent), percent);
        let amount = |memory_mb: Option<i64>, percent| memory_mb.map_or_else(|| share(percent), Cell::memory);
        let of_leaf = |row: &QueueRow, cell: Cell| Cell::optional((!row.is_parent).then_some(cell), |cell| cell);
        let is_any = self.basis == Basis::Any;
        Table::of(
            "",
            &rows,
            &[
                ("Queue", &|row| Cell::text(row.indented_name())),
                (if is_fair { "By weight" } else { "Share" }, &|row| share(row.guaranteed_percent)),
                (if is_fair { "Fair share" } else { "Guaranteed" }, &|row| {
                    Cell::optional(row.guaranteed_mb, Cell::memory)
                }),
                ("Maximum", &|row| amount(row.max_mb, row.max_percent)),
                ("One user", &|row| of_leaf(row, amount(row.user_mb, row.user_percent))),
                ("For AMs", &|row| Cell::optional(row.masters_percent.filter(|_| is_any), share)),
                ("Cap on apps", &|row| {
                    Cell::optional(row.max_running_apps.filter(|_| is_any), |cap| Cell::count(cap.into()))
                }),
                ("Apps at once (busy to idle)", &|row| Cell::optional(row.apps_at_once, AppsAtOnce::cell)),
            ],
        )
    }
}

impl QueueRow {
    fn indented_name(&self) -> String {
        let (indent, name) = ("  ".repeat(self.path.matches('.').count()), self.path.rsplit('.').next());
        format!("{indent}{}{}", name.unwrap_or_default(), if self.stopped { " (stopped)" } else { "" })
    }
}

impl AppsAtOnce {
    fn cell(self) -> Cell {
        let [busy, alone] = [self.busy, self.alone].map(|count| format_count(count.into()));
        Cell::number(if busy == alone { busy } else { format!("{busy} to {alone}") }, self.busy.into())
    }
}

impl Severity {
    fn word(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}{}", self.place(), self.message);
        write!(f, "{}: {}\n  fix: {}", self.severity.word(), printable(&text), printable(&self.fix))
    }
}
