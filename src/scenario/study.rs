//! Reads a scenario file and the files that it names.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytes;
use toml::Spanned;

use super::entries::{Entries, Entry};
use super::file::{Delays, NodeGroup, Objective, Paths, ScenarioFile, Tune, Window};
use super::nodes::NodePlan;
use super::{
    Axis, Change, DEFAULT_SEED, Factor, Measure, Metric, Override, Period, Recipe, Sizing, Slo, Statistic, Timing,
    is_within,
};
use crate::conf::Conf;
use crate::model::units::DurationMs;
use crate::model::{InputError, Origin, TomlFile, nearest};
use crate::workload::{self, Node, Reshape, Workload};

/// The longest scenario file.
const MAX_FILE_BYTES: u64 = 4 << 20;
/// Keys that end up in a table if they are written below a heading.
const TOP_LEVEL_KEYS: [&str; 7] = ["workload", "conf", "cluster", "scheduler", "seed", "seeds", "load"];
const MOVE_TO_TOP: &str = "move the line above the first [heading]";
/// The most seeds that a run may be repeated with.
pub const MAX_SEEDS: u32 = 1000;

/// A scenario file: one run's recipe, and the questions that the file asks around it.
#[derive(Clone, Debug)]
pub struct Study {
    /// The run that the file describes, before any sweep.
    pub recipe: Recipe,
    /// The keys of `[sweep]`.
    pub sweep: Vec<Axis>,
    /// How many seeds each run is repeated with, if the file says.
    pub seeds: Option<u32>,
    pub(crate) sizing: Sizing,
    pub(crate) tuning: Option<Tuning>,
    /// The scenario file.
    pub file: PathBuf,
    /// The other files, folders and globs that it names, apart from `conf`.
    pub(crate) data_paths: Vec<PathBuf>,
    /// Equal for the studies of one [`Loader`] that replay the same workload.
    pub(crate) workload_number: usize,
}

/// What `yarnsim tune` may change, and to what end.
#[derive(Clone, Debug)]
pub struct Tuning {
    pub objective: Measure,
    pub settings: Vec<Axis>,
    pub confirm_period: Option<Period>,
}

/// Reads scenario files. It reads each workload once, however many scenarios name it.
#[derive(Debug, Default)]
pub struct Loader {
    workloads: Vec<(Vec<PathBuf>, Workload)>,
}

impl Loader {
    /// Reads a scenario file. [`Recipe::build`] makes the checks that depend on the settings in force.
    pub fn read(&mut self, path: &Path) -> Result<Study, InputError> {
        let text = read_text(path)?;
        let source = Source { file: TomlFile::new(path, &text), path };
        let wire: ScenarioFile = source.file.parse().map_err(with_layout_help)?;
        let sweep = Axis::read_all(wire.sweep.flatten(&source.file)?)?;
        let seeds = wire.seeds.as_ref().map(|seeds| source.seeds(seeds, &sweep)).transpose()?;
        let workload_number = source.read_named(&wire.workload, |paths| self.workload_number(paths))?;
        let recipe = source.recipe(&wire, self.workloads[workload_number].1.clone())?;
        let tuning = wire.tune.as_ref().map(|tune| source.tuning(tune, &recipe.workload)).transpose()?;
        let mut data_paths = source.resolve(wire.workload.get_ref());
        data_paths.extend(wire.cluster.iter().map(|cluster| source.folder().join(cluster.get_ref())));
        Ok(Study { recipe, sweep, seeds, sizing: wire.size, tuning, file: path.into(), data_paths, workload_number })
    }

    fn workload_number(&mut self, paths: &[PathBuf]) -> Result<usize, InputError> {
        let identity: Vec<PathBuf> = paths.iter().map(|path| path.canonicalize().unwrap_or(path.clone())).collect();
        if let Some(number) = self.workloads.iter().position(|(known, _)| *known == identity) {
            return Ok(number);
        }
        self.workloads.push((identity, Workload::read(paths)?));
        Ok(self.workloads.len() - 1)
    }
}

/// Adds advice for the two slips that TOML invites.
fn with_layout_help(error: InputError) -> InputError {
    if TOP_LEVEL_KEYS.iter().any(|key| error.cause.starts_with(&format!("unknown key `{key}`"))) {
        error.help(MOVE_TO_TOP)
    } else if error.cause.ends_with("expected a sequence") {
        error.help("write a list in square brackets, or each table under a heading in double ones, such as [[nodes]]")
    } else {
        error
    }
}

fn read_text(path: &Path) -> Result<String, InputError> {
    let refusal = |cause: &str, help: &str| Err(InputError::new(cause).at(Origin::file(path)).help(help));
    if path.is_dir() {
        return refusal("this is a folder", "name the scenario files in it, as in scenarios/*.toml");
    }
    let mut text = String::new();
    File::open(path)
        .and_then(|file| DecodeReaderBytes::new(file).take(MAX_FILE_BYTES + 1).read_to_string(&mut text))
        .map_err(|error| InputError::io(path, &error))?;
    if text.len() as u64 > MAX_FILE_BYTES || text.trim_start().starts_with(['{', '<']) {
        return refusal(
            "this is not a scenario, which is a TOML file of at most 4 MB",
            "to replay a trace, write a scenario file with the line: workload = \"PATH\"",
        );
    }
    Ok(text)
}

/// The file being read.
pub(super) struct Source<'a> {
    pub file: TomlFile<'a>,
    pub path: &'a Path,
}

impl Source<'_> {
    pub(super) fn error<T>(&self, at: &Spanned<T>, cause: impl Into<String>) -> InputError {
        InputError::new(cause).at(self.file.origin(at.span()))
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    fn resolve(&self, paths: &Paths) -> Vec<PathBuf> {
        paths.as_slice().iter().map(|path| self.folder().join(path)).collect()
    }

    /// Reads the files that a key names. An error about a whole file also says which line named it.
    pub(super) fn read_named<T>(
        &self,
        paths: &Spanned<Paths>,
        read: impl FnOnce(&[PathBuf]) -> Result<T, InputError>,
    ) -> Result<T, InputError> {
        let listed = paths.get_ref().as_slice();
        if listed.is_empty() || listed.iter().any(|path| path.as_os_str().is_empty()) {
            return Err(self.error(paths, "expected a path"));
        }
        read(&self.resolve(paths.get_ref())).map_err(|error| match &error.origin {
            Some(Origin { line: Some(_), .. }) => error,
            Some(file) => InputError { help: error.help, ..self.error(paths, format!("{file}: {}", error.cause)) },
            None => error.at(self.file.origin(paths.span())),
        })
    }

    fn recipe(&self, wire: &ScenarioFile, workload: Workload) -> Result<Recipe, InputError> {
        let parse_scheduler = |name: &Spanned<String>| name.get_ref().parse().map_err(|e: String| self.error(name, e));
        let scheduler = wire.scheduler.as_ref().map(parse_scheduler).transpose()?;
        let settings = wire.set.flatten(&self.file)?.into_iter().map(setting).collect::<Result<_, _>>()?;
        let timing = wire.timing.as_ref().map(|delays| self.timing(delays)).transpose()?.unwrap_or_default();
        let period = wire.window.as_ref().map(|it| period(it.get_ref(), &workload).map_err(|e| self.error(it, e)));
        let conf =
            wire.conf.as_ref().map_or_else(|| Ok(Conf::shipped()), |paths| self.read_named(paths, Conf::load))?;
        let factor = |entry: &Entry| entry.text().parse().map(Factor::get);
        let (nodes, cluster_assumptions) = self.nodes(wire, &workload)?;
        let shared = nodes.shared_labels();
        Ok(Recipe {
            name: self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            seed: wire.seed.unwrap_or(DEFAULT_SEED),
            load: wire.load.unwrap_or(Factor::ONE),
            slos: wire.slo.iter().map(|slo| self.slo(slo)).collect(),
            origin: Origin::file(self.path),
            period: period.transpose()?.unwrap_or_default(),
            queue_moves: self.by_queue(&wire.move_jobs, &workload, destination)?,
            container_factors: self.by_queue(&wire.scale_containers, &workload, factor)?,
            labels: shared.chain(wire.labels.iter().map(|(name, label)| (name.clone(), label.exclusive))).collect(),
            assumptions: [workload.assumptions(), &cluster_assumptions].concat(),
            is_bare: wire.conf.is_none() && wire.cluster.is_none() && wire.nodes.is_empty(),
            faults: self.faults(wire)?,
            nodes,
            workload,
            conf,
            scheduler,
            settings,
            timing,
        })
    }

    /// Reads a table whose keys are queues of the workload.
    fn by_queue<T>(
        &self,
        table: &Entries,
        workload: &Workload,
        parse: impl Fn(&Entry) -> Result<T, String>,
    ) -> Result<Vec<(String, T)>, InputError> {
        let mut values = Vec::new();
        for entry in table.flatten(&self.file)? {
            let value = || parse(&entry).map_err(|cause| entry.error(cause));
            let queues = workload.queues();
            let before = values.len();
            for queue in queues.iter().filter(|queue| is_within(queue, &entry.key)) {
                values.push((queue.to_string(), value()?));
            }
            if values.len() == before {
                let help = match nearest(&entry.key, queues.iter().map(|queue| &**queue)) {
                    Some(queue) => format!("did you mean `{queue}`?"),
                    None => "`yarnsim inspect` lists the workload's queues".into(),
                };
                return Err(entry.error("no job of the workload names this queue").help(help));
            }
        }
        Ok(values)
    }

    /// The nodes, and what had to be assumed in reading a cluster file.
    fn nodes(&self, wire: &ScenarioFile, workload: &Workload) -> Result<(NodePlan, Vec<String>), InputError> {
        let mut assumptions = Vec::new();
        let from_start = wire.nodes.iter().filter(|group| group.get_ref().joins_at.is_none());
        let groups = from_start.map(|group| self.group(group)).collect::<Result<Vec<_>, _>>()?;
        let (listed, span): (Arc<[Node]>, _) = match &wire.cluster {
            Some(path) => {
                let paths = Spanned::new(path.span(), Paths::One(path.get_ref().clone()));
                let cluster = self.read_named(&paths, |paths| workload::read_cluster(&paths[0]))?;
                assumptions = cluster.assumptions;
                (cluster.nodes.into(), path.span())
            }
            None if groups.is_empty() => (workload.cluster().into(), wire.workload.span()),
            None => (Arc::default(), wire.workload.span()),
        };
        let listed_origin = self.file.origin(span);
        if listed.is_empty() && groups.is_empty() {
            return Err(InputError::new("this names no hosts, so the scenario has no cluster")
                .at(listed_origin)
                .help("add a [[nodes]] table with count, memory and vcores"));
        }
        Ok((NodePlan { listed, listed_origin, groups, total: None, shape: None }, assumptions))
    }

    pub(super) fn group(&self, group: &Spanned<NodeGroup>) -> Result<(NodeGroup, Origin), InputError> {
        if group.get_ref().count == 0 || group.get_ref().racks == Some(0) {
            return Err(self.error(group, "`count` and `racks` of [[nodes]] must be at least 1"));
        }
        Ok((group.get_ref().clone(), self.file.origin(group.span())))
    }

    fn timing(&self, table: &Spanned<Delays>) -> Result<Timing, InputError> {
        let (delays, default) = (table.get_ref(), Timing::default());
        if delays.am_heartbeat == Some(DurationMs(0)) {
            return Err(self.error(table, "`am_heartbeat` must be at least 1ms"));
        }
        let or = |given: Option<DurationMs>, default_ms| given.map_or(default_ms, |duration| duration.0);
        Ok(Timing {
            master_startup_ms: or(delays.am_startup, default.master_startup_ms),
            master_exit_ms: or(delays.am_exit, default.master_exit_ms),
            master_heartbeat_ms: or(delays.am_heartbeat, default.master_heartbeat_ms),
            task_launch_ms: or(delays.task_launch, default.task_launch_ms),
            rack_local_slowdown: delays.rack_local_slowdown.map_or(default.rack_local_slowdown, Factor::get),
            remote_slowdown: delays.remote_slowdown.map_or(default.remote_slowdown, Factor::get),
            heartbeat_on_exit: delays.heartbeat_on_exit.unwrap_or(default.heartbeat_on_exit),
            ..default
        })
    }

    fn slo(&self, table: &Spanned<Objective>) -> (Slo, Origin) {
        let Objective { queue, user, metric, max } = table.get_ref();
        let measure = Measure { metric: *metric, queue: queue.clone(), user: user.clone() };
        (Slo { measure, max_ms: max.0 }, self.file.origin(table.span()))
    }

    fn seeds(&self, seeds: &Spanned<u32>, sweep: &[Axis]) -> Result<u32, InputError> {
        if sweep.iter().any(|axis| matches!(axis.values[0], Change::Seed(_))) {
            Err(self.error(seeds, "`seeds` and the `seed` of [sweep] both choose the seeds").help("keep one of them"))
        } else if (1..=MAX_SEEDS).contains(seeds.get_ref()) {
            Ok(*seeds.get_ref())
        } else {
            Err(self.error(seeds, format!("`seeds` must be from 1 to {MAX_SEEDS}")))
        }
    }

    fn tuning(&self, table: &Spanned<Tune>, workload: &Workload) -> Result<Tuning, InputError> {
        let tune = table.get_ref();
        let settings = Axis::read_all(tune.settings.flatten(&self.file)?)?;
        if let Some(axis) = settings.iter().find(|axis| !matches!(axis.values[0], Change::Set(_))) {
            return Err(InputError::new(format!("`{}` is not a Hadoop setting", axis.key))
                .at(axis.origin.clone())
                .help("vary it under [sweep], or with `yarnsim size`"));
        } else if settings.is_empty() {
            return Err(self.error(table, "[tune.settings] names no setting to search"));
        }
        let metric = tune.minimise.unwrap_or(Metric::Wait(Statistic::P95));
        Ok(Tuning {
            objective: Measure { metric, queue: tune.queue.clone(), user: tune.user.clone() },
            settings,
            confirm_period: tune
                .confirm_window
                .as_ref()
                .map(|window| period(window, workload))
                .transpose()
                .map_err(|e| self.error(table, e))?,
        })
    }
}

fn destination(entry: &Entry) -> Result<Arc<str>, String> {
    match entry.values.as_slice() {
        [queue] if !queue.trim().is_empty() => Ok(queue.trim().into()),
        _ => Err("expected the name of one queue".into()),
    }
}

pub(super) fn setting(entry: Entry) -> Result<Override, InputError> {
    if TOP_LEVEL_KEYS.contains(&entry.key.as_str()) {
        return Err(entry.error("this is not a Hadoop setting").help(MOVE_TO_TOP));
    }
    Ok(Override { value: entry.text(), key: entry.key, origin: Some(entry.origin) })
}

fn period(window: &Window, workload: &Workload) -> Result<Period, String> {
    let period = Period { from_ms: window.from.0, to_ms: window.to.map(|to| to.0), warmup_ms: window.warmup.0 };
    if period.to_ms.is_some_and(|to_ms| to_ms <= period.from_ms + period.warmup_ms) {
        return Err("the window leaves nothing to measure: `to` must be later than `from` plus `warmup`".into());
    }
    let measured = Reshape { from_ms: period.from_ms + period.warmup_ms, to_ms: period.to_ms, ..Reshape::default() };
    if workload.reshaped(&measured).stream(DEFAULT_SEED, &Arc::default()).is_ok_and(|mut it| it.jobs.next().is_none()) {
        return Err(
            "no job is submitted in the window, after its warm-up; `yarnsim inspect` shows when jobs are".into()
        );
    }
    Ok(period)
}
