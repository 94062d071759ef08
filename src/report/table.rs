//! Tables for people, shown alike in a terminal and on a page.

use std::borrow::Cow;
use std::fmt;

use comfy_table::CellAlignment;
use serde::{Deserialize, Serialize};

use crate::model::Millis;
use crate::model::units::{format_count, format_duration, format_memory};

/// Whether something is good news or bad.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Bad,
}

impl Tone {
    /// Good if `is_good`, and otherwise bad.
    pub fn of(is_good: bool) -> Self {
        if is_good { Self::Good } else { Self::Bad }
    }

    pub(crate) fn class(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Good => "good",
            Self::Bad => "bad",
        }
    }
}

/// One cell: its text and, if it is a figure, the number by which it sorts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cell {
    pub text: String,
    pub number: Option<f64>,
    pub tone: Tone,
    /// A relative path to link to.
    pub link: Option<String>,
    /// A colour to show before the text.
    pub swatch: Option<String>,
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn number(text: impl Into<String>, number: f64) -> Self {
        Self { number: Some(number), ..Self::text(text) }
    }

    pub fn count(count: u64) -> Self {
        Self::number(format_count(count as i64), count as f64)
    }

    pub fn memory(memory_mb: i64) -> Self {
        Self::number(format_memory(memory_mb), memory_mb as f64)
    }

    pub fn duration(ms: impl Into<Option<Millis>>) -> Self {
        Self::optional(ms.into(), |ms| Self::number(format_duration(ms), ms as f64))
    }

    pub fn percent(fraction: impl Into<Option<f64>>) -> Self {
        Self::optional(fraction.into(), |fraction| Self::number(format_percent(fraction), fraction))
    }

    /// A dash where there is no value.
    pub fn optional<T>(value: Option<T>, cell: impl FnOnce(T) -> Self) -> Self {
        value.map_or_else(|| Self::text("-"), cell)
    }

    pub fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }
}

/// `0.4%` or `37%`.
pub(crate) fn format_percent(fraction: f64) -> String {
    let percent = fraction * 100.0;
    let is_near_an_end = (0.05..0.95).contains(&percent.abs()) || (99.5..99.95).contains(&percent);
    format!("{percent:.*}%", is_near_an_end.into())
}

/// Rows under headings. Its `Display` is for a terminal.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub title: String,
    /// A sentence under the title, on a page.
    pub caption: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

/// A heading, and the way from an item to its cell.
pub(crate) type Column<'a, T> = (&'a str, &'a dyn Fn(&T) -> Cell);

impl Table {
    /// A table without rows.
    pub fn new(title: impl Into<String>, columns: &[&str]) -> Self {
        Self { title: title.into(), columns: columns.iter().map(|&column| column.into()).collect(), ..Self::default() }
    }

    /// A row for each item. A column with nothing but dashes is left out.
    pub(crate) fn of<T>(title: &str, items: &[T], columns: &[Column<'_, T>]) -> Self {
        let dash = Cell::duration(None);
        let columns: Vec<_> = columns.iter().filter(|(_, cell)| items.iter().any(|item| cell(item) != dash)).collect();
        Self {
            rows: items.iter().map(|item| columns.iter().map(|(_, cell)| cell(item)).collect()).collect(),
            ..Self::new(title, &columns.iter().map(|(heading, _)| *heading).collect::<Vec<_>>())
        }
    }

    /// For each column, whether it holds figures, which align to the right.
    pub(crate) fn numeric_columns(&self) -> Vec<bool> {
        let is_numeric =
            |column| self.rows.iter().filter_map(|row| row.get(column)).any(|cell: &Cell| cell.number.is_some());
        (0..self.columns.len()).map(is_numeric).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table.load_style(comfy_table::presets::NOTHING).set_header(self.columns.iter().map(|name| printable(name)));
        table.add_rows(self.rows.iter().map(|row| row.iter().map(|cell| printable(&cell.text))));
        for (column, is_numeric) in table.column_iter_mut().zip(self.numeric_columns()) {
            column.set_padding((0, 2));
            column.set_cell_alignment(if is_numeric { CellAlignment::Right } else { CellAlignment::Left });
        }
        f.write_str(&table.trim_fmt())
    }
}

/// A user's text with its control characters escaped, so that it cannot steer a terminal. JSON, whose writer has
/// escaped those below a space, stays JSON.
pub fn printable(text: &str) -> Cow<'_, str> {
    let turns_text = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let steers = |c: char| c.is_control() || turns_text(c);
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) || !text.contains(steers) {
        return text.into();
    }
    let escaped = |c: char| match c {
        ..' ' => c.escape_default().to_string(),
        _ if steers(c) => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    text.chars().map(escaped).collect()
}
