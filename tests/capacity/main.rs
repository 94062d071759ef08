//! The Capacity scheduler, beyond what the cases recorded from Hadoop show.

mod bench;
mod limits;
mod monitors;
mod settings;
mod sweeps;
