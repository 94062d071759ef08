//! Measures, tables, charts and pages.
