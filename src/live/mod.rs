//! Real processes and the wall clock.
