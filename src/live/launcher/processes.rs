//! The machine's processes, from `/proc`.

use std::ffi::OsStr;
use std::path::Path;

use procfs::process::{Stat, all_processes};
use rustc_hash::FxHashMap;
use rustix::process::{Pid, Signal, kill_process};

/// Processes that fork while they are being killed need another pass.
const MAX_KILL_PASSES: usize = 100;

/// All processes at one moment, by parent.
pub(super) struct Snapshot(FxHashMap<i32, Vec<Stat>>);

impl Snapshot {
    pub fn take() -> Self {
        let mut children: FxHashMap<i32, Vec<Stat>> = FxHashMap::default();
        for stat in all_processes().into_iter().flatten().filter_map(|process| process.ok()?.stat().ok()) {
            children.entry(stat.ppid).or_default().push(stat);
        }
        Self(children)
    }

    /// Takes out all that descend from a process.
    pub fn descendants(&mut self, ancestor: u32) -> Vec<Stat> {
        let mut found = self.0.remove(&(ancestor as i32)).unwrap_or_default();
        let mut next = 0;
        while let Some(pid) = found.get(next).map(|stat| stat.pid) {
            found.extend(self.0.remove(&pid).unwrap_or_default());
            next += 1;
        }
        found
    }
}

pub(super) fn signal(pid: i32, signal: Signal) {
    // It may have ended by itself.
    let _ = Pid::from_raw(pid).map(|pid| kill_process(pid, signal));
}

/// Kills what is left of containers whose guard was killed, which are known by having their logs under `logs`.
pub(super) fn kill_strays(logs: &Path) {
    for _ in 0..MAX_KILL_PASSES {
        let strays = all_processes().into_iter().flatten().flatten().filter(|process| {
            let environment = process.environ().unwrap_or_default();
            environment.get(OsStr::new("LOG_DIRS")).is_some_and(|folder| Path::new(folder).starts_with(logs))
        });
        if strays.map(|process| signal(process.pid, Signal::KILL)).count() == 0 {
            return;
        }
    }
}
