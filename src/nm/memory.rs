//! When a container uses too much memory.

use crate::model::Exit;

/// The checks that a node makes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MemoryChecks {
    pub physical: bool,
    /// Virtual memory allowed for each byte granted; `None` if it is not checked.
    pub virtual_ratio: Option<f64>,
}

/// One process of a container, in one sample.
#[derive(Clone, Copy, Debug)]
pub struct ProcessMemory {
    pub physical_bytes: u64,
    pub virtual_bytes: u64,
    /// Whether the sample before also held it.
    pub was_seen: bool,
}

impl MemoryChecks {
    /// The exit status and its explanation, if the container must be killed.
    ///
    /// A process that has just forked counts its parent's memory again, so new ones may take the sum up to twice
    /// the limit.
    pub fn judge(&self, granted_mb: i64, processes: &[ProcessMemory]) -> Option<(Exit, String)> {
        let check = |exit, kind, ratio: f64, bytes: fn(&ProcessMemory) -> u64| {
            let mb = |process: &ProcessMemory| bytes(process) as f64 / f64::from(1 << 20);
            let all: f64 = processes.iter().map(mb).sum();
            let seen: f64 = processes.iter().filter(|process| process.was_seen).map(mb).sum();
            let limit = granted_mb as f64 * ratio;
            (all > 2.0 * limit || seen > limit).then(|| {
                (exit, format!("killed for using {all:.0} MB of {kind} memory, where the limit is {limit:.0} MB"))
            })
        };
        let physical = || check(Exit::OVER_PHYSICAL_MEMORY, "physical", 1.0, |process| process.physical_bytes);
        self.virtual_ratio
            .and_then(|ratio| check(Exit::OVER_VIRTUAL_MEMORY, "virtual", ratio, |process| process.virtual_bytes))
            .or_else(|| self.physical.then(physical)?)
    }
}
