//! Hadoop's configuration files, read into checked settings.
