//! Which column is which, and what separates them.

use crate::model::{InputError, nearest};
use crate::workload::read::input::line_end;

/// How many rows of titles and notes may come before the header.
const TITLE_ROWS: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Column {
    Id,
    Name,
    Submit,
    Duration,
    Tasks,
    Memory,
    Vcores,
    MasterMemory,
    Queue,
    User,
    Priority,
    Label,
    After,
    Deadline,
}

const COLUMNS: usize = Column::Deadline as usize + 1;

/// The names of each column, in lower case with `_` between words. A misspelling is compared with the first of a row.
const NAMES: &[(Column, &[&str])] = &[
    (Column::Id, &["id", "job", "job_id", "app", "app_id", "application", "application_id"]),
    (Column::Name, &["name", "job_name", "app_name", "application_name"]),
    (
        Column::Submit,
        &["submit", "submit_time", "submit_at", "submitted", "submitted_at", "submission", "submission_time"],
    ),
    (Column::Submit, &["start", "start_time", "started", "started_at", "arrival", "arrival_time"]),
    (Column::Duration, &["duration", "task_duration", "container_duration", "runtime", "task_runtime", "task_time"]),
    (Column::Tasks, &["tasks", "num_tasks", "n_tasks", "number_of_tasks", "task_count", "count"]),
    (Column::Tasks, &["containers", "num_containers", "n_containers", "number_of_containers", "container_count"]),
    (Column::Memory, &["memory", "task_memory", "container_memory", "memory_per_task", "memory_per_container"]),
    (Column::Memory, &["mem", "task_mem", "container_mem", "mem_per_task", "ram"]),
    (
        Column::Vcores,
        &["vcores", "vcore", "task_vcores", "container_vcores", "vcores_per_task", "vcores_per_container"],
    ),
    (Column::Vcores, &["cores", "task_cores", "cores_per_task", "cpus", "cpu", "vcpus"]),
    (Column::MasterMemory, &["am_memory", "am_mem", "master_memory"]),
    (Column::Queue, &["queue", "queue_name", "pool"]),
    (Column::User, &["user", "user_name", "owner"]),
    (Column::Priority, &["priority"]),
    (Column::Label, &["label", "node_label"]),
    (Column::After, &["after", "depends_on", "depends", "dependencies"]),
    (Column::Deadline, &["deadline"]),
];

const UNITS: [&str; 18] = [
    "ms", "s", "sec", "secs", "seconds", "m", "min", "mins", "minutes", "h", "hr", "hrs", "hours", "days", "mb", "mib",
    "gb", "gib",
];

/// A column of the file, with the unit that its heading gives to bare numbers, as in `memory (GB)`.
pub struct Heading {
    pub position: usize,
    pub unit: &'static str,
    pub text: String,
}

pub struct Header {
    pub separator: u8,
    /// How many records there are up to and including the header.
    pub rows: usize,
    pub line: usize,
    pub width: usize,
    /// By [`Column`].
    headings: [Option<Heading>; COLUMNS],
    /// The first heading that means the same as an earlier one.
    repeated: Option<(Column, String)>,
    pub unknown: Vec<String>,
}

/// Rows end at one byte, even where CR comes before LF, so that the reader's count of lines stays in step with them.
pub fn dialect(head: &[u8], separator: u8) -> csv::ReaderBuilder {
    let mut builder = csv::ReaderBuilder::new();
    let terminator = csv::Terminator::Any(line_end(head));
    builder.has_headers(false).flexible(true).delimiter(separator).terminator(terminator);
    builder
}

impl Header {
    /// The first row, under any usual separator, that names both a submission time and a duration.
    pub fn find(head: &[u8]) -> Option<Self> {
        b",;\t|".iter().find_map(|&separator| {
            let rows =
                dialect(head, separator).from_reader(head).into_byte_records().take(TITLE_ROWS).map_while(Result::ok);
            let mut headers = rows.zip(1..).map(|(row, rows)| Self::of(&row, separator, rows));
            headers.find(|header| header.get(Column::Submit).and(header.get(Column::Duration)).is_some())
        })
    }

    fn of(row: &csv::ByteRecord, separator: u8, rows: usize) -> Self {
        let line = row.position().map_or(rows, |position| position.line() as usize);
        let mut header = Self {
            separator,
            rows,
            line,
            width: row.len(),
            headings: Default::default(),
            repeated: None,
            unknown: Vec::new(),
        };
        for (position, cell) in row.iter().enumerate() {
            let text = String::from_utf8_lossy(cell).trim().to_owned();
            let lower = text.to_lowercase();
            let mut words: Vec<&str> = lower.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
            let unit = UNITS.into_iter().find(|unit| words.len() > 1 && words.last() == Some(unit));
            words.truncate(words.len() - usize::from(unit.is_some()));
            let joined = words.concat();
            let is_meant = |name: &&str| name.bytes().filter(|&byte| byte != b'_').eq(joined.bytes());
            match NAMES.iter().find(|(_, names)| names.iter().any(is_meant)) {
                Some(&(column, _)) if header.get(column).is_some() => _ = header.repeated.get_or_insert((column, text)),
                Some(&(column, _)) => {
                    header.headings[column as usize] = Some(Heading { position, unit: unit.unwrap_or_default(), text })
                }
                None => header.unknown.extend((!text.is_empty()).then_some(text)),
            }
        }
        header
    }

    #[inline]
    pub fn get(&self, column: Column) -> Option<&Heading> {
        self.headings[column as usize].as_ref()
    }

    /// Refuses two columns for one thing, and a heading that looks like a misspelling of a missing column.
    pub fn check(&self) -> Result<(), InputError> {
        if let Some((column, text)) = &self.repeated
            && let Some(first) = self.get(*column)
        {
            let cause = format!("the columns `{}` and `{text}` mean the same", first.text);
            return Err(InputError::new(cause).help("rename the one that yarnsim should ignore"));
        }
        let missing = NAMES.iter().filter(|(column, _)| self.get(*column).is_none()).map(|(_, names)| names[0]);
        let missing: Vec<&str> = missing.filter(|name| name.len() > 4).collect();
        match self.unknown.iter().find_map(|text| Some((text, nearest(text, missing.iter().copied())?))) {
            Some((text, meant)) => Err(InputError::new(format!("unknown column `{text}`"))
                .help(format!("did you mean `{meant}`? If not, give it a name that is less alike"))),
            None => Ok(()),
        }
    }
}
