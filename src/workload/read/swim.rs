//! SWIM's samples: a line for each MapReduce job, with its time and its bytes but no tasks.

use std::borrow::Cow;

use super::fields::leading_digits;
use super::input::Input;
use super::sls::{MAP_PRIORITY, REDUCE_PRIORITY};
use super::{Collector, Format};
use crate::model::{InputError, Millis, Size, trimmed};
use crate::workload::listing::{Entry, Row, Texts};
use crate::workload::{Framework, Job, MapReduce, Master, Stage, limits};

/// Some samples have more, such as an input path.
const COLUMNS: usize = 6;
const MAP_BYTES: u64 = 128 << 20;
const REDUCE_BYTES: u64 = 1 << 30;
const WRITTEN_BYTES: u64 = 1 << 30;
const BYTES_PER_SECOND: u64 = 8 << 20;
const TASK_SETUP_MS: Millis = 2000;

const MODEL: &str = "SWIM gives only bytes: a map takes up to 128 MB of input, a reduce up to 1 GB of shuffle, and \
    either writes up to 1 GB, in a 1,024 MB container that needs 2 s and then reads and writes 8 MB a second";

struct Sample<'a> {
    id: &'a str,
    submit_seconds: u64,
    input_bytes: u64,
    shuffle_bytes: u64,
    output_bytes: u64,
    columns: usize,
}

impl<'a> Sample<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let separator = b"\t;,".iter().copied().find(|&mark| line.bytes().any(|byte| byte == mark)).unwrap_or(b' ');
        let mut fields = Fields { rest: line, separator };
        let (id, submit_seconds, _gap) = (fields.text(), fields.number()?, fields.number()?);
        let (input_bytes, shuffle_bytes, output_bytes) = (fields.number()?, fields.number()?, fields.number()?);
        let columns = COLUMNS + fields.left();
        Some(Self { id, submit_seconds, input_bytes, shuffle_bytes, output_bytes, columns })
    }

    /// The count and the duration of its maps, and of its reduces.
    fn tasks(&self) -> [(usize, Millis); 2] {
        match self.shuffle_bytes {
            0 => [tasks(self.input_bytes, MAP_BYTES, self.output_bytes), (0, 0)],
            shuffle => [tasks(self.input_bytes, MAP_BYTES, shuffle), tasks(shuffle, REDUCE_BYTES, self.output_bytes)],
        }
    }
}

fn tasks(read: u64, read_by_each: u64, written: u64) -> (usize, Millis) {
    let count = read.div_ceil(read_by_each).max(written.div_ceil(WRITTEN_BYTES)).max(1);
    let work_ms = (read as f64 + written as f64) / count as f64 / BYTES_PER_SECOND as f64 * 1000.0;
    (count as usize, TASK_SETUP_MS + work_ms.round() as Millis)
}

/// What is left of a line.
struct Fields<'a> {
    rest: &'a str,
    separator: u8,
}

impl<'a> Fields<'a> {
    fn text(&mut self) -> &'a str {
        let rest = if self.separator == b' ' { self.rest.trim_start() } else { self.rest };
        let end = rest.bytes().position(|byte| byte == self.separator).unwrap_or(rest.len());
        self.rest = rest.get(end + 1..).unwrap_or_default();
        trimmed(&rest[..end]).trim_matches('"')
    }

    fn left(&self) -> usize {
        match self.separator {
            _ if self.rest.is_empty() => 0,
            b' ' => self.rest.split_whitespace().count(),
            mark => self.rest.split(char::from(mark)).count(),
        }
    }

    fn number(&mut self) -> Option<u64> {
        match leading_digits(self.rest.as_bytes()) {
            Some((number, digits, next)) if next == self.separator || next == b'\n' => {
                self.rest = &self.rest[digits + 1..];
                Some(number as u64)
            }
            _ => self.text().parse().ok(),
        }
    }
}

pub fn recognises(head: &str) -> bool {
    head.split(['\r', '\n']).next().and_then(Sample::parse).is_some()
}

pub fn read(input: Input, out: &mut Collector) -> Result<(), InputError> {
    out.assume(MODEL);
    let maps = stage("map", MAP_PRIORITY);
    let reduces = Stage { after: vec![0], ..stage("reduce", REDUCE_PRIORITY) };
    let templates = [vec![maps.clone()], vec![maps, reduces]].map(|stages| out.add_template(template(stages)));
    let (mut bytes, mut without_input, mut without_shuffle, mut columns) = ([0u64; 3], 0, 0, 0);
    input.lines(|line| {
        let expected = || {
            InputError::new(
                "expected a job's name and five whole numbers: its second, a gap, and input, shuffle and output bytes",
            )
        };
        let sample = Sample::parse(line).ok_or_else(expected)?;
        if sample.id.eq_ignore_ascii_case("total") {
            return Err(InputError::new("a row of totals is not a job"));
        }
        for (sum, more) in bytes.iter_mut().zip([sample.input_bytes, sample.shuffle_bytes, sample.output_bytes]) {
            *sum = sum.saturating_add(more);
        }
        columns = sample.columns.max(columns);
        without_input += usize::from(sample.input_bytes == 0);
        without_shuffle += usize::from(sample.shuffle_bytes == 0);
        add(&sample, templates[usize::from(sample.shuffle_bytes > 0)], out)
    })?;
    if columns > COLUMNS {
        out.assume(&format!("of {columns} columns, those after the first {COLUMNS} are ignored"));
    }
    let figures = out.figures.of(Format::Swim);
    figures.count("input bytes", bytes[0]).count("shuffle bytes", bytes[1]).count("output bytes", bytes[2]);
    figures.count("jobs without input", without_input).count("jobs without shuffle", without_shuffle);
    Ok(())
}

fn add(sample: &Sample, template: u32, out: &mut Collector) -> Result<(), InputError> {
    let tasks = sample.tasks();
    tasks.iter().try_for_each(|&(count, duration_ms)| out.check_tasks(0, count, duration_ms, 0))?;
    let submit_ms = sample.submit_seconds.saturating_mul(1000).min(1 << 62) as Millis;
    let submit_ms = limits::time_ms("the time in ms", submit_ms)?;
    let id: Cow<_> = if sample.id.is_empty() { out.unstated_id().into() } else { sample.id.into() };
    let (user, queue) = (out.user(None), out.queue(None));
    let (counts, durations_ms) = (tasks.map(|(count, _)| count as u32), tasks.map(|(_, ms)| ms));
    let row = Row { template, texts: Texts::new(&id, "", ""), user, queue, deadline_ms: None, counts, durations_ms };
    out.add(Entry::Row(submit_ms, row.into()))
}

fn template(stages: Vec<Stage>) -> Job {
    Job {
        master: Master { size: Size::new(1536, 1), ..Master::default() },
        framework: Framework::MapReduce(MapReduce { speculation: false, ..MapReduce::default() }),
        stages,
        ..Job::default()
    }
}

fn stage(name: &str, priority: i32) -> Stage {
    Stage { name: name.into(), size: Size::new(1024, 1), priority: Some(priority), ..Stage::default() }
}
