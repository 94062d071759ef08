//! Our own JSON format, which `docs/workloads.md` describes.

pub(super) mod read;
pub(super) mod wire;

pub(super) use read::read;
pub use wire::WorkloadFile;
