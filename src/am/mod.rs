//! ApplicationMaster behaviour.
