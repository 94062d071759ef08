//! A planner's own table, saved as CSV: one row a job.

mod cell;
mod header;

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Collector;
use super::input::{Input, unreadable};
use crate::model::{InputError, Millis, Origin, Size, trimmed};
use crate::workload::limits::{self, MAX_AMOUNT, MAX_ROW_BYTES, MAX_TASKS_PER_JOB};
use crate::workload::listing::{Entry, Row, Texts};
use crate::workload::{Job, Master, Stage};
use cell::When;
use header::{Column, Header, Heading};

const DAY_MS: Millis = 86_400_000;
/// The columns in which many rows agree.
const SHAPE: [Column; 5] = [Column::Priority, Column::Label, Column::MasterMemory, Column::Memory, Column::Vcores];

pub fn recognises(head: &[u8]) -> bool {
    Header::find(head).is_some()
}

pub fn read(input: Input, out: &mut Collector) -> Result<(), InputError> {
    let file = input.origin.clone();
    let header = Header::find(input.head()).ok_or_else(|| InputError::new("no header found"))?;
    header.check().map_err(|error| error.at(file.at_line(header.line)))?;
    if !header.unknown.is_empty() {
        out.assume(&format!("these columns are ignored: {}", header.unknown.join(", ")));
    }
    let dialect = header::dialect(input.head(), header.separator);
    let mut rows = dialect.from_reader(RowLimit { input: input.chain(&b"\n"[..]), given: 0, row_start: 0 });
    let (mut cells, mut sheet, mut origin) = (csv::ByteRecord::new(), Sheet::default(), file.clone());
    for number in 1.. {
        rows.get_mut().row_start = rows.position().byte();
        let start = rows.position().line() as usize;
        if !rows.read_byte_record(&mut cells).map_err(|error| unreadable(&error.into()).at(file.at_line(start)))? {
            break;
        }
        // Counted back from the row's end, because the reader steps over blank lines before it.
        origin.line = Some(match rows.position().line() as usize {
            end if end <= start + 1 => start,
            end => end.saturating_sub(1 + memchr::memchr_iter(b'\n', cells.as_slice()).count()).max(start),
        });
        if number > header.rows && !cells.as_slice().trim_ascii_start().is_empty() {
            let row =
                Cells { header: &header, cells: &cells, text: str::from_utf8(cells.as_slice()).unwrap_or_default() };
            sheet.add(&row, &origin, out).map_err(|error| error.at(origin.clone()))?;
        }
    }
    sheet.assume_sizes(out);
    Ok(())
}

/// Stops a quote that is never closed from swallowing a huge file.
struct RowLimit<R> {
    input: R,
    given: u64,
    row_start: u64,
}

impl<R: Read> Read for RowLimit<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // One byte more is for the row's end.
        let left = self.row_start + MAX_ROW_BYTES as u64 + 1 - self.given;
        if left == 0 {
            return Err(io::Error::other(format!("a row is longer than the limit of {} MiB", MAX_ROW_BYTES >> 20)));
        }
        let count = self.input.by_ref().take(left).read(buffer)?;
        self.given += count as u64;
        Ok(count)
    }
}

/// What the rows so far have shown.
#[derive(Default)]
struct Sheet {
    /// Whether submission times have dates.
    dated: Option<bool>,
    /// By the cells of [`SHAPE`] as they are spelt, so that each spelling is parsed once.
    templates: FxHashMap<Vec<u8>, Template>,
    spelling: Vec<u8>,
}

/// A template of the collector's, and the rows that share it.
struct Template {
    position: u32,
    rows: usize,
    lacks_memory: bool,
    lacks_master_memory: bool,
}

impl Sheet {
    fn add(&mut self, cells: &Cells, origin: &Origin, out: &mut Collector) -> Result<(), InputError> {
        cells.check()?;
        let submit = cells.needed(Column::Submit, cell::when)?;
        let dated = matches!(submit, When::Date(_));
        if *self.dated.get_or_insert(dated) != dated {
            return Err(InputError::new("some submission times have a date and others do not"));
        }
        let (When::After(submit_ms) | When::TimeOfDay(submit_ms) | When::Date(submit_ms)) = submit;
        let name = cells.text(Column::Name)?;
        // Where there is no other id, jobs wait for each other by name.
        let id = cells.text(Column::Id)?.or(name.filter(|_| cells.header.get(Column::After).is_some()));
        let (count, duration_ms) = cells.tasks(out)?;
        let id = id.map_or_else(|| out.unstated_id().into(), Cow::from);
        let row = Row {
            texts: Texts::new(&id, name.unwrap_or_default(), cells.text(Column::After)?.unwrap_or_default()),
            user: out.user(cells.text(Column::User)?),
            queue: out.queue(cells.text(Column::Queue)?),
            deadline_ms: cells.deadline_ms(&submit, submit_ms)?,
            counts: [count as u32, 0],
            durations_ms: [duration_ms, 0],
            template: self.template(cells, out)?,
        };
        out.add_stated(Entry::Row(submit_ms, row.into()), dated, origin)
    }

    fn template(&mut self, cells: &Cells, out: &mut Collector) -> Result<u32, InputError> {
        self.spelling.clear();
        for column in SHAPE {
            if let Some(range) = cells.range(column) {
                self.spelling.extend_from_slice(&cells.cells.as_slice()[range]);
            }
            // No UTF-8 text has this byte.
            self.spelling.push(0xff);
        }
        let template = match self.templates.get_mut(&self.spelling) {
            Some(known) => known,
            None => self.templates.entry(self.spelling.clone()).or_insert(cells.template(out)?),
        };
        template.rows += 1;
        Ok(template.position)
    }

    fn assume_sizes(&self, out: &mut Collector) {
        let rows_that = |lack: fn(&Template) -> bool| {
            self.templates.values().filter(|template| lack(template)).map(|template| template.rows).sum()
        };
        let (masters, tasks) = (rows_that(|known| known.lacks_master_memory), rows_that(|known| known.lacks_memory));
        out.assume_for(masters, "job", "no size is stated for an ApplicationMaster, so it has 1,024 MB");
        out.assume_for(tasks, "job", "no size is stated for tasks, so they have 1,024 MB");
    }
}

/// One row of the file.
struct Cells<'a> {
    header: &'a Header,
    cells: &'a csv::ByteRecord,
    /// All of them end to end, or nothing if that is not UTF-8. One check of the row costs less than one of each cell.
    text: &'a str,
}

impl<'a> Cells<'a> {
    fn check(&self) -> Result<(), InputError> {
        let mut extra = (self.header.width..self.cells.len()).map(|position| &self.cells[position]);
        if extra.any(|cell| !cell.trim_ascii().is_empty()) {
            let error = InputError::new("this row has more cells than the header");
            return Err(error.help("put quotes around a cell that holds the separator"));
        }
        match self.cells.iter().next_back() {
            Some(last) if last.ends_with(b"\n") && last.contains(&self.header.separator) => {
                Err(InputError::new("a quote in this row is never closed"))
            }
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn range(&self, column: Column) -> Option<Range<usize>> {
        self.cells.range(self.header.get(column)?.position)
    }

    /// A cell that is not empty.
    #[inline(always)]
    fn text(&self, column: Column) -> Result<Option<&'a str>, InputError> {
        let Some(range) = self.range(column) else {
            return Ok(None);
        };
        let text = match self.text.get(range.clone()) {
            Some(text) => text,
            None => checked_alone(&self.cells.as_slice()[range])?,
        };
        Ok(Some(trimmed(text)).filter(|text| !text.is_empty()))
    }

    /// `parse` also gets the unit that the heading names.
    #[inline(always)]
    fn parsed<T>(
        &self,
        column: Column,
        parse: impl FnOnce(&str, &str) -> Result<T, String>,
    ) -> Result<Option<T>, InputError> {
        let (Some(heading), Some(text)) = (self.header.get(column), self.text(column)?) else { return Ok(None) };
        parse(text, heading.unit).map(Some).map_err(|cause| in_column(heading, &cause))
    }

    #[inline(always)]
    fn needed<T>(&self, column: Column, parse: impl FnOnce(&str, &str) -> Result<T, String>) -> Result<T, InputError> {
        self.parsed(column, parse)?.ok_or_else(|| {
            let heading = self.header.get(column).map_or("", |heading| &heading.text);
            InputError::new(format!("this row has no `{heading}`")).help("each row must be one job")
        })
    }

    fn tasks(&self, out: &mut Collector) -> Result<(usize, Millis), InputError> {
        let count = self.parsed(Column::Tasks, cell::whole)?;
        out.assume_for(usize::from(count.is_none()), "job", "no number of tasks is stated, so there is one");
        let count = limits::within("the number of tasks", count.unwrap_or(1), 1, MAX_TASKS_PER_JOB as i64)? as usize;
        let duration_ms = self.needed(Column::Duration, cell::duration_ms)?;
        out.check_tasks(0, count, duration_ms, 0)?;
        Ok((count, duration_ms))
    }

    /// Adds the job as far as the columns of [`SHAPE`] describe it.
    #[cold]
    fn template(&self, out: &mut Collector) -> Result<Template, InputError> {
        let memory_mb =
            |column| limits::memory_mb("the memory in MB", self.parsed(column, cell::memory_mb)?.unwrap_or(1024));
        let vcores = limits::within("vcores", self.parsed(Column::Vcores, cell::whole)?.unwrap_or(1), 1, MAX_AMOUNT)?;
        let size = Size::new(memory_mb(Column::Memory)?, vcores);
        let job = Job {
            priority: self.parsed(Column::Priority, cell::whole)?,
            label: self.text(Column::Label)?.map(|label| out.name(label)),
            master: Master { size: Size::new(memory_mb(Column::MasterMemory)?, 1), ..Master::default() },
            stages: vec![Stage { name: out.name("tasks"), size, ..Stage::default() }],
            ..Job::default()
        };
        Ok(Template {
            position: out.add_template(job),
            rows: 0,
            lacks_memory: self.text(Column::Memory)?.is_none(),
            lacks_master_memory: self.text(Column::MasterMemory)?.is_none(),
        })
    }

    /// A deadline is a duration from the submission, or a time of day (the next such), or a date.
    fn deadline_ms(&self, submit: &When, submit_ms: Millis) -> Result<Option<Millis>, InputError> {
        let deadline_ms = match (self.parsed(Column::Deadline, cell::when)?, submit) {
            (None, _) => return Ok(None),
            (Some(When::After(ms)), _) => ms,
            (Some(When::TimeOfDay(ms)), _) => (ms - submit_ms).rem_euclid(DAY_MS),
            (Some(When::Date(ms)), When::Date(_)) => ms - submit_ms,
            (Some(When::Date(_)), _) => {
                return Err(InputError::new("the deadline has a date, but the submission has none"));
            }
        };
        limits::time_ms("the time from submission to deadline, in ms,", deadline_ms).map(Some)
    }
}

/// A column that is ignored may hold anything.
#[cold]
fn checked_alone(cell: &[u8]) -> Result<&str, InputError> {
    str::from_utf8(cell).map_err(|_| InputError::new("this row is not UTF-8 text").help("save it as \"CSV UTF-8\""))
}

#[cold]
fn in_column(heading: &Heading, cause: &str) -> InputError {
    InputError::new(format!("in the column `{}`, {cause}", heading.text))
}
