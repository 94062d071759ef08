//! Real processes for containers: their folders, their environment, their memory and their end.

mod environment;
mod guard;
mod processes;

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::str::FromStr;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;
use std::{env, thread};

use rustc_hash::FxHashSet;

pub use environment::command_of;
pub use guard::run_guard;

use self::processes::{Snapshot, kill_strays};
use super::access::create_private_folder;
use super::protocol::{Ended, Program};
use super::setup::{millis, number};
use super::{AppName, ContainerName};
use crate::conf::Table;
use crate::model::{Exit, InputError};
use crate::nm::{MemoryChecks, ProcessMemory};

const WHITELIST: &str = "yarn.nodemanager.env-whitelist";
const DEFAULT_WHITELIST: &str = "JAVA_HOME,HADOOP_COMMON_HOME,HADOOP_HDFS_HOME,HADOOP_CONF_DIR,\
    CLASSPATH_PREPEND_DISTCACHE,HADOOP_YARN_HOME,HADOOP_HOME,PATH,LANG,TZ";
/// How much of a failed container's standard error goes into its diagnostics.
const STDERR_TAIL_BYTES: u64 = 2048;

/// Where a launcher keeps work folders and logs, each by application and container. Both are absolute.
#[derive(Clone, Debug)]
pub(super) struct Folders {
    pub local: PathBuf,
    pub logs: PathBuf,
}

impl Folders {
    pub fn of_app(&self, app: AppName) -> PathBuf {
        self.local.join(app.to_string())
    }

    pub fn logs_of_app(&self, app: AppName) -> PathBuf {
        self.logs.join(app.to_string())
    }

    fn work_of(&self, Order { id, part, .. }: &Order) -> PathBuf {
        self.of_app(id.app()).join(if *part == 0 { id.to_string() } else { format!("{id}.{part}") })
    }

    pub fn logs_of(&self, id: ContainerName) -> PathBuf {
        self.logs_of_app(id.app()).join(id.to_string())
    }
}

/// The entries of a folder whose names read as a `T`.
pub(super) fn named<T: FromStr>(folder: &Path) -> Vec<T> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect()
}

/// One container to start.
pub(super) struct Order {
    pub id: ContainerName,
    /// Tells apart the tasks that share an executor's container. Otherwise 0.
    pub part: u64,
    pub node: String,
    pub user: String,
    pub memory_mb: i64,
    pub program: Program,
    /// Further variables that the program cannot override.
    pub variables: Vec<(String, String)>,
    pub delay: Duration,
}

struct Rules {
    grace_ms: i64,
    memory: MemoryChecks,
    inherited: BTreeMap<String, String>,
}

impl Rules {
    fn read(table: &Table) -> Result<Self, InputError> {
        let ratio_key = "yarn.nodemanager.vmem-pmem-ratio";
        let ratio = table.double(ratio_key, 2.1)?;
        if !(1.0..).contains(&ratio) {
            return Err(table.error(ratio_key, "the ratio must be at least 1"));
        }
        // Hadoop's defaults skip the check too, and it would kill any JVM.
        let checks_virtual = table.bool("yarn.nodemanager.vmem-check-enabled", table.contains(ratio_key))?;
        let whitelist = table.trimmed(WHITELIST)?.unwrap_or_else(|| DEFAULT_WHITELIST.into());
        let mut inherited: BTreeMap<String, String> = (whitelist.split(',').map(str::trim))
            .filter(|name| !name.starts_with("YARNSIM_"))
            .filter_map(|name| Some((name.into(), env::var(name).ok()?)))
            .collect();
        // Without it, glibc reserves 64 MB of virtual memory for each thread.
        inherited.insert("MALLOC_ARENA_MAX".into(), "4".into());
        inherited.extend(env::current_exe().map(|file| ("YARNSIM_BIN".into(), file.display().to_string())));
        Ok(Self {
            grace_ms: number(table, "yarn.nodemanager.sleep-delay-before-sigkill.ms", 250, 0)?,
            memory: MemoryChecks {
                physical: table.bool("yarn.nodemanager.pmem-check-enabled", true)?,
                virtual_ratio: checks_virtual.then_some(ratio),
            },
            inherited,
        })
    }
}

#[derive(Default)]
struct Slot {
    /// 0 until it has been given room.
    memory_mb: i64,
    /// The guard's process id, and the pipe whose closing stops it.
    guard: Option<(u32, ChildStdin)>,
    /// Why it was stopped.
    verdict: Option<(Exit, String)>,
}

/// By container and part.
type Slots = BTreeMap<(ContainerName, u64), Slot>;

/// Runs each container on a thread of its own, under a guard process.
pub(super) struct Launcher {
    pub folders: Folders,
    rules: Rules,
    /// A container waits while those that are being stopped still take up its share of this.
    room_mb: i64,
    slots: Mutex<Slots>,
    changed: Condvar,
}

impl Launcher {
    /// Kills whatever an earlier launcher left running in these folders.
    pub fn new(table: &Table, folders: Folders, room_mb: i64) -> Result<Arc<Self>, InputError> {
        let usual_ms = number(table, "yarn.nodemanager.resource-monitor.interval-ms", 3000, 1)?;
        let interval = millis(table, "yarn.nodemanager.container-monitor.interval-ms", usual_ms, 1)?;
        let rules = Rules::read(table)?;
        create_private_folder(&folders.local)?;
        create_private_folder(&folders.logs)?;
        kill_strays(&folders.logs);
        let launcher = Arc::new(Self { folders, rules, room_mb, slots: Mutex::default(), changed: Condvar::new() });
        let (weak, mut seen) = (Arc::downgrade(&launcher), FxHashSet::default());
        thread::spawn(move || {
            while weak.upgrade().map(|launcher| launcher.check_memory(&mut seen)).is_some() {
                thread::sleep(interval);
            }
        });
        Ok(launcher)
    }

    /// Starts a container. `furnish` fills its empty work folder; `ended` is called once all its processes are gone.
    pub fn start(
        self: &Arc<Self>,
        order: Order,
        furnish: impl FnOnce(&Path) -> io::Result<()> + Send + 'static,
        ended: impl FnOnce(Ended) + Send + 'static,
    ) -> io::Result<()> {
        let (launcher, id, key) = (self.clone(), order.id, (order.id, order.part));
        let mut slots = self.slots();
        thread::Builder::new().spawn(move || {
            let outcome = launcher.run(&order, furnish);
            // A container can make its own files undeletable. They go with the application's folder, or stay.
            let _ = fs::remove_dir_all(launcher.folders.work_of(&order));
            let verdict = launcher.slots().get_mut(&key).and_then(|slot| slot.verdict.take());
            let failed = |error| (Exit::INVALID, format!("the container could not be launched: {error}"));
            let (exit, diagnostics) = verdict.unwrap_or_else(|| outcome.unwrap_or_else(failed));
            ended(Ended { id, exit: exit.0, diagnostics });
            launcher.slots().remove(&key);
            launcher.changed.notify_all();
        })?;
        slots.insert(key, Slot::default());
        Ok(())
    }

    /// Has a container stopped, if it is running, and reported with this status.
    pub fn stop(&self, id: ContainerName, exit: Exit, why: &str) {
        for (_, slot) in self.slots().range_mut((id, 0)..=(id, u64::MAX)) {
            slot.verdict.get_or_insert_with(|| (exit, why.into()));
            slot.guard = None;
            self.changed.notify_all();
        }
    }

    /// Stops every container, and returns when all have been reported.
    pub fn stop_all(&self, exit: Exit, why: &str) {
        let keys: Vec<_> = self.slots().keys().copied().collect();
        keys.iter().for_each(|(id, _)| self.stop(*id, exit, why));
        drop(self.changed.wait_while(self.slots(), |slots| keys.iter().any(|key| slots.contains_key(key))));
    }

    fn slots(&self) -> MutexGuard<'_, Slots> {
        self.slots.lock().unwrap()
    }

    fn run(&self, order: &Order, furnish: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<(Exit, String)> {
        let (work, logs) = (self.folders.work_of(order), self.folders.logs_of(order.id));
        fs::create_dir_all(&work)?;
        fs::create_dir_all(&logs)?;
        furnish(&work)?;
        if !self.wait_for_turn(order) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let mut guard = self.spawn_guard(order, &work, &logs)?;
        let pipe = guard.stdin.take();
        if let Some(slot) = self.slots().get_mut(&(order.id, order.part)) {
            slot.guard = pipe.filter(|_| slot.verdict.is_none()).map(|pipe| (guard.id(), pipe));
        }
        let status = guard.wait()?;
        if status.signal().is_some() {
            kill_strays(&logs);
        }
        Ok(match status.code().unwrap_or_else(|| signal_exit(status.signal())) {
            0 => (Exit::SUCCESS, String::new()),
            code => {
                let tail = tail_of(&logs.join("stderr")).unwrap_or_default();
                (Exit(code), format!("exit code {code}\n{tail}").trim_end().into())
            }
        })
    }

    /// Waits out the delay and then for room. Says whether the container is still wanted.
    fn wait_for_turn(&self, order: &Order) -> bool {
        let is_wanted = |slots: &Slots| slots[&(order.id, order.part)].verdict.is_none();
        let is_full = |slots: &Slots| {
            let used_mb: i64 = slots.values().map(|slot| slot.memory_mb).sum();
            used_mb > 0 && used_mb + order.memory_mb > self.room_mb
        };
        let (slots, _) = self.changed.wait_timeout_while(self.slots(), order.delay, |slots| is_wanted(slots)).unwrap();
        let mut slots = self.changed.wait_while(slots, |slots| is_wanted(slots) && is_full(slots)).unwrap();
        slots.entry((order.id, order.part)).or_default().memory_mb = order.memory_mb;
        is_wanted(&slots)
    }

    fn spawn_guard(&self, order: &Order, work: &Path, logs: &Path) -> io::Result<Child> {
        let (command, environment) = environment::of(self, order);
        let log = |name| OpenOptions::new().create(true).append(true).open(logs.join(name));
        // This path is the running program even after an upgrade has replaced its file.
        Command::new("/proc/self/exe")
            .arg0("yarnsim")
            .args(["container-guard", "--", &self.rules.grace_ms.to_string(), &command])
            .env_clear()
            .envs(environment)
            .current_dir(work)
            .stdin(Stdio::piped())
            .stdout(log("stdout")?)
            .stderr(log("stderr")?)
            .spawn()
    }

    /// `seen` holds the processes of the sample before.
    fn check_memory(&self, seen: &mut FxHashSet<i32>) {
        let guarded =
            |((id, _), slot): (&(ContainerName, u64), &Slot)| Some((*id, slot.guard.as_ref()?.0, slot.memory_mb));
        let running: Vec<_> = self.slots().iter().filter_map(guarded).collect();
        let before = std::mem::take(seen);
        let mut snapshot = None;
        for (id, guard, memory_mb) in running {
            let stats = snapshot.get_or_insert_with(Snapshot::take).descendants(guard);
            seen.extend(stats.iter().map(|stat| stat.pid));
            let processes = stats.iter().map(|stat| ProcessMemory {
                physical_bytes: stat.rss * procfs::page_size(),
                virtual_bytes: stat.vsize,
                was_seen: before.contains(&stat.pid),
            });
            if let Some((exit, why)) = self.rules.memory.judge(memory_mb, &processes.collect::<Vec<_>>()) {
                self.stop(id, exit, &why);
            }
        }
    }
}

/// The exit code that a shell gives a process that a signal ended.
fn signal_exit(signal: Option<i32>) -> i32 {
    128 + signal.unwrap_or_default()
}

/// Opens a log, unless its container has put a link or a pipe in its place.
pub(super) fn open_log(file: &Path) -> io::Result<File> {
    if fs::symlink_metadata(file)?.is_file() { File::open(file) } else { Err(io::ErrorKind::NotFound.into()) }
}

fn tail_of(file: &Path) -> io::Result<String> {
    let (mut file, mut tail) = (open_log(file)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(STDERR_TAIL_BYTES)))?;
    file.take(STDERR_TAIL_BYTES).read_to_end(&mut tail)?;
    Ok(String::from_utf8_lossy_owned(tail))
}
