//! A live ResourceManager under the heartbeats of 5,000 nodes, and the time of one `yarnsim submit`.
//!
//! `cargo bench --features executor --bench live`

use std::error::Error;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use yarnsim::live::protocol::{Amounts, Heartbeat, NodeRegistered, Orders, RegisterNode};
use yarnsim::live::{Client, Home, Principal, Problem, Setup};

const NODES: usize = 5000;
const CONNECTIONS: usize = 20;
const SECONDS: u32 = 10;
const SUBMISSIONS: usize = 10;
const MAX_P99: Duration = Duration::from_millis(50);
const MAX_SUBMIT: Duration = Duration::from_secs(3);

struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn yarnsim(home: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_yarnsim"));
    command.env("YARNSIM_HOME", home).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

/// Returns when the daemon has said that it is ready.
fn start(home: &Path, kind: &str) -> Result<Daemon, Box<dyn Error>> {
    let mut daemon = Daemon(yarnsim(home).args([kind, "--listen", "127.0.0.1:0"]).spawn()?);
    BufReader::new(daemon.0.stdout.as_mut().ok_or("no pipe")?).lines().next().ok_or("it did not start")??;
    Ok(daemon)
}

/// Sends each node's heartbeat once a second. A time counts from when the heartbeat was due, so a backlog shows.
fn beat(client: &Client, first: usize, start: Instant) -> Result<Vec<Duration>, Problem> {
    let mut times = Vec::new();
    for second in 0..SECONDS {
        for node in (first..NODES).step_by(CONNECTIONS) {
            let due = start + Duration::from_secs_f64(f64::from(second) + node as f64 / NODES as f64);
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let heartbeat = Heartbeat { name: format!("node{node}"), ..Heartbeat::default() };
            client.post::<Orders>("/yarnsim/v1/node/heartbeat", &heartbeat)?;
            times.push(due.elapsed());
        }
    }
    Ok(times)
}

fn heartbeats(home: &Path) -> Result<bool, Box<dyn Error>> {
    let _manager = start(home, "resourcemanager")?;
    let setup = Setup::read(Home(home.into()), Vec::new(), Vec::new())?;
    let (urls, token) = (setup.manager_urls(&[])?, setup.home.secret()?.sign(&Principal::Daemon));
    let clients =
        (0..CONNECTIONS).map(|_| setup.client(urls.clone(), token.clone(), 0)).collect::<Result<Vec<_>, _>>()?;
    for node in 0..NODES {
        let resource = Amounts { memory_mb: 65_536, vcores: 16, ..Amounts::default() };
        let (name, rack) = (format!("node{node}"), format!("/rack{}", node / 40));
        let request = RegisterNode { name, rack, resource, ..RegisterNode::default() };
        clients[node % CONNECTIONS].post::<NodeRegistered>("/yarnsim/v1/node/register", &request)?;
    }
    let start = Instant::now();
    let times = thread::scope(|scope| {
        let senders = clients.iter().enumerate().map(|(first, client)| scope.spawn(move || beat(client, first, start)));
        Vec::from_iter(senders)
            .into_iter()
            .map(|sender| sender.join().expect("no sender panics"))
            .collect::<Result<Vec<_>, _>>()
    });
    let mut times = times?.concat();
    let rate = times.len() as f64 / start.elapsed().as_secs_f64();
    times.sort_unstable();
    let [p50, p99] = [50, 99].map(|percent| times[times.len() * percent / 100]);
    println!("heartbeats: {rate:.0} a second; p50 {p50:.1?}, p99 {p99:.1?} (goal: under {MAX_P99:?})");
    Ok(p99 < MAX_P99)
}

fn submissions(home: &Path) -> Result<bool, Box<dyn Error>> {
    let _cluster = start(home, "cluster")?;
    let mut times = Vec::new();
    for round in 0..SUBMISSIONS {
        // Submissions meet the nodes' heartbeats at different phases.
        thread::sleep(Duration::from_secs(1) * round as u32 / SUBMISSIONS as u32);
        let start = Instant::now();
        let status = yarnsim(home).args(["submit", "true"]).output()?.status;
        times.push(status.success().then(|| start.elapsed()).ok_or("a submission failed")?);
    }
    times.sort_unstable();
    let (median, longest) = (times[SUBMISSIONS / 2], times[SUBMISSIONS - 1]);
    println!("submit: median {median:.2?}, longest of {SUBMISSIONS} {longest:.2?} (goal: under {MAX_SUBMIT:?})");
    Ok(longest < MAX_SUBMIT)
}

fn main() -> Result<(), Box<dyn Error>> {
    let homes = tempfile::tempdir()?;
    let goals = [heartbeats(&homes.path().join("large"))?, submissions(&homes.path().join("small"))?];
    if goals.contains(&false) { Err("a goal was missed".into()) } else { Ok(()) }
}
