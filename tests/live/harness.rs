//! Daemons as child processes, and waiting for what they do.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::atomic::{AtomicU8, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
use yarnsim::live::{Client, Home, Setup};

const PATIENCE: Duration = Duration::from_secs(90);
const QUICK: &str = "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=100
yarn.nodemanager.container-monitor.interval-ms=200
yarn.scheduler.minimum-allocation-mb=128
yarn.scheduler.capacity.maximum-am-resource-percent=1
yarn.nodemanager.resource.memory-mb=4096
";

pub const TWO_QUEUES: &str = "yarn.scheduler.capacity.root.queues=default,etl
yarn.scheduler.capacity.root.default.capacity=50
yarn.scheduler.capacity.root.default.user-limit-factor=2
yarn.scheduler.capacity.root.etl.capacity=50
";

/// Waits until `look` finds something.
#[track_caller]
pub fn until<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(found) = look() {
            return found;
        }
        thread::sleep(Duration::from_millis(50));
    }
    panic!("gave up waiting until {what}");
}

#[track_caller]
pub fn until_true(what: &str, mut holds: impl FnMut() -> bool) {
    until(what, || holds().then_some(()));
}

pub struct Daemon(Child);

impl Daemon {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    pub fn wait(&mut self) -> ExitStatus {
        until("the daemon exits", || self.0.try_wait().unwrap())
    }
}

/// Dropping one is a crash.
impl Drop for Daemon {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// The folder and the configuration of one cluster.
pub struct Site {
    folder: TempDir,
    host: String,
}

impl Site {
    /// `settings` are lines of `key=value`.
    pub fn new(settings: &str) -> Self {
        static SITES: AtomicU8 = AtomicU8::new(1);
        let [.., high, low] = std::process::id().to_be_bytes();
        let host = format!("127.{high}.{low}.{}", SITES.fetch_add(1, Ordering::Relaxed));
        let site = Self { folder: TempDir::new().unwrap(), host };
        site.configure(settings);
        site
    }

    /// In `settings`, `@/` is the site's folder.
    pub fn configure(&self, settings: &str) {
        self.write("site.properties", &format!("{QUICK}{}", self.fill(settings)));
    }

    fn fill(&self, text: &str) -> String {
        text.replace("@/", &format!("{}/", self.folder.path().display()))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn lines(&self, name: &str) -> Vec<String> {
        self.read(name).lines().map(Into::into).collect()
    }

    /// In the arguments, `@/` is the site's folder.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_yarnsim"));
        command.args(arguments.iter().map(|argument| self.fill(argument))).current_dir(self.folder.path());
        command.env("YARNSIM_HOME", self.path("home")).env("YARNSIM_CONF", self.path("site.properties"));
        command.env("USER", "olga").env_remove("YARNSIM_TOKEN").env_remove("YARNSIM_RESOURCEMANAGERS");
        command.stdin(Stdio::null());
        command
    }

    /// Its output goes to the file `name`.log.
    pub fn spawn(&self, name: &str, arguments: &[&str]) -> Daemon {
        let log = File::create(self.path(&format!("{name}.log"))).unwrap();
        Daemon(self.command(arguments).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
    }

    /// The address of the last ResourceManager, or else any free port.
    pub fn address(&self) -> String {
        let last = self.read("home/address");
        last.trim().strip_prefix("http://").map_or(format!("{}:0", self.host), Into::into)
    }

    pub fn manager(&self) -> Daemon {
        let daemon = self.spawn("manager", &["resourcemanager", "--listen", &self.address()]);
        until_true("the ResourceManager listens", || self.read("manager.log").contains("is listening"));
        daemon
    }

    pub fn node(&self, name: &str) -> Daemon {
        let registrations = || self.read("manager.log").matches(&format!("node {name} has registered")).count();
        let before = registrations();
        let daemon = self.spawn(name, &["nodemanager", "--name", name, "--listen", &format!("{}:0", self.host)]);
        until_true("the node registers", || registrations() > before);
        daemon
    }

    pub fn cluster(&self, options: &[&str]) -> Daemon {
        let daemon = self.spawn("cluster", &[&["cluster", "--listen", &self.address()], options].concat());
        until_true("the cluster is up", || self.read("cluster.log").contains("is running at"));
        daemon
    }

    pub fn try_run(&self, arguments: &[&str]) -> Output {
        assert_cmd::Command::from_std(self.command(arguments)).timeout(PATIENCE).output().unwrap()
    }

    /// Returns the standard output of a command that must succeed.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        let output = self.try_run(arguments);
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().into()
    }

    /// Returns the standard error of a command that must end with `status`.
    #[track_caller]
    pub fn fail(&self, status: i32, arguments: &[&str]) -> String {
        let output = self.try_run(arguments);
        let complaint = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments:?}: {complaint}");
        complaint
    }

    /// Submits a line for bash without waiting, and returns the application's id.
    #[track_caller]
    pub fn detach(&self, options: &[&str], line: &str) -> String {
        self.run(&[&["submit", "--detach"], options, &["--", line]].concat())
    }

    pub fn client_at(&self, url: &str, token: &str) -> Client {
        let setup = Setup::read(Home(self.path("home")), Vec::new(), Vec::new()).unwrap();
        setup.client(vec![setup.url(url)], token.trim().into(), 30_000).unwrap()
    }

    pub fn client_as(&self, token: &str) -> Client {
        self.client_at(&self.address(), token)
    }

    pub fn client(&self) -> Client {
        self.client_as(&self.read("home/token"))
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.client().get(&format!("/ws/v1/cluster/{path}")).unwrap()
    }

    pub fn app(&self, id: &str) -> Value {
        self.get(&format!("apps/{id}"))["app"].take()
    }

    /// Waits for the application's end, and returns its final status.
    #[track_caller]
    pub fn outcome(&self, id: &str) -> String {
        until("the application ends", || {
            self.app(id)["finalStatus"].as_str().filter(|s| *s != "UNDEFINED").map(Into::into)
        })
    }

    #[track_caller]
    pub fn until_lines(&self, name: &str, count: usize) -> Vec<String> {
        until(&format!("{name} has {count} lines"), || Some(self.lines(name)).filter(|lines| lines.len() >= count))
    }

    /// The processes of the site's containers, each with its container.
    pub fn processes(&self) -> Vec<(i32, String)> {
        let of_container = |process: procfs::process::Process| {
            let environment = process.environ().ok()?;
            Path::new(environment.get(OsStr::new("LOG_DIRS"))?).strip_prefix(self.folder.path()).ok()?;
            Some((process.pid, environment[OsStr::new("CONTAINER_ID")].to_str()?.to_owned()))
        };
        procfs::process::all_processes().unwrap().flatten().filter_map(of_container).collect()
    }

    #[track_caller]
    pub fn until_no_process_is_left(&self) {
        until_true("no process is left", || self.processes().is_empty());
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if thread::panicking() {
            for log in glob::glob(&self.fill("@/*.log")).unwrap().flatten() {
                eprintln!("--- {}\n{}", log.display(), fs::read_to_string(&log).unwrap_or_default());
            }
        } else {
            self.until_no_process_is_left();
        }
    }
}

/// A task that notes its start in `@/started`, and runs until there is a file `@/go`.
pub const GATED: &str = "echo $CONTAINER_ID $NM_HOST >> @/started; until [ -e @/go ]; do sleep 0.1; done";

/// A task that ignores SIGTERM, as do its child and a grandchild that has left the process group.
pub const STUBBORN: &str = "trap '' TERM; sleep 600 & (setsid sleep 600 &); echo $CONTAINER_ID >> @/started; wait";

pub fn kill(pid: i32) {
    kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
}
