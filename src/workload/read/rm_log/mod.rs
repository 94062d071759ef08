//! The ResourceManager's log: application summaries, audit lines and the schedulers' own lines.
//!
//! Lines may come in any order and from any number of files, because logs are rotated and split by logger.

mod app;
mod line;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use rustc_hash::FxHashMap;

use super::input::{Input, cut_short};
use super::{Collector, Format};
use crate::model::{InputError, Millis, Origin, Size};
use crate::workload::Node;
use crate::workload::limits::{self, MAX_HOSTS, MAX_JOBS, MAX_LOGGED_CONTAINERS};
use app::{App, Container, Stamp};
use line::{AppKey, Audit, ContainerKey};

type Handler = fn(&mut Log, &str, &str) -> Result<(), InputError>;

/// How each line of use is found, and what takes it. The handler gets the line, and its rest from that text on.
const LINES: [(&str, Handler); 5] = [
    ("USER=", Log::audit),
    ("appId=application_", Log::summary),
    ("ed container container_", Log::scheduled),
    ("NodeManager from node ", Log::registered),
    ("RackResolver: Resolved ", Log::resolved),
];

static FINDERS: LazyLock<[Finder; 5]> = LazyLock::new(|| LINES.map(|(text, _)| Finder::new(text)));
static NO_BREAK_SPACE: LazyLock<Finder> = LazyLock::new(|| Finder::new("\u{a0}"));

pub fn recognises(head: &str) -> bool {
    let marks =
        ["appId=application_", "OPERATION=AM ", "OPERATION=Submit App", "RMAuditLogger", "Starting ResourceManager"];
    let stamped = |line: &str| line.contains("resourcemanager.") && line::stamp_ms(line).is_ok();
    marks.iter().any(|mark| head.contains(mark)) || head.lines().any(stamped)
}

/// All that the log has said so far.
#[derive(Default)]
pub struct Log {
    apps: FxHashMap<AppKey, App>,
    /// By the application's number, attempt and serial. A map for each application would be mostly empty room.
    containers: BTreeMap<(u32, u32, u64), Container>,
    /// Each size once: containers hold a position in it.
    sizes: Vec<Size>,
    size_positions: FxHashMap<String, u32>,
    nodes: BTreeMap<String, Size>,
    racks: BTreeMap<String, String>,
    /// How far the lines' stamps are ahead of UTC.
    zone_ms: Option<Millis>,
    last_stamp_ms: Millis,
    file: Option<Origin>,
}

impl Log {
    pub fn read(&mut self, input: Input, out: &mut Collector) -> Result<(), InputError> {
        self.file = Some(input.origin.clone());
        input.lines(|line| {
            // A log that was pasted from a web page has no-break spaces.
            let spaced = NO_BREAK_SPACE.find(line.as_bytes()).map(|_| line.replace('\u{a0}', " "));
            let line = spaced.as_deref().unwrap_or(line);
            let mut kinds = FINDERS.iter().zip(&LINES);
            let found = kinds.find_map(|(finder, (_, take))| Some((finder.find(line.as_bytes())?, take)));
            let taken = found.map_or(Ok(()), |(start, take)| take(self, line, &line[start..]));
            if line.ends_with('\n') {
                return taken;
            }
            out.assume_for(1, "file", "a log that ends within a line may have been cut; it is read as far as it goes");
            taken.map_err(|_| cut_short())
        })
    }

    fn stamp_ms(&mut self, line: &str) -> Result<Millis, InputError> {
        let stamp_ms = line::stamp_ms(line)?;
        self.last_stamp_ms = self.last_stamp_ms.max(stamp_ms);
        Ok(stamp_ms)
    }

    fn app(&mut self, key: AppKey) -> Result<&mut App, InputError> {
        limits::at_most(self.apps.len(), MAX_JOBS, "jobs in a trace")?;
        let number = self.apps.len() as u32;
        Ok(self.apps.entry(key).or_insert_with(|| App::new(number, self.file.clone())))
    }

    /// The record of a container, which learns its size from `resource` unless that is empty.
    fn container(&mut self, id: &str, resource: &str) -> Result<&mut Container, InputError> {
        let (app, (attempt, serial)) = line::container_key(id)?;
        let resource = resource.find('>').map_or(resource, |end| &resource[..=end]);
        if !resource.is_empty() && !self.size_positions.contains_key(resource) {
            self.size_positions.insert(resource.into(), self.sizes.len() as u32);
            let size = line::size(resource)?;
            limits::memory_mb("a container's memory", size.memory_mb)?;
            limits::amount("a container's vcores", size.vcores)?;
            self.sizes.push(size);
        }
        let size = self.size_positions.get(resource).copied();
        let (number, count) = (self.app(app)?.number, self.containers.len());
        let entry = self.containers.entry((number, attempt, serial));
        let is_new = matches!(entry, Entry::Vacant(_));
        limits::at_most(count + usize::from(is_new), MAX_LOGGED_CONTAINERS, "containers in a log")?;
        let container = entry.or_default();
        container.size = container.size.or(size);
        Ok(container)
    }

    fn audit(&mut self, line: &str, rest: &str) -> Result<(), InputError> {
        if !rest.contains("OPERATION=") {
            // An ApplicationMaster's environment or diagnostics can name a USER too.
            return line.find("appId=application_").map_or(Ok(()), |start| self.summary(line, &line[start..]));
        }
        let audit = Audit::parse(rest)?;
        let key = match audit.operation {
            _ if !audit.succeeded && line.ends_with('\n') => return Ok(()),
            "AM Allocated Container"
            | "AM Released Container"
            | "Submit Application Request"
            | "Register App Master" => line::app_key(audit.app)?,
            _ => return Ok(()),
        };
        let stamp_ms = self.stamp_ms(line)?;
        let stamp = Some(Stamp::new(stamp_ms));
        match audit.operation {
            "AM Allocated Container" => self.container(audit.container, audit.resource)?.granted = stamp,
            "AM Released Container" => self.container(audit.container, audit.resource)?.released = stamp,
            "Submit Application Request" => self.app(key)?.submitted_ms = Some(stamp_ms),
            _ => self.app(key)?.registered_ms.push(stamp_ms),
        }
        self.app(key)?.learn_names(audit.user, audit.queue);
        Ok(())
    }

    fn summary(&mut self, line: &str, rest: &str) -> Result<(), InputError> {
        if !line.contains("ApplicationSummary") && !rest.contains(",name=") {
            return Ok(());
        }
        if !line.ends_with('\n') && !rest.contains(",applicationType=") {
            return Err(cut_short());
        }
        let totals = line::summary(rest)?;
        if let Ok(stamp_ms) = self.stamp_ms(line) {
            // A summary follows the finish by seconds, except when a restart repeats old ones: the least lag tells.
            let lag_ms = stamp_ms - totals.submit_ms - totals.elapsed_ms;
            let zone_ms = (lag_ms + QUARTER_HOUR_MS / 2).div_euclid(QUARTER_HOUR_MS) * QUARTER_HOUR_MS;
            self.zone_ms = Some(self.zone_ms.map_or(zone_ms, |known_ms| known_ms.min(zone_ms)));
        }
        let key = line::app_key(&totals.id)?;
        self.app(key)?.summary = Some(Box::new(totals));
        Ok(())
    }

    /// `Assigned container C of capacity <..> on host H, which has N containers, <..> used and <..> available`, or the
    /// same for `Released`. The audit line's time wins where there is one.
    fn scheduled(&mut self, line: &str, rest: &str) -> Result<(), InputError> {
        let verb = &line[..line.len() - rest.len()];
        let Some((id, rest)) = rest["ed container ".len()..].split_once(" of capacity ") else { return Ok(()) };
        let stamp = Some(Stamp::new(self.stamp_ms(line)?));
        let container = self.container(id, rest)?;
        if verb.ends_with("Assign") {
            container.granted = container.granted.or(stamp);
        } else if verb.ends_with("Releas") {
            container.released = container.released.or(stamp);
        }
        let Some((host, state)) = rest.split_once(" on host ").and_then(|(_, on)| on.split_once(':')) else {
            return Ok(());
        };
        if !self.nodes.contains_key(host)
            && let Some((used, free)) = state.split_once(" used and ")
        {
            let (used, free) = (line::size(used)?, line::size(free)?);
            self.add_node(host, Size::new(used.memory_mb + free.memory_mb, used.vcores + free.vcores))?;
        }
        Ok(())
    }

    fn registered(&mut self, _line: &str, rest: &str) -> Result<(), InputError> {
        let Some((node, capability)) = rest.split_once("registered with capability") else { return Ok(()) };
        let host = node["NodeManager from node ".len()..].split('(').next().unwrap_or_default();
        self.add_node(host, line::size(capability)?)
    }

    fn add_node(&mut self, host: &str, size: Size) -> Result<(), InputError> {
        self.nodes.insert(host.into(), size);
        limits::at_most(self.nodes.len(), MAX_HOSTS, "hosts")
    }

    fn resolved(&mut self, _line: &str, rest: &str) -> Result<(), InputError> {
        if let Some((host, rack)) = rest["RackResolver: Resolved ".len()..].trim().split_once(" to ") {
            self.racks.insert(host.into(), rack.into());
        }
        limits::at_most(self.racks.len(), MAX_HOSTS, "hosts")
    }

    pub fn finish(mut self, out: &mut Collector) -> Result<(), InputError> {
        for (name, size) in std::mem::take(&mut self.nodes) {
            let rack = self.racks.remove(&name).unwrap_or_default();
            let (memory_mb, vcores) = (Some(size.memory_mb), Some(size.vcores));
            let node = Node { name, rack, memory_mb, vcores, custom: size.custom, ..Node::default() };
            out.hosts.describe(node).map_err(|error| error.at(self.file.clone()))?;
        }
        let mut apps: Vec<_> = self.apps.into_iter().collect();
        apps.sort_by_key(|(key, _)| *key);
        let starts = apps.chunk_by(|(one, _), (next, _)| one.0 == next.0).count();
        if starts > 0 {
            out.figures.of(Format::ResourceManagerLog).count("ResourceManager starts", starts);
        }
        let (sizes, zone_ms, last_stamp_ms) = (&self.sizes, self.zone_ms, self.last_stamp_ms);
        apps.into_iter().try_for_each(|(key, app)| {
            let own = self.containers.extract_if((app.number, 0, 0)..(app.number + 1, 0, 0), |_, _| true);
            let containers: &Vec<(ContainerKey, _)> = &own.map(|(key, held)| ((key.1, key.2), held)).collect();
            let file = app.file.clone();
            app.add_to(key, &app::Context { containers, sizes, zone_ms, last_stamp_ms }, out)
                .map_err(|error| error.at(file))
        })
    }
}

const QUARTER_HOUR_MS: Millis = 15 * 60_000;
