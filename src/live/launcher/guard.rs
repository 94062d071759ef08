//! The parent of one container's processes.
//!
//! It inherits every orphan among them, so none escapes by forking or by leaving the process group. Its standard input
//! is a pipe from the launcher, which closes it to stop the container. A launcher that is killed closes it too.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process_group, set_child_subreaper, setsid, wait};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::processes::{Snapshot, signal};
use super::signal_exit;

/// How long to wait for processes to go before looking for them.
const REAP_WAIT: Duration = Duration::from_millis(20);

enum Event {
    StopOrdered,
    /// With the command's exit code.
    CommandEnded(i32),
    NoneLeft,
}

/// Runs a command line until it ends or is stopped, then ends all that it started: with SIGTERM, and after `grace`
/// with SIGKILL. Returns the command's exit code.
pub fn run_guard(command: &str, grace: Duration) -> io::Result<u8> {
    setsid()?;
    set_child_subreaper(Some(getpid()))?;
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    let leader =
        Pid::from_child(&Command::new("bash").args(["-c", command]).stdin(Stdio::null()).process_group(0).spawn()?);

    let (sender, events) = mpsc::channel();
    let (on_signal, on_close) = (sender.clone(), sender.clone());
    thread::spawn(move || signals.forever().try_for_each(|_| on_signal.send(Event::StopOrdered)));
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        on_close.send(Event::StopOrdered)
    });
    thread::spawn(move || reap(leader, &sender));

    let mut family = Family { events, code: None };
    if let Ok(Event::CommandEnded(code)) = family.events.recv() {
        family.code = Some(code);
    }
    let mut is_gone = family.code.is_some() && family.is_gone_within(REAP_WAIT);
    if !is_gone && !grace.is_zero() {
        signal_all(leader, Signal::TERM);
        is_gone = family.is_gone_within(grace);
    }
    while !is_gone {
        signal_all(leader, Signal::KILL);
        is_gone = family.is_gone_within(REAP_WAIT);
    }
    Ok(family.code.unwrap_or(1) as u8)
}

struct Family {
    events: Receiver<Event>,
    code: Option<i32>,
}

impl Family {
    fn is_gone_within(&mut self, time: Duration) -> bool {
        let start = Instant::now();
        while let Ok(event) = self.events.recv_timeout(time.saturating_sub(start.elapsed())) {
            match event {
                Event::NoneLeft => return true,
                Event::CommandEnded(code) => self.code = Some(code),
                Event::StopOrdered => {}
            }
        }
        false
    }
}

fn reap(leader: Pid, events: &Sender<Event>) -> Result<(), mpsc::SendError<Event>> {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == leader => {
                let code = status.exit_status().unwrap_or_else(|| signal_exit(status.terminating_signal()));
                events.send(Event::CommandEnded(code))?;
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return events.send(Event::NoneLeft),
        }
    }
}

/// Signals the process group in one step, which no fork can outrun, and then those that have left it.
fn signal_all(leader: Pid, kind: Signal) {
    let all = Snapshot::take().descendants(process::id());
    let (members, others): (Vec<_>, Vec<_>) = all.iter().partition(|stat| stat.pgrp == leader.as_raw_pid());
    if !members.is_empty() {
        let _ = kill_process_group(leader, kind);
    }
    others.iter().for_each(|stat| signal(stat.pid, kind));
}
