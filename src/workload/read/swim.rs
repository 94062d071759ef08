//! SWIM's samples: a line for each MapReduce job, with its time and its bytes but no tasks.

use super::Collector;
use super::input::Input;
use super::sls::{MAP_PRIORITY, REDUCE_PRIORITY};
use crate::model::{InputError, Millis, Size};
use crate::workload::{Framework, Job, MapReduce, Master, Stage, limits};

const MAP_BYTES: u64 = 128 << 20;
const REDUCE_BYTES: u64 = 1 << 30;
const BYTES_PER_SECOND: f64 = (8 << 20) as f64;
const TASK_SETUP_MS: Millis = 2000;

const MODEL: &str = "SWIM gives only bytes: a map takes 128 MB of input and a reduce 1 GB of shuffle, each in a \
    1,024 MB container that needs 2 s and then reads and writes 8 MB a second";

struct Row<'a> {
    id: &'a str,
    submit_seconds: u64,
    input_bytes: u64,
    shuffle_bytes: u64,
    output_bytes: u64,
}

impl<'a> Row<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let separator = ['\t', ';', ','].into_iter().find(|&separator| line.contains(separator)).unwrap_or(' ');
        let fields = line.split(separator).map(|field| field.trim().trim_matches('"'));
        let mut fields = fields.filter(|field| separator != ' ' || !field.is_empty());
        let id = fields.next()?;
        let mut number = || fields.next()?.parse::<u64>().ok();
        let (submit_seconds, _gap) = (number()?, number()?);
        Some(Self { id, submit_seconds, input_bytes: number()?, shuffle_bytes: number()?, output_bytes: number()? })
    }
}

pub fn recognises(head: &str) -> bool {
    head.split(['\r', '\n']).next().and_then(Row::parse).is_some()
}

pub fn read(input: Input, out: &mut Collector) -> Result<(), InputError> {
    out.assume(MODEL);
    input.lines(|line| match Row::parse(line) {
        Some(row) if row.id.eq_ignore_ascii_case("total") => Err(InputError::new("a row of totals is not a job")),
        Some(row) => add(&row, out),
        None => Err(InputError::new("expected a job's name, its second, a gap, and input, shuffle and output bytes")),
    })
}

fn add(row: &Row, out: &mut Collector) -> Result<(), InputError> {
    let map_output = if row.shuffle_bytes > 0 { row.shuffle_bytes } else { row.output_bytes };
    let maps = row.input_bytes.div_ceil(MAP_BYTES);
    let mut stages = vec![stage("map", MAP_PRIORITY, maps, row.input_bytes.saturating_add(map_output), out)?];
    if row.shuffle_bytes > 0 {
        let (reduces, bytes) =
            (row.shuffle_bytes.div_ceil(REDUCE_BYTES), row.shuffle_bytes.saturating_add(row.output_bytes));
        stages.push(Stage { after: vec![0], ..stage("reduce", REDUCE_PRIORITY, reduces, bytes, out)? });
    }
    let job = Job {
        id: row.id.into(),
        user: out.user(None),
        queue: out.queue(None),
        submit_ms: limits::time_ms("the time in ms", row.submit_seconds.saturating_mul(1000).min(1 << 62) as Millis)?,
        master: Master { size: Size::new(1536, 1), ..Master::default() },
        framework: Framework::MapReduce(MapReduce { speculation: false, ..MapReduce::default() }),
        stages,
        ..Job::default()
    };
    out.add(job)
}

fn stage(name: &str, priority: i32, tasks: u64, bytes: u64, out: &mut Collector) -> Result<Stage, InputError> {
    let tasks = tasks.max(1);
    let duration_ms = TASK_SETUP_MS + (bytes as f64 / tasks as f64 / BYTES_PER_SECOND * 1000.0).round() as Millis;
    let mut stage =
        Stage { name: out.name(name), size: Size::new(1024, 1), priority: Some(priority), ..Stage::default() };
    out.push_tasks(&mut stage.tasks, tasks as usize, duration_ms, &[])?;
    Ok(stage)
}
