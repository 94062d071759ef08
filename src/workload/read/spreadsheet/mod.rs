//! A planner's own table, saved as CSV: one row a job.

mod header;

use std::borrow::Cow;
use std::io::{self, Read};

use super::collector::is_unix_time;
use super::input::{Input, unreadable};
use super::{Collector, clock};
use crate::model::units::{parse_duration_ms, parse_memory_mb};
use crate::model::{InputError, Millis, Size};
use crate::workload::limits::{self, MAX_AMOUNT, MAX_ROW_BYTES, MAX_TASKS_PER_JOB};
use crate::workload::{Job, Master, Stage};
use header::{Column, Header};

const DAY_MS: Millis = 86_400_000;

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
    let mut rows = dialect.from_reader(RowLimit { input: input.chain(&b"\n"[..]), left: MAX_ROW_BYTES });
    let (mut cells, mut dated) = (csv::ByteRecord::new(), None);
    for number in 1.. {
        rows.get_mut().left = MAX_ROW_BYTES;
        let start = rows.position().line() as usize;
        if !rows.read_byte_record(&mut cells).map_err(|error| unreadable(&error.into()).at(file.at_line(start)))? {
            break;
        }
        // Counted back from the row's end, because the reader steps over blank lines before it.
        let spanned = 1 + memchr::memchr_iter(b'\n', cells.as_slice()).count();
        let origin = file.at_line((rows.position().line() as usize).saturating_sub(spanned).max(start));
        if number > header.rows && !cells.as_slice().trim_ascii().is_empty() {
            let row = Row { header: &header, cells: &cells };
            let added = row.job(&mut dated, out).and_then(|job| out.add_stated(job, dated == Some(true), &origin));
            added.map_err(|error| error.at(origin))?;
        }
    }
    Ok(())
}

/// Stops a quote that is never closed from swallowing a huge file.
struct RowLimit<R> {
    input: R,
    left: usize,
}

impl<R: Read> Read for RowLimit<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        let too_long = || io::Error::other(format!("a row is longer than the limit of {} MiB", MAX_ROW_BYTES >> 20));
        self.left = self.left.checked_sub(count).ok_or_else(too_long)?;
        Ok(count)
    }
}

struct Row<'a> {
    header: &'a Header,
    cells: &'a csv::ByteRecord,
}

/// A moment, as a cell can state it.
enum When {
    After(Millis),
    TimeOfDay(Millis),
    Date(Millis),
}

impl Row<'_> {
    fn text(&self, column: Column) -> Result<Option<&str>, InputError> {
        self.parsed(column, |text, _| Ok(text))
    }

    /// Reads a cell that is not empty. `parse` also gets the unit that the heading names.
    fn parsed<'s, T>(
        &'s self,
        column: Column,
        parse: impl FnOnce(&'s str, Option<&str>) -> Result<T, String>,
    ) -> Result<Option<T>, InputError> {
        let Some(heading) = self.header.get(column) else { return Ok(None) };
        let text = str::from_utf8(self.cells.get(heading.position).unwrap_or_default());
        let text = text.map_err(|_| InputError::new("this row is not UTF-8 text").help("save it as \"CSV UTF-8\""))?;
        let value = Some(text.trim()).filter(|text| !text.is_empty()).map(|text| parse(text, heading.unit));
        value.transpose().map_err(|cause| InputError::new(format!("in the column `{}`, {cause}", heading.text)))
    }

    fn needed<T>(&self, column: Column, value: Option<T>) -> Result<T, InputError> {
        let heading = self.header.get(column).map_or("", |heading| &heading.text);
        value.ok_or_else(|| InputError::new(format!("this row has no `{heading}`")).help("each row must be one job"))
    }

    /// `dated` says whether the rows so far have stated dates.
    fn job(&self, dated: &mut Option<bool>, out: &mut Collector) -> Result<Job, InputError> {
        if self.cells.iter().skip(self.header.width).any(|cell| !cell.trim_ascii().is_empty()) {
            let error = InputError::new("this row has more cells than the header");
            return Err(error.help("put quotes around a cell that holds the separator"));
        } else if self
            .cells
            .iter()
            .next_back()
            .is_some_and(|cell| cell.ends_with(b"\n") && cell.contains(&self.header.separator))
        {
            return Err(InputError::new("a quote in this row is never closed"));
        }
        let submit = self.needed(Column::Submit, self.parsed(Column::Submit, when)?)?;
        let (When::After(submit_ms) | When::TimeOfDay(submit_ms) | When::Date(submit_ms)) = submit;
        if *dated.get_or_insert(matches!(submit, When::Date(_))) != matches!(submit, When::Date(_)) {
            return Err(InputError::new("some submission times have a date and others do not"));
        }
        let after = self.text(Column::After)?.unwrap_or_default().split([',', ';', '|']).map(str::trim);
        let name = self.text(Column::Name)?;
        // Where there is no other id, jobs wait for each other by name.
        let id = self.text(Column::Id)?.or(name.filter(|_| self.header.get(Column::After).is_some()));
        Ok(Job {
            id: id.map_or_else(|| format!("job_{}", out.job_count()), String::from),
            name: name.map(String::from),
            user: out.user(self.text(Column::User)?),
            queue: out.queue(self.text(Column::Queue)?),
            submit_ms,
            priority: self.parsed(Column::Priority, |text, _| whole(text))?,
            label: self.text(Column::Label)?.map(|label| out.name(label)),
            after: after.filter(|id| !id.is_empty()).map(String::from).collect(),
            deadline_ms: self.deadline_ms(&submit, submit_ms)?,
            master: Master { size: self.size(Column::MasterMemory, 1, out)?, ..Master::default() },
            stages: vec![self.stage(out)?],
            ..Job::default()
        })
    }

    fn stage(&self, out: &mut Collector) -> Result<Stage, InputError> {
        let count = self.parsed(Column::Tasks, |text, _| whole(text))?;
        out.assume_for(usize::from(count.is_none()), "job", "no number of tasks is stated, so there is one");
        let count = limits::within("the number of tasks", count.unwrap_or(1), 1, MAX_TASKS_PER_JOB as i64)?;
        let vcores =
            limits::within("vcores", self.parsed(Column::Vcores, |text, _| whole(text))?.unwrap_or(1), 1, MAX_AMOUNT)?;
        let size = self.size(Column::Memory, vcores, out)?;
        let mut stage = Stage { name: out.name("tasks"), size, ..Stage::default() };
        let duration_ms = self.needed(Column::Duration, self.parsed(Column::Duration, duration_ms)?)?;
        out.push_tasks(&mut stage.tasks, count as usize, duration_ms, &[])?;
        Ok(stage)
    }

    fn size(&self, column: Column, vcores: i64, out: &mut Collector) -> Result<Size, InputError> {
        let stated = self.parsed(column, |text, unit| parse_memory_mb(&with_unit(text, unit)?))?;
        let text = match column {
            Column::Memory => "no size is stated for tasks, so they have 1,024 MB",
            _ => "no size is stated for an ApplicationMaster, so it has 1,024 MB",
        };
        out.assume_for(usize::from(stated.is_none()), "job", text);
        Ok(Size::new(limits::memory_mb("the memory in MB", stated.unwrap_or(1024))?, vcores))
    }

    /// A deadline is a duration from the submission, or a time of day (the next such), or a date.
    fn deadline_ms(&self, submit: &When, submit_ms: Millis) -> Result<Option<Millis>, InputError> {
        let deadline_ms = match (self.parsed(Column::Deadline, when)?, submit) {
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

fn when(text: &str, unit: Option<&str>) -> Result<When, String> {
    if !text.bytes().any(|byte| matches!(byte, b':' | b'-' | b'/' | b'.')) {
        offset_or_date(text, unit)
    } else if let Some(ms) = clock::date_time_ms(text) {
        Ok(When::Date(ms))
    } else if let Some(ms) = clock::time_of_day_ms(text) {
        Ok(When::TimeOfDay(ms))
    } else if text.matches(['/', '.', '-']).count() > 1 {
        Err(format!("`{text}` is not a date with the year first, such as 2024-03-01 09:30"))
    } else {
        offset_or_date(text, unit)
    }
}

fn offset_or_date(text: &str, unit: Option<&str>) -> Result<When, String> {
    duration_ms(text, unit).map(|ms| if is_unix_time(ms) { When::Date(ms) } else { When::After(ms) })
}

fn duration_ms(text: &str, unit: Option<&str>) -> Result<Millis, String> {
    match text.bytes().filter(|byte| *byte == b':').count() {
        0 => parse_duration_ms(&with_unit(text, unit)?).map_err(|cause| match unit {
            None if text.parse::<f64>().is_ok() => {
                format!("{cause}; or name one in the heading, as in `duration (min)`")
            }
            _ => cause,
        }),
        1 => Err(format!("`{text}` could be hours or minutes: write it as 0:05:00 or 5m")),
        _ => clock::time_of_day_ms(text).ok_or_else(|| format!("`{text}` is not a duration such as 1:30:00")),
    }
}

/// Adds the heading's unit to a bare number, and turns a decimal comma into a point.
fn with_unit<'t>(text: &'t str, unit: Option<&str>) -> Result<Cow<'t, str>, String> {
    if unit.is_none() && !text.bytes().any(|byte| byte == b',') {
        return Ok(text.into());
    }
    let (number, own_unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    if let Some((_, fraction)) = number.trim().split_once(',').filter(|(_, fraction)| fraction.len() == 3) {
        return Err(format!("`{text}` could have a decimal comma or a separator before {fraction}: write it without"));
    }
    Ok((number.replace(',', ".") + if own_unit.is_empty() { unit.unwrap_or("") } else { own_unit }).into())
}

/// A whole number, perhaps with separators between its thousands or with zeros after its point.
fn whole<T: std::str::FromStr>(text: &str) -> Result<T, String> {
    if let Ok(plain) = text.parse() {
        return Ok(plain);
    }
    let digits = [".0", ".00", ",0", ",00"].iter().find_map(|zeros| text.strip_suffix(zeros)).unwrap_or(text);
    let mut groups = digits.split([',', ' ', '\u{a0}', '\u{202f}', '\'']);
    let first = groups.next().unwrap_or_default().to_owned();
    let joined = groups.try_fold(first, |digits, group| (group.len() == 3).then(|| digits + group));
    joined.and_then(|digits| digits.parse().ok()).ok_or_else(|| format!("`{text}` is not a whole number"))
}
