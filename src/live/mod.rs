//! The same core on real processes and the wall clock. This module adds transport, processes and a store, and holds
//! no scheduling or life-cycle rule.
//!
//! [`ResourceManagerDaemon`] wraps [`crate::rm`], [`NodeManagerDaemon`] wraps [`crate::nm`], and [`run_master`] wraps
//! [`crate::am`]; they talk through [`protocol`]. [`LiveRun`] puts real processes under the simulator's own loop.
//!
//! Whatever starts containers runs the current executable again as `container-guard`, which must call [`run_guard`].

mod access;
mod http;
mod ids;
mod launcher;
mod machine;
mod manager;
mod master;
mod node;
pub mod protocol;
pub mod rest;
mod setup;
mod store;
pub(crate) mod tables;

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use signal_hook::consts::{SIGINT, SIGTERM};

pub use access::{Home, Principal, Secret};
pub use http::{Client, Problem};
pub use ids::{AppName, AttemptName, ContainerName};
pub use launcher::{command_of, run_guard};
pub use machine::{Forecast, LiveRun};
pub use manager::{ManagerOptions, ResourceManagerDaemon, format_store};
pub use master::{Copies, run_master};
pub use node::{NodeManagerDaemon, NodeOptions};
pub use setup::Setup;

use crate::model::Millis;
use crate::report::printable;

/// How long a wait may go without looking at its [`Stop`].
const STOP_POLL: Duration = Duration::from_millis(50);

/// A request to wind down, shared between threads.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// One that Ctrl-C and SIGTERM request.
    pub fn on_signals() -> io::Result<Self> {
        let stop = Self::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, stop.0.clone())?;
        }
        Ok(stop)
    }

    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Sleeps, unless a stop is requested first. Says whether to carry on.
    pub fn sleep(&self, time: Duration) -> bool {
        let start = Instant::now();
        while !self.is_requested() && start.elapsed() < time {
            thread::sleep(time.saturating_sub(start.elapsed()).min(STOP_POLL));
        }
        !self.is_requested()
    }
}

/// Milliseconds since 1970.
fn wall_clock_ms() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as Millis)
}

/// A negative time is none.
fn duration(ms: Millis) -> Duration {
    Duration::from_millis(ms.max(0) as u64)
}

fn log(text: impl Display) {
    log_at(wall_clock_ms(), text);
}

/// Writes a line of a daemon's log, after the time in seconds since 1970.
fn log_at(time: Millis, text: impl Display) {
    let line = format!("{}.{:03} {}\n", time / 1000, time % 1000, printable(&text.to_string()));
    // A daemon carries on without its log.
    let _ = io::stderr().write_all(line.as_bytes());
}
