//! The virtual clock and the event loop.
