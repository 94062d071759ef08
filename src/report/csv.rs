//! CSV in which each column's name stands beside its value, so that the two cannot drift apart.

use core::fmt::NumBuffer;
use std::fmt::Display;
use std::io::{self, Write};

use csv::{ByteRecord, Writer};

/// A CSV file being written.
pub(super) struct Csv<W: Write> {
    writer: Writer<W>,
    row: Row,
}

/// Takes the names of the fields for the header, and their values for every other row.
pub(super) struct Row {
    record: ByteRecord,
    is_header: bool,
}

impl<W: Write> Csv<W> {
    /// Writes the header: the names of the fields that `any_row` fills.
    pub(super) fn new(out: W, any_row: impl FnOnce(&mut Row)) -> io::Result<Self> {
        let mut csv =
            Self { writer: Writer::from_writer(out), row: Row { record: ByteRecord::new(), is_header: true } };
        csv.row(any_row)?;
        csv.row.is_header = false;
        Ok(csv)
    }

    pub(super) fn row(&mut self, fill: impl FnOnce(&mut Row)) -> io::Result<()> {
        self.row.record.clear();
        fill(&mut self.row);
        Ok(self.writer.write_byte_record(&self.row.record)?)
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl Row {
    /// Text that a spreadsheet would run as a formula gets an apostrophe in front, and control characters are escaped.
    pub(super) fn text(&mut self, name: impl Display, text: &str) {
        let text = &*super::printable(text);
        let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
        if is_formula { self.field(name, &format!("'{text}")) } else { self.field(name, text) }
    }

    pub(super) fn whole(&mut self, name: impl Display, number: impl Into<Option<i64>>) {
        let mut digits = NumBuffer::new();
        self.field(name, number.into().map_or("", |number: i64| number.format_into(&mut digits)));
    }

    pub(super) fn count(&mut self, name: impl Display, count: u64) {
        self.field(name, count.format_into(&mut NumBuffer::new()));
    }

    pub(super) fn real(&mut self, name: impl Display, number: impl Into<Option<f64>>) {
        let mut digits = zmij::Buffer::new();
        let text = number.into().map_or("", |number| digits.format(number));
        self.field(name, text.trim_suffix(".0"));
    }

    pub(super) fn switch(&mut self, name: impl Display, value: impl Into<Option<bool>>) {
        self.field(name, value.into().map_or("", |value| if value { "true" } else { "false" }));
    }

    fn field(&mut self, name: impl Display, value: &str) {
        if self.is_header {
            self.record.push_field(name.to_string().as_bytes());
        } else {
            self.record.push_field(value.as_bytes());
        }
    }
}
