//! JSON files of any size, one value at a time.
//!
//! serde_json is several times faster on a slice than on a reader, and only there can it borrow strings. So the file
//! passes through a window that always holds the current value whole.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;

use serde::de::{Deserialize, DeserializeOwned, IgnoredAny};

use super::fields::{Int, Text, leading_digits};
use super::input::{Input, cut_short, unreadable};
use crate::model::units::format_count;
use crate::model::{InputError, Origin};
use crate::workload::limits::{self, MAX_JSON_COMMAS, MAX_JSON_OBJECTS, MAX_RECORD_BYTES};

const WINDOW_BYTES: usize = 256 << 10;

/// A position in a JSON file.
pub struct Json {
    input: Input,
    window: String,
    /// Read, but held back because it may end within a number or a character.
    held_back: Vec<u8>,
    position: usize,
    /// Memory for the next object's keys.
    spare_key: String,
    /// The line on which `counted` lies.
    line: usize,
    counted: usize,
    largest_value: usize,
    at_end: bool,
    /// Whether the window stops early because it has as many parts as one value may have.
    crowded: bool,
}

/// The text from the start of one value onwards.
pub struct Value<'a> {
    text: &'a str,
    length: usize,
}

/// Why a value was not taken.
pub enum Fault {
    Json(serde_json::Error),
    Input(InputError),
}

impl From<InputError> for Fault {
    fn from(error: InputError) -> Self {
        Self::Input(error)
    }
}

impl<'a> Value<'a> {
    /// Call this before changing anything: if the value is not all there yet, the caller is run again.
    pub fn parse<T: Deserialize<'a>>(&mut self) -> Result<T, Fault> {
        let mut values = serde_json::Deserializer::from_str(self.text).into_iter();
        let value = values.next().ok_or_else(cut_short)?.map_err(Fault::Json)?;
        self.length = values.byte_offset();
        Ok(value)
    }
}

impl Json {
    pub fn new(input: Input) -> Self {
        let (window, held_back, spare_key) = Default::default();
        Self {
            input,
            window,
            held_back,
            position: 0,
            spare_key,
            line: 1,
            counted: 0,
            largest_value: 0,
            at_end: false,
            crowded: false,
        }
    }

    /// The rest of a file whose first line has been read.
    pub fn after_first_line(input: Input) -> Self {
        Self { line: 2, ..Self::new(input) }
    }

    /// The current line.
    pub fn origin(&mut self) -> Origin {
        self.line += memchr::memchr_iter(b'\n', &self.window.as_bytes()[self.counted..self.position]).count();
        self.counted = self.position;
        self.input.origin.at_line(self.line)
    }

    /// The line on which the next value starts.
    pub fn next_origin(&mut self) -> Result<Origin, InputError> {
        self.peek()?;
        Ok(self.origin())
    }

    /// The next character that is not white space.
    #[inline]
    pub fn peek(&mut self) -> Result<Option<u8>, InputError> {
        loop {
            match self.window.as_bytes().get(self.position) {
                Some(b' ' | b'\t' | b'\n' | b'\r') => self.position += 1,
                None if !self.at_end => self.refill()?,
                next => return Ok(next.copied()),
            }
        }
    }

    /// Hands the next value to `take`. An error of its own is placed on the value's first line.
    pub fn value<T>(&mut self, mut take: impl FnMut(&mut Value) -> Result<T, Fault>) -> Result<T, InputError> {
        // Topping up early spares parsing most of a value only to find that it is cut.
        if self.window.len() - self.position < self.largest_value.min(MAX_RECORD_BYTES / 8) && !self.at_end {
            self.refill()?;
        }
        self.peek()?;
        loop {
            if self.crowded && self.position == 0 {
                self.refuse_if_cut()?;
            }
            let mut value = Value { text: &self.window[self.position..], length: 0 };
            match take(&mut value) {
                Ok(taken) => {
                    self.position += value.length;
                    self.largest_value = self.largest_value.max(value.length);
                    return Ok(taken);
                }
                Err(Fault::Json(error)) if error.is_eof() && !self.at_end => self.refill()?,
                Err(Fault::Json(error)) => return Err(self.placed(&error)),
                Err(Fault::Input(error)) => return Err(error.at(self.origin())),
            }
        }
    }

    /// Skims a value that may be past the limits, since to build it would take the memory that they are to save.
    #[cold]
    fn refuse_if_cut(&mut self) -> Result<(), InputError> {
        match (Value { text: &self.window, length: 0 }).parse::<IgnoredAny>() {
            Err(Fault::Json(error)) if error.is_eof() => {
                let [objects, commas] = [MAX_JSON_OBJECTS, MAX_JSON_COMMAS].map(|limit| format_count(limit as i64));
                let cause = format!("this value has more than the limit of {objects} objects or {commas} members");
                Err(InputError::new(cause).at(self.origin()))
            }
            _ => Ok(()),
        }
    }

    pub fn owned<T: DeserializeOwned>(&mut self) -> Result<T, InputError> {
        self.value(|value| value.parse())
    }

    pub fn skip(&mut self) -> Result<(), InputError> {
        self.owned().map(|IgnoredAny| ())
    }

    /// A whole number, or `null`. Starting serde_json for a few plain digits would cost more than they do.
    #[inline]
    pub fn int(&mut self) -> Result<Option<i64>, InputError> {
        self.peek()?;
        match leading_digits(&self.window.as_bytes()[self.position..]) {
            Some((number, digits, b',' | b'}' | b' ' | b'\n' | b'\r')) => {
                self.position += digits;
                Ok(Some(number))
            }
            _ => Ok(self.owned::<Option<Int>>()?.map(|number| number.0)),
        }
    }

    /// A string, or `null`.
    #[inline]
    pub fn text(&mut self) -> Result<Option<Cow<'_, str>>, InputError> {
        match self.plain_string()? {
            Some(inside) => Ok(Some(self.window[inside].into())),
            None => self.value(|value| Ok(value.parse::<Option<Text>>()?.map(|text| text.0.into_owned().into()))),
        }
    }

    /// Steps over a string that is whole in the window and has no escapes, and returns where its content lies.
    #[inline]
    fn plain_string(&mut self) -> Result<Option<Range<usize>>, InputError> {
        if self.peek()? != Some(b'"') {
            return Ok(None);
        }
        let start = self.position + 1;
        let rest = &self.window.as_bytes()[start..];
        let length = memchr::memchr3(b'"', b'\\', b'\n', rest).filter(|&length| rest[length] == b'"');
        self.position += length.map_or(0, |length| length + 2);
        Ok(length.map(|length| start..start + length))
    }

    /// Calls `member` with each key of an object, to read that key's value. `null` counts as empty.
    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, &str) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        let mut key = std::mem::take(&mut self.spare_key);
        self.enclosed(b'{', b'}', |json| {
            match json.plain_string()? {
                Some(inside) => json.window[inside].clone_into(&mut key),
                None => key = json.owned()?,
            }
            json.expect(b':')?;
            member(json, &key)
        })?;
        self.spare_key = key;
        Ok(())
    }

    /// Calls `element` to read each element of an array. `null` counts as empty.
    pub fn array(&mut self, element: impl FnMut(&mut Self) -> Result<(), InputError>) -> Result<(), InputError> {
        self.enclosed(b'[', b']', element)
    }

    /// Calls `record` to read each value in the rest of the file, whether they follow one another or form an array.
    pub fn records(&mut self, mut record: impl FnMut(&mut Self) -> Result<(), InputError>) -> Result<(), InputError> {
        while let Some(next) = self.peek()? {
            if next == b'[' { self.array(&mut record) } else { record(self) }?;
        }
        Ok(())
    }

    /// Calls `element` to read each element in the ResourceManager's answers `{"apps": {"app": [...]}}` or
    /// `{"app": {...}}`, or in a bare list of such elements, as `jq` leaves it.
    pub fn rest_answers(
        &mut self,
        plural: &str,
        singular: &str,
        mut element: impl FnMut(&mut Self) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        let mut elements = |json: &mut Self| match json.peek()? {
            Some(b'{') => element(json),
            _ => json.array(&mut element),
        };
        self.records(|json| {
            if json.first_key()?.is_some_and(|key| key != plural && key != singular) {
                return elements(json);
            }
            json.object(|json, key| match key {
                _ if key == plural => {
                    json.object(|json, key| if key == singular { elements(json) } else { json.skip() })
                }
                _ if key == singular => elements(json),
                _ => json.skip(),
            })
        })
    }

    /// Looks ahead to the first key of the next object.
    fn first_key(&mut self) -> Result<Option<String>, InputError> {
        loop {
            let rest = self.window[self.position..].trim_start_matches(['[', '{', ' ', '\t', '\r', '\n']);
            let key = rest.strip_prefix('"').and_then(|quoted| quoted.split_once('"'));
            let is_cut = key.is_none() && (rest.is_empty() || rest.starts_with('"'));
            if !is_cut || self.at_end || self.crowded {
                return Ok(key.map(|(key, _)| key.into()));
            }
            self.refill()?;
        }
    }

    #[inline]
    fn enclosed(
        &mut self,
        open: u8,
        close: u8,
        mut part: impl FnMut(&mut Self) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        if self.peek()? == Some(b'n') {
            return self.owned();
        }
        self.expect(open)?;
        let mut more = self.peek()? != Some(close);
        while more {
            part(self)?;
            more = self.peek()? == Some(b',');
            self.position += usize::from(more);
        }
        self.expect(close)
    }

    #[inline]
    fn expect(&mut self, wanted: u8) -> Result<(), InputError> {
        if self.peek()? != Some(wanted) {
            return Err(self.lacking(wanted as char));
        }
        self.position += 1;
        Ok(())
    }

    #[cold]
    fn lacking(&mut self, wanted: char) -> InputError {
        let error = match wanted {
            _ if self.position == self.window.len() => cut_short(),
            ']' | '}' => InputError::new(format!("expected `,` or `{wanted}`")),
            _ => InputError::new(format!("expected `{wanted}`")),
        };
        error.at(self.origin())
    }

    fn placed(&mut self, error: &serde_json::Error) -> InputError {
        reworded(error).at(self.origin().at_line(self.line + error.line().saturating_sub(1)))
    }

    /// Drops what has been read from the window, and reads on.
    #[cold]
    fn refill(&mut self) -> Result<(), InputError> {
        let origin = self.origin();
        let mut bytes = std::mem::take(&mut self.window).into_bytes();
        bytes.drain(..self.position);
        (self.position, self.counted) = (0, 0);
        bytes.append(&mut self.held_back);
        let kept = if self.crowded { 0 } else { bytes.len() };
        limits::at_most(kept, MAX_RECORD_BYTES, "bytes in one JSON value").map_err(|error| error.at(origin.clone()))?;
        let room = MAX_RECORD_BYTES.saturating_sub(bytes.len());
        let wanted = WINDOW_BYTES + (7 * kept.max(self.largest_value)).min(room);
        bytes.reserve_exact(wanted);
        let read = self.input.by_ref().take(wanted as u64).read_to_end(&mut bytes);
        let line_of = |before: &[u8]| origin.at_line(self.line + memchr::memchr_iter(b'\n', before).count());
        self.at_end = read.map_err(|error| unreadable(&error).at(line_of(&bytes)))? < wanted;
        let crowded_at = crowded_at(&bytes);
        (self.crowded, self.at_end) = (crowded_at.is_some(), self.at_end && crowded_at.is_none());
        if !self.at_end {
            let last_break = || memchr::memrchr3(b',', b'}', b'\n', &bytes).map_or(0, |last| last + 1);
            self.held_back = bytes.split_off(crowded_at.unwrap_or_else(last_break));
        }
        self.window = String::from_utf8(bytes).map_err(|error| {
            let place = line_of(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
            InputError::new("this line is not UTF-8 text").at(place).help("save the file as UTF-8")
        })?;
        Ok(())
    }
}

/// Where `text` passes the limits on the parts of one value. An empty object takes 3 bytes there and 300 once parsed.
fn crowded_at(text: &[u8]) -> Option<usize> {
    let limits = [(b'{', MAX_JSON_OBJECTS), (b',', MAX_JSON_COMMAS)].into_iter();
    let passed = limits.filter(|&(mark, limit)| text.len() > limit && memchr::memchr_iter(mark, text).count() > limit);
    passed.filter_map(|(mark, limit)| memchr::memchr_iter(mark, text).nth(limit)).min()
}

/// What is wrong, without serde_json's position, which counts from the start of the value.
pub fn reworded(error: &serde_json::Error) -> InputError {
    if error.is_eof() {
        return cut_short();
    }
    let message = error.to_string();
    InputError::from_serde(message.rsplit_once(" at line ").map_or(&message, |(cause, _)| cause))
}
