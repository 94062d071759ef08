//! The live cluster, on real processes. Each test has a home folder and a loopback address of its own.

mod access;
mod applications;
mod containers;
mod harness;
mod masters;
mod nodes;
mod restart;
mod scenarios;
mod store;
