//! A deterministic discrete-event simulator of Hadoop YARN.
//!
//! # Running a scenario
//!
//! ```
//! use yarnsim::scenario::{Change, Loader};
//! use yarnsim::{report, sim::Options};
//!
//! let recipe = Loader::default().read("scenarios/small-job-stuck.toml".as_ref())?.recipe;
//! let scenario = recipe.with(&[Change::Nodes(20)]).build()?;
//! let report = report::measure(&scenario, &Options::default(), None)?;
//! assert!(report.summary.is_success());
//! # Ok::<(), yarnsim::model::InputError>(())
//! ```
//!
//! [`sim::run`] runs it without measuring, and shows every change to a [`sim::Observer`] of your own.
//!
//! # Driving the ResourceManager
//!
//! [`rm::ResourceManager`] decides as Hadoop's does, and never touches a clock, file or socket. It takes one
//! [`rm::Call`] at a time, and leaves a list of [`rm::Change`]s.
//!
//! ```
//! use yarnsim::conf::Conf;
//! use yarnsim::model::Resource;
//! use yarnsim::rm::{Call, NodeRegistration, Pace, ResourceManager};
//!
//! let mut rm = ResourceManager::new(&Conf::shipped(), Pace::Every)?;
//! let resource = Resource::new(8192, 8);
//! let node = NodeRegistration { name: "node0", rack: "/rack0", resource, label: None, survivors: &[] };
//! assert!(rm.handle(0, Call::AddNode(node)).is_ok());
//! assert_eq!(rm.cluster().total, resource);
//! # Ok::<(), yarnsim::model::InputError>(())
//! ```
//!
//! # Adding a policy
//!
//! Implement [`rm::scheduler::Policy`], and name its builder in [`sim::Options::policy`].
//! `examples/least_held_first.rs` does so.
//!
//! What these pages leave out is there for the binary, the tests and the benchmarks, and can change in any release.

#[doc(hidden)]
pub mod am;
#[doc(hidden)]
pub mod cli;
#[warn(missing_docs)]
pub mod conf;
#[cfg(feature = "executor")]
#[doc(hidden)]
pub mod live;
pub mod model;
mod nm;
mod output;
mod plan;
pub mod report;
pub mod rm;
#[warn(missing_docs)]
pub mod scenario;
pub mod sim;
mod sls;
#[doc(hidden)]
pub mod transcript;
pub mod workload;

#[doc(hidden)]
pub use plan::{
    Grid,
    check::{Checked, Machines},
};
