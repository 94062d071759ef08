//! What Spark asks of YARN, from its properties.

use std::collections::BTreeMap;

use crate::model::units::{parse_duration_in, parse_memory_mb};
use crate::model::{InputError, Millis, Size};
use crate::workload::Executors;
use crate::workload::limits::{self, MAX_EXECUTORS, MAX_SLOTS};
use crate::workload::read::fields::Selective;

const LEAST_OVERHEAD_MB: i64 = 384;

/// Properties without their leading `spark.`. An error quotes only those that are used: others hold passwords.
#[derive(Default)]
pub struct Settings(BTreeMap<String, String>);

impl Selective for Settings {
    fn offer(&mut self, key: &str, value: &str) {
        let families = ["executor.", "driver.", "yarn.", "dynamicAllocation.", "memory.", "task.", "submit.", "master"];
        let key = key.strip_prefix("spark.").filter(|key| families.iter().any(|family| key.starts_with(family)));
        // Class paths and Java options are long, and of no use here.
        self.0.extend(key.filter(|_| value.len() < 256).map(|key| (key.into(), value.trim().into())));
    }
}

impl Settings {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn is_on(&self, key: &str) -> bool {
        self.text(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    fn parsed<T>(&self, key: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>, InputError> {
        let unreadable = |value| InputError::new(format!("spark.{key} is `{value}`, which Spark would refuse"));
        self.text(key).map(|value| parse(value).ok_or_else(|| unreadable(value))).transpose()
    }

    fn count(&self, key: &str) -> Result<Option<u32>, InputError> {
        self.parsed(key, |value| value.parse::<u32>().ok().map(|count| count.min(MAX_EXECUTORS)))
    }

    /// A number with `b` is bytes, and a bare one is in `bare_unit`.
    fn memory_mb(&self, key: &str, bare_unit: &str) -> Result<Option<i64>, InputError> {
        self.parsed(key, |value| {
            let value = if value.parse::<u64>().is_ok() { format!("{value}{bare_unit}") } else { value.into() };
            let bytes = value.strip_suffix(['b', 'B']).and_then(|bytes| bytes.parse::<u64>().ok());
            bytes.map(|bytes| (bytes >> 20) as i64).or_else(|| parse_memory_mb(&value).ok())
        })
    }

    fn duration_ms(&self, key: &str) -> Result<Option<Millis>, InputError> {
        self.parsed(key, |value| parse_duration_in(value, "s").ok())
    }

    /// The heap of `role`, such as `executor`, with its overhead.
    fn container_mb(&self, role: &str, default_mb: i64) -> Result<i64, InputError> {
        let heap_mb = self.memory_mb(&format!("{role}.memory"), "m")?.unwrap_or(default_mb);
        let stated = self.memory_mb(&format!("{role}.memoryOverhead"), "m")?;
        let stated = stated.or(self.memory_mb(&format!("yarn.{role}.memoryOverhead"), "m")?);
        let fraction = |value: &str| value.parse::<f64>().ok().filter(|factor| (0.0..100.0).contains(factor));
        let factor = self.parsed(&format!("{role}.memoryOverheadFactor"), fraction)?;
        let factor = factor.or(self.parsed(&format!("yarn.{role}.memoryOverheadFactor"), fraction)?).unwrap_or(0.1);
        Ok(heap_mb + stated.unwrap_or(((heap_mb as f64 * factor) as i64).max(LEAST_OVERHEAD_MB)))
    }

    /// In cluster mode the ApplicationMaster is the driver. Old logs tell that mode only by having an attempt's id.
    pub fn master_size(&self, has_attempt_id: bool) -> Result<Size, InputError> {
        let mode = self.text("submit.deployMode").or(self.text("master").and_then(|url| url.strip_prefix("yarn-")));
        let is_driver = mode.map_or(has_attempt_id, |mode| mode == "cluster");
        let (role, default_mb) = if is_driver { ("driver", 1024) } else { ("yarn.am", 512) };
        let memory_mb = limits::memory_mb("the ApplicationMaster's memory", self.container_mb(role, default_mb)?)?;
        Ok(Size::new(memory_mb, self.count(&format!("{role}.cores"))?.unwrap_or(1).into()))
    }

    pub fn asks_for_gpus(&self) -> bool {
        self.text("executor.resource.gpu.amount").is_some_and(|amount| amount != "0")
    }

    /// The pool of executors. `seen` and `seen_cores` stand in for a count or cores that no property states.
    pub fn executors(&self, seen: u32, seen_cores: Option<i64>) -> Result<Executors, InputError> {
        let seen_cores = seen_cores.and_then(|cores| u32::try_from(cores).ok());
        let cores = self.count("executor.cores")?.or(seen_cores).unwrap_or(1).clamp(1, MAX_SLOTS);
        let off_heap_mb = self.memory_mb("memory.offHeap.size", "b")?.filter(|_| self.is_on("memory.offHeap.enabled"));
        let extra_mb = off_heap_mb.unwrap_or(0) + self.memory_mb("executor.pyspark.memory", "m")?.unwrap_or(0);
        let memory_mb = limits::memory_mb("an executor's memory", self.container_mb("executor", 1024)? + extra_mb)?;
        let instances = self.count("executor.instances")?;
        let (min, initial, max) = if self.is_on("dynamicAllocation.enabled") {
            let min = self.count("dynamicAllocation.minExecutors")?.unwrap_or(0);
            let max = self.count("dynamicAllocation.maxExecutors")?.unwrap_or(MAX_EXECUTORS).max(min).max(1);
            let initial = self.count("dynamicAllocation.initialExecutors")?.max(instances).unwrap_or(0);
            (min, initial.clamp(min, max), max)
        } else {
            let count = instances.unwrap_or(seen).clamp(1, MAX_EXECUTORS);
            (count, count, count)
        };
        Ok(Executors {
            size: Size::new(memory_mb, cores.into()),
            slots: (cores / self.count("task.cpus")?.unwrap_or(1).max(1)).max(1),
            initial,
            min,
            max,
            idle_ms: self.duration_ms("dynamicAllocation.executorIdleTimeout")?.unwrap_or(60_000),
            backlog_ms: self.duration_ms("dynamicAllocation.schedulerBacklogTimeout")?.unwrap_or(1000).max(1),
        })
    }
}
