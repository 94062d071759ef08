//! The file format of calls and answers.
