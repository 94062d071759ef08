//! The files of a new project: the examples, or scenarios around the user's own configuration and trace.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Write as _;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use toml::Value;

use super::check::{Checked, Machines, Severity};
use crate::conf::{Conf, Site};
use crate::model::units::format_memory;
use crate::model::{InputError, Origin};
use crate::scenario::{DEFAULT_SEED, MAX_NODES, assumed};
use crate::workload::{Census, Workload};

/// Each file of the examples, under the path that it has in the source tree.
macro_rules! embedded {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!(concat!("../../", $path)))),*] };
}

const EXAMPLES: [(&str, &str); 10] = embedded![
    "scenarios/day-capacity.toml",
    "scenarios/day-fair.toml",
    "scenarios/day-fifo.toml",
    "scenarios/planning/sizing.toml",
    "scenarios/planning/sweep.toml",
    "scenarios/planning/tuning.toml",
    "scenarios/conf/capacity-scheduler.xml",
    "scenarios/conf/fair-scheduler.xml",
    "scenarios/conf/yarn-site.xml",
    "workloads/busy-day.toml",
];

const MADE_UP_WORKLOAD: &str = "workloads/made-up.toml";
/// The cluster when nothing says how large it is.
const DEFAULT_NODES: u32 = 20;
const DEFAULT_NODE_MB: i64 = 64 << 10;
const DEFAULT_NODE_VCORES: i64 = 32;
/// How full a trace's work keeps the cluster that is guessed for it.
const GUESSED_UTILISATION: f64 = 0.5;

const SLO_HINT: &str = "
# With an objective, `yarnsim size` finds the fewest nodes that meet it.
# [[slo]]
# metric = \"wait_p95\"
# max = \"2m\"
";

/// What the user brings. With none of it, the project is a copy of the examples.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ingredients<'a> {
    pub conf: &'a [PathBuf],
    pub traces: &'a [PathBuf],
    pub machines: Option<Machines>,
}

/// A project that is not yet written.
#[derive(Clone, Debug, Default)]
pub struct Starter {
    /// Each relative path, with its text.
    pub files: Vec<(String, String)>,
    /// What was guessed, a sentence each.
    pub notes: Vec<String>,
}

impl Starter {
    /// The user's files are named, not copied: traces are large, and configurations hold passwords.
    pub fn new(given: Ingredients<'_>, folder: &Path) -> Result<Self, InputError> {
        if given.conf.is_empty() && given.traces.is_empty() && given.machines.is_none() {
            return Ok(Self {
                files: EXAMPLES.map(|(path, text)| (path.into(), text.into())).into(),
                notes: Vec::new(),
            });
        }
        let mut starter = Self::default();
        let mut conf = if given.conf.is_empty() { Conf::shipped() } else { Conf::load(given.conf)? };
        let trace = (!given.traces.is_empty()).then(|| Workload::read(given.traces)).transpose()?;
        let mut room = String::new();
        if let Some(trace) = &trace {
            if given.conf.is_empty() {
                starter.notes.extend(assumed::declare_queues(&mut conf, trace, true, |_| false)?);
            } else {
                room = room_table(&assumed::room_needed(&conf, trace)?);
            }
            starter.notes.extend(assumed::make_room(&mut conf, trace)?);
        }
        let nodes = starter.nodes(&conf, trace.as_ref(), given.machines)?;
        let checked = Checked::of_conf(&conf, nodes);
        refuse_errors(&checked)?;

        let (workload, adjustments) = match &trace {
            Some(trace) => (named(given.traces, folder)?, starter.moves(&conf, &checked, trace) + &room),
            None => (starter.add_workload(&checked), open_access(&conf)?),
        };
        let conf = if given.conf.is_empty() { starter.add_conf(&conf)? } else { named(given.conf, folder)? };
        let (head, tables) = (format!("workload = {workload}\nconf = {conf}\n"), nodes_table(nodes) + &adjustments);
        let today = format!("# The cluster as it is. Copy this file to try a change.\n{head}{tables}{SLO_HINT}");
        let growth = format!("# The same cluster with half as many jobs again.\n{head}load = 1.5\n{tables}");
        starter.files.extend([("scenarios/baseline.toml".into(), today), ("scenarios/growth.toml".into(), growth)]);
        Ok(starter)
    }

    /// Writes every file or, if one of them is already there, none.
    pub fn write(&self, folder: &Path) -> Result<(), InputError> {
        let files = || self.files.iter().map(|(path, text)| (folder.join(path), text));
        if let Some((taken, _)) = files().find(|(file, _)| file.symlink_metadata().is_ok()) {
            let error = InputError::new("this file is already there, so nothing was written").at(Origin::file(&taken));
            return Err(error.help("name an empty folder"));
        }
        files().try_for_each(|(file, text)| {
            (fs::create_dir_all(file.parent().unwrap_or(folder)))
                .and_then(|()| File::create_new(&file)?.write_all(text.as_bytes()))
                .map_err(|error| InputError::io(&file, &error))
        })
    }

    /// `None` if the trace describes its own cluster.
    fn nodes(
        &mut self,
        conf: &Conf,
        trace: Option<&Workload>,
        given: Option<Machines>,
    ) -> Result<Option<Machines>, InputError> {
        if given.is_none() && trace.is_some_and(|trace| !trace.cluster().is_empty()) {
            return Ok(None);
        }
        let (configured, largest) = (Site::read(conf)?.node_size, trace.map(Workload::largest_container));
        let largest = largest.unwrap_or_default();
        let is_configured = |name| conf.table().origin(&format!("yarn.nodemanager.resource.{name}")).is_some();
        let memory_mb = given.and_then(|it| it.memory_mb).unwrap_or(match is_configured("memory-mb") {
            true => configured.memory_mb(),
            false => DEFAULT_NODE_MB.max(2 * largest.memory_mb),
        });
        let vcores = given.and_then(|it| it.vcores).unwrap_or(match is_configured("cpu-vcores") {
            true => configured.vcores(),
            false => DEFAULT_NODE_VCORES.max(2 * largest.vcores),
        });
        let count = match (given, trace) {
            (Some(given), _) => given.count,
            (None, Some(trace)) => nodes_for(trace, memory_mb)?,
            (None, None) => DEFAULT_NODES,
        };
        if given.is_none() {
            self.notes.push(format!(
                "The cluster is a guess: {count} nodes of {}. Edit [[nodes]].",
                format_memory(memory_mb)
            ));
        }
        Ok(Some(Machines { count, memory_mb: Some(memory_mb), vcores: Some(vcores) }))
    }

    /// A table that sends the jobs of the queues that the configuration lacks to its largest queue.
    fn moves(&mut self, conf: &Conf, checked: &Checked, trace: &Workload) -> String {
        let leaves = &checked.cluster.queues;
        let largest = leaves.iter().max_by_key(|leaf| leaf.sure_containers);
        let has_fixed_queues = checked.scheduler == Some("capacity") && !assumed::places_jobs(conf);
        let is_unknown = |name: &Arc<str>| {
            let path = crate::conf::fair::full_path(name);
            conf.check_listed(&path).is_err() && !leaves.iter().any(|leaf| leaf.path.ends_with(&format!(".{name}")))
        };
        let unknown: Vec<_> = trace.queues().into_iter().filter(is_unknown).collect();
        let Some(largest) = largest.filter(|_| has_fixed_queues && !unknown.is_empty()) else { return String::new() };
        let path = &largest.path;
        self.notes
            .push(format!("The configuration lacks queues of the trace, so [move_jobs] sends their jobs to {path}."));
        let mut table = String::from("\n# The configuration has no such queues.\n[move_jobs]\n");
        for name in unknown {
            let _ = writeln!(table, "{} = {}", quoted_key(&name), Value::from(path.as_str()));
        }
        table
    }

    /// Adds a description of jobs for the configuration's queues, and returns the way to it from a scenario.
    fn add_workload(&mut self, checked: &Checked) -> Value {
        let leaves: Vec<_> = checked.cluster.queues.iter().filter(|leaf| leaf.sure_containers > 0).collect();
        let queues = match leaves.is_empty() {
            true => "\"default\"".into(),
            false => {
                let names = Value::from(Vec::from_iter(leaves.iter().map(|leaf| leaf.path.as_str())));
                let weights = Value::from(Vec::from_iter(leaves.iter().map(|leaf| leaf.sure_containers)));
                format!("{{ names = {names}, weights = {weights} }}")
            }
        };
        // Each job holds a gigabyte for about an hour in all, which keeps the queues half full.
        let jobs = leaves.iter().map(|leaf| leaf.sure_containers).sum::<i64>().clamp(20, 5000);
        let text = format!(
            "# Made-up jobs, sent to each queue in proportion to its guarantee. Replace them with a trace.\n\
             jobs = {jobs}\nduration = \"2h\"\nqueues = {queues}\nusers = \"user{{1..8}}\"\n\n\
             [[kind]]\nname = \"job\"\nmaster = {{ memory = \"1g\" }}\n\n\
             [[kind.stage]]\ntasks = {{ median = 15, sigma = 1.0, max = 500 }}\n\
             duration = {{ median = \"2m\", sigma = 0.5, max = \"20m\" }}\nmemory = \"1g\"\n"
        );
        self.notes.push(format!("No trace was given, so the jobs in {MADE_UP_WORKLOAD} are made up."));
        self.files.push((MADE_UP_WORKLOAD.into(), text));
        format!("../{MADE_UP_WORKLOAD}").into()
    }

    /// Adds the settings as files to edit, and returns the way to them from a scenario.
    fn add_conf(&mut self, conf: &Conf) -> Result<Value, InputError> {
        self.files.extend(conf.to_xml()?.into_iter().map(|(name, text)| (format!("scenarios/conf/{name}"), text)));
        Ok("conf".into())
    }
}

/// A table that lets made-up users submit, if the root's access list would keep them out.
fn open_access(conf: &Conf) -> Result<String, InputError> {
    let stated = conf.stated()?;
    let keys = ["fair.root.aclSubmitApps", "yarn.scheduler.capacity.root.acl_submit_applications"];
    let closed = keys.into_iter().find(|key| stated.get(*key).is_some_and(|list| list.value != "*"));
    Ok(closed.map_or_else(String::new, |key| {
        format!("\n# No access list names the made-up users.\n[set]\n\"{key}\" = \"*\"\n")
    }))
}

fn room_table(settings: &[(&str, i64)]) -> String {
    if settings.is_empty() {
        return String::new();
    }
    let lines: String = settings.iter().map(|(key, value)| format!("\"{key}\" = {value}\n")).collect();
    format!(
        "\n# The configuration leaves these unset, and the trace's containers need more than the defaults.\n[set]\n{lines}"
    )
}

fn refuse_errors(checked: &Checked) -> Result<(), InputError> {
    match checked.findings.iter().find(|finding| finding.severity == Severity::Error) {
        Some(error) => Err(InputError::new(format!("{}{}", error.place(), error.message))
            .help(format!("in a copy of the file, {}; `yarnsim check` shows all that is refused", error.fix))),
        None => Ok(()),
    }
}

fn nodes_for(trace: &Workload, node_mb: i64) -> Result<u32, InputError> {
    let census = Census::of(trace.stream(DEFAULT_SEED, &Arc::default())?)?;
    let span_s = ((census.last_submit_ms - census.first_submit_ms) as f64 / 1000.0).max(3600.0);
    let nodes = census.total.task_mb_seconds / span_s / GUESSED_UTILISATION / node_mb.max(1) as f64;
    Ok((nodes.ceil() as u32).clamp(4, MAX_NODES))
}

fn nodes_table(machines: Option<Machines>) -> String {
    let Some(Machines { count, memory_mb: Some(memory_mb), vcores: Some(vcores) }) = machines else {
        return String::new();
    };
    let memory = if memory_mb % 1024 == 0 { format!("{}g", memory_mb >> 10) } else { format!("{memory_mb}m") };
    format!("\n[[nodes]]\ncount = {count}\nmemory = \"{memory}\"\nvcores = {vcores}\n")
}

/// The way to the user's files from `scenarios/`: relative if they are inside the project, so that it can move.
fn named(paths: &[PathBuf], folder: &Path) -> Result<Value, InputError> {
    let absolute = |path: &Path| path::absolute(path).map_err(|error| InputError::io(path, &error));
    let folder = absolute(folder)?;
    let way = |path: &PathBuf| {
        let path = absolute(path)?;
        let way = path.strip_prefix(&folder).map_or_else(|_| path.clone(), |inside| Path::new("..").join(inside));
        Ok(Value::from(way.to_string_lossy().into_owned()))
    };
    let mut ways = paths.iter().map(way).collect::<Result<Vec<_>, InputError>>()?;
    Ok(if ways.len() == 1 { ways.remove(0) } else { ways.into() })
}

/// JSON's strings are TOML's too, and always on one line, as a key must be.
fn quoted_key(name: &str) -> String {
    serde_json::Value::from(name).to_string()
}
