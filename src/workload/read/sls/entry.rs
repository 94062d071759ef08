//! One object of an SLS trace, as it is stated. Resource types are among its keys, so no derived parser fits.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::model::{InputError, Millis};
use crate::workload::HostRef;
use crate::workload::limits::{self, MAX_JSON_OBJECTS};
use crate::workload::read::{Collector, Json};

/// A job, a count of nodes, or both.
#[derive(Default)]
pub struct Entry {
    pub nodes: Option<i64>,
    racks: Option<i64>,
    pub kind: Option<String>,
    pub id: Option<String>,
    pub queue: Option<String>,
    pub user: Option<String>,
    pub label: Option<String>,
    pub start_ms: Option<Millis>,
    pub end_ms: Option<Millis>,
    pub copies: Option<i64>,
    pub master: StatedSize,
    pub tasks: Option<Vec<Task>>,
    /// In order of appearance.
    pub shapes: Vec<Shape>,
}

#[derive(Default)]
pub struct Task {
    pub count: Option<i64>,
    pub host: Option<HostRef>,
    pub duration_ms: Option<Millis>,
    /// A position in its entry's shapes.
    pub shape: usize,
    pub opportunistic: bool,
}

/// What the tasks of one stage have in common.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub reduce: bool,
    pub delay_ms: Millis,
    pub size: StatedSize,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct StatedSize {
    pub memory_mb: Option<i64>,
    pub vcores: Option<i64>,
    pub custom: Vec<(String, i64)>,
}

impl StatedSize {
    /// Reads the amount of one resource.
    #[inline]
    pub fn read(&mut self, resource: &str, json: &mut Json) -> Result<(), InputError> {
        let Some(amount) = json.int()? else { return Ok(()) };
        match resource {
            "memory-mb" | "memory" | "memory.mb" => self.memory_mb = Some(amount),
            "vcores" => self.vcores = Some(amount),
            _ => {
                self.custom.push((resource.into(), amount));
                limits::custom_types(self.custom.len())?;
            }
        }
        Ok(())
    }
}

impl Entry {
    /// Reads it, and gives `out` the nodes and hosts that it names.
    pub fn read(json: &mut Json, out: &mut Collector) -> Result<Self, InputError> {
        let mut entry = Self::default();
        json.object(|json, key| entry.read_member(key, json, out))?;
        entry.describe_nodes(out)?;
        Ok(entry)
    }

    fn describe_nodes(&self, out: &mut Collector) -> Result<(), InputError> {
        self.nodes.map_or(Ok(()), |nodes| out.hosts.describe_numbered(nodes, self.racks.unwrap_or(1)))
    }

    fn read_member(&mut self, key: &str, json: &mut Json, out: &mut Collector) -> Result<(), InputError> {
        match key {
            "num.nodes" => self.nodes = json.int()?,
            "num.racks" => self.racks = json.int()?,
            "am.type" | "yarn.sls.am.type" => self.kind = json.text()?.map(Cow::into_owned),
            "job.id" => self.id = json.text()?.map(Cow::into_owned),
            "job.queue.name" => self.queue = json.text()?.map(Cow::into_owned),
            "job.user" => self.user = json.text()?.map(Cow::into_owned),
            "job.label.expression" => self.label = json.text()?.map(Cow::into_owned),
            "job.start.ms" => self.start_ms = json.int()?,
            "job.end.ms" => self.end_ms = json.int()?,
            "job.count" => self.copies = json.int()?,
            "job.tasks" if json.peek()? == Some(b'n') => json.skip()?,
            "job.tasks" => {
                // The numbered nodes come before those that only tasks name.
                self.describe_nodes(out)?;
                self.read_tasks(json, out)?;
            }
            _ if let Some(resource) = key.strip_prefix("am.") => self.master.read(resource, json)?,
            _ => {
                out.assume_of(key, "keys that SLS does not know are ignored");
                json.skip()?;
            }
        }
        Ok(())
    }

    fn read_tasks(&mut self, json: &mut Json, out: &mut Collector) -> Result<(), InputError> {
        let (tasks, shapes) = (self.tasks.insert(Vec::new()), &mut self.shapes);
        let mut positions: FxHashMap<Shape, usize> = FxHashMap::default();
        shapes.clear();
        json.array(|json| {
            let (mut task, mut shape) = (Task::default(), Shape::default());
            task.read(&mut shape, json, out)?;
            task.shape = match tasks.last() {
                Some(last) if shapes[last.shape] == shape => last.shape,
                _ => *positions.entry(shape).or_insert_with_key(|shape| {
                    shapes.push(shape.clone());
                    shapes.len() - 1
                }),
            };
            tasks.push(task);
            limits::at_most(tasks.len(), MAX_JSON_OBJECTS, "objects in one job")
        })
    }
}

impl Task {
    #[inline]
    fn read(&mut self, shape: &mut Shape, json: &mut Json, out: &mut Collector) -> Result<(), InputError> {
        let is = |word: Option<Cow<str>>, wanted: &str| word.is_some_and(|word| word.eq_ignore_ascii_case(wanted));
        let (mut start_ms, mut end_ms) = (None, None);
        json.object(|json, key| {
            match key.strip_prefix("container.") {
                Some("host") => {
                    let host = json.text()?.filter(|host| !host.is_empty());
                    self.host = host.map(|host| out.hosts.named(&host)).transpose()?;
                }
                Some("duration.ms") => self.duration_ms = json.int()?,
                Some("start.ms") => start_ms = json.int()?,
                Some("end.ms") => end_ms = json.int()?,
                Some("type") => shape.reduce = is(json.text()?, "reduce"),
                Some("execution.type") => self.opportunistic = is(json.text()?, "opportunistic"),
                Some("request.delay") => shape.delay_ms = json.int()?.unwrap_or(0),
                Some("priority" | "allocation.id") => json.skip()?,
                Some(resource) => shape.size.read(resource, json)?,
                None if key == "count" => self.count = json.int()?,
                None if key == "duration.ms" => self.duration_ms = self.duration_ms.or(json.int()?),
                None => json.skip()?,
            }
            Ok(())
        })?;
        self.duration_ms = self.duration_ms.or(start_ms.zip(end_ms).map(|(start, end)| end.saturating_sub(start)));
        Ok(())
    }
}
