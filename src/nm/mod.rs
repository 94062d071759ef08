//! What a NodeManager reports, and when.
