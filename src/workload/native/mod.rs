//! Our own JSON format, which `docs/workloads.md` describes.

pub(super) mod read;
pub(super) mod wire;
mod write;

pub(super) use read::read;
pub use wire::WorkloadFile;
pub use write::{WRITTEN_WORKLOAD, write_workload};
