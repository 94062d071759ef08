//! From the files that `slsrun.sh` is given to a scenario.

use std::path::{Path, PathBuf};

use crate::conf::{Conf, SchedulerKind, Site, Table, java};
use crate::model::{InputError, Origin, Size};
use crate::scenario::{Recipe, Scenario, Timing};
use crate::workload::{self, Node, ReadOptions, Workload};

const RUNNER_FILE: &str = "sls-runner.xml";
const NODE_HEARTBEAT: &str = "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms";
const MONITOR: &str = "yarn.resourcemanager.scheduler.monitor";
const PREEMPTION_POLICY: &str =
    "org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.ProportionalCapacityPreemptionPolicy";

/// The files of one run.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// SLS, Rumen or SYNTH files, recognised by their content.
    pub traces: Vec<PathBuf>,
    /// A topology file. Default: the nodes that the traces describe.
    pub nodes: Option<PathBuf>,
    /// The folder of `sls-runner.xml` and Hadoop's own files. Default: what Hadoop ships.
    pub conf: Option<PathBuf>,
    /// Decides the phases of the nodes' heartbeats. Default: the one of several that gives the most typical run.
    pub seed: Option<u64>,
}

/// A checked run.
#[derive(Clone, Debug)]
pub struct Setup {
    pub scenario: Scenario,
    pub(super) seed: Option<u64>,
    pub(super) writes_track: bool,
}

impl Setup {
    pub fn read(inputs: &Inputs) -> Result<Self, InputError> {
        let mut conf = inputs.conf.as_deref().map_or_else(|| Ok(Conf::shipped()), load_conf)?;
        let site = Site::read(&conf)?;
        let runner = Runner { table: conf.table(), site: &site };
        let options = ReadOptions {
            sls_master: runner.size("am.container", "memory", Size::new(1024, 1))?,
            sls_task: runner.size("container", "memory.mb", Size::new(1024, 1))?,
            rumen_as_sls: true,
        };
        let node_size = runner.size("nm", "memory.mb", Size::new(10240, 10))?;
        let node_heartbeat_ms = runner.number("nm.heartbeat.interval.ms", 1000, 1)?;
        let timing = Timing {
            master_startup_ms: 0,
            master_heartbeat_ms: runner.number("am.heartbeat.interval.ms", 1000, 1)?,
            task_launch_ms: 0,
            heartbeat_on_exit: false,
            masters_as_sls: true,
            ..Timing::default()
        };
        // Hadoop takes any other word, the sample's `ON` included, for the default.
        let switch = conf.table().trimmed("yarn.sls.metrics.switch")?;
        let writes_track = !switch.is_some_and(|word| word.eq_ignore_ascii_case("false"));

        conf.set(NODE_HEARTBEAT, &node_heartbeat_ms.to_string(), None)?;
        if site.scheduler == SchedulerKind::Capacity {
            conf.set(&format!("{MONITOR}.enable"), "true", None)?;
            conf.set(&format!("{MONITOR}.policies"), PREEMPTION_POLICY, None)?;
        }
        let workload = Workload::read_with(&inputs.traces, &options)?;
        let (nodes, origin) = read_nodes(inputs, &workload, &node_size)?;
        let scenario = Scenario { timing, ..Recipe::of(workload, conf, nodes, origin).build()? };
        Ok(Self { scenario, seed: inputs.seed, writes_track })
    }
}

fn load_conf(folder: &Path) -> Result<Conf, InputError> {
    let runner = Some(folder.join(RUNNER_FILE)).filter(|file| file.is_file());
    Conf::load(&[folder.to_owned()].into_iter().chain(runner).collect::<Vec<_>>())
}

/// The nodes with their sizes filled in, and the file that names them.
fn read_nodes(inputs: &Inputs, workload: &Workload, default: &Size) -> Result<(Vec<Node>, Origin), InputError> {
    let origin = Origin::file(inputs.nodes.as_ref().or(inputs.traces.first()).map_or(Path::new(""), PathBuf::as_path));
    let mut nodes = match &inputs.nodes {
        Some(file) => workload::read_cluster(file)?.nodes,
        None => workload.cluster().to_vec(),
    };
    if nodes.is_empty() {
        let error = InputError::new("the trace names no hosts, so there is no cluster").at(origin);
        return Err(error.help("give a topology file with --nodes, or put `num.nodes` in the trace"));
    }
    for node in &mut nodes {
        let Size { memory_mb, vcores, custom } = node.size_or(default);
        (node.memory_mb, node.vcores, node.custom) = (Some(memory_mb), Some(vcores), custom);
    }
    Ok((nodes, origin))
}

/// The settings under `yarn.sls.`.
struct Runner<'a> {
    table: &'a Table,
    site: &'a Site,
}

impl Runner<'_> {
    fn number(&self, name: &str, default: i64, least: i64) -> Result<i64, InputError> {
        let expected = format!("a whole number from {least} to {}", i32::MAX);
        let parse = |text: &str| java::integer(text).filter(|number| (least..=i32::MAX.into()).contains(number));
        Ok(self.table.parsed(&format!("yarn.sls.{name}"), &expected, parse)?.unwrap_or(default))
    }

    fn size(&self, prefix: &str, memory: &str, default: Size) -> Result<Size, InputError> {
        let mut size = Size::new(
            self.number(&format!("{prefix}.{memory}"), default.memory_mb, 1)?,
            self.number(&format!("{prefix}.vcores"), default.vcores, 1)?,
        );
        for name in self.site.resource_types.names().iter().skip(2) {
            let amount = self.number(&format!("{prefix}.{name}"), 0, 0)?;
            size.custom.extend((amount > 0).then(|| (name.as_str().into(), amount)));
        }
        Ok(size)
    }
}
