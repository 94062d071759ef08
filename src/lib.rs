//! A deterministic discrete-event simulator of Hadoop YARN.
//!
//! Learn two things first: [`rm::ResourceManager`], which decides as Hadoop's does and never touches a clock, file
//! or socket, and [`sim::run`], which drives it through a [`scenario::Scenario`] in virtual time.
//!
//! Each module imports only from those before it: [`model`], `output`, [`conf`], [`workload`], [`rm`], [`am`], `nm`,
//! [`transcript`], [`scenario`], [`sim`], `sls`, [`report`], `live`, [`plan`], [`cli`].

pub mod am;
pub mod cli;
pub mod conf;
#[cfg(feature = "executor")]
pub mod live;
pub mod model;
mod nm;
mod output;
pub mod plan;
pub mod report;
pub mod rm;
pub mod scenario;
pub mod sim;
mod sls;
pub mod transcript;
pub mod workload;
