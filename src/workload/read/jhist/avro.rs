//! Just enough of Avro's binary encoding to pick named fields out of records and step over the rest.
//!
//! Most of a history file is counters, which a general decoder would build in memory only for us to drop.

use std::io::{BufRead, Read};

use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use crate::model::InputError;
use crate::workload::limits::{self, MAX_AVRO_DEPTH, MAX_AVRO_PARTS, MAX_AVRO_SCHEMA_BYTES, MAX_LINE_BYTES};
use crate::workload::read::input::{cut_short, unreadable};
use crate::workload::read::json::reworded;

/// Fields are reported from the outer record and from the record within it.
const REPORTED_RECORDS: usize = 2;

pub enum Value {
    Number(i64),
    /// A string, or the symbol of an enum.
    Text(String),
}

/// Types refer to each other by position. Each comes after its parts, so none can contain itself.
#[derive(Default)]
pub struct Schema {
    types: Vec<Type>,
    named: FxHashMap<String, usize>,
    root: usize,
}

enum Type {
    Null,
    /// An int, a long or a boolean.
    Number,
    Fixed(u64),
    /// A string or bytes.
    Text,
    Enum(Vec<String>),
    Array(usize),
    Map(usize),
    Union(Vec<usize>),
    Record(Vec<(String, usize)>),
}

fn damaged() -> InputError {
    InputError::new("the data does not fit the file's Avro schema").help("copy the file again, in binary mode")
}

impl Schema {
    pub fn parse(text: &[u8]) -> Result<Self, InputError> {
        limits::at_most(text.len(), MAX_AVRO_SCHEMA_BYTES, "bytes in an Avro schema")?;
        let mut schema = Self::default();
        let json = serde_json::from_slice(text).map_err(|error| reworded(&error))?;
        schema.root = schema.add(&json).ok_or_else(|| InputError::new("this is not an Avro schema"))?;
        Ok(schema)
    }

    fn add(&mut self, json: &Json) -> Option<usize> {
        let short = |name: &Json| Some(name.as_str()?.rsplit('.').next()?.to_owned());
        let kind = if json.is_object() { &json["type"] } else { json };
        let parsed = match kind.as_str() {
            Some("null") => Type::Null,
            Some("int" | "long" | "boolean") => Type::Number,
            Some("float") => Type::Fixed(4),
            Some("double") => Type::Fixed(8),
            Some("fixed") => Type::Fixed(json["size"].as_u64()?),
            Some("string" | "bytes") => Type::Text,
            Some("enum") => Type::Enum(json["symbols"].as_array()?.iter().map(short).collect::<Option<_>>()?),
            Some("array") => Type::Array(self.add(json.get("items")?)?),
            Some("map") => Type::Map(self.add(json.get("values")?)?),
            Some("record") => {
                let fields = json["fields"].as_array()?.iter();
                let fields = fields.map(|field| short(&field["name"]).zip(self.add(&field["type"])));
                Type::Record(fields.collect::<Option<_>>()?)
            }
            Some(_) => return self.named.get(&short(kind)?).copied(),
            None => Type::Union(kind.as_array()?.iter().map(|branch| self.add(branch)).collect::<Option<_>>()?),
        };
        self.named.extend(short(&json["name"]).map(|name| (name, self.types.len())));
        self.types.push(parsed);
        Some(self.types.len() - 1)
    }

    /// Reads one value, calling `field` with each plain field near its top. Returns false at the end of the input.
    pub fn read(&self, input: &mut impl BufRead, field: &mut impl FnMut(&str, Value)) -> Result<bool, InputError> {
        if input.fill_buf().map_err(|error| unreadable(&error))?.is_empty() {
            return Ok(false);
        }
        let mut decoder = Decoder { types: &self.types, input, field, bytes: 0, parts: 0 };
        decoder.value(self.root, "", Some(0), 0)?;
        if decoder.bytes == 0 { Err(damaged()) } else { Ok(true) }
    }
}

struct Decoder<'a, R, F> {
    types: &'a [Type],
    input: &'a mut R,
    field: &'a mut F,
    bytes: usize,
    /// Parts that take no bytes could otherwise repeat without end.
    parts: usize,
}

impl<R: BufRead, F: FnMut(&str, Value)> Decoder<'_, R, F> {
    /// `records` counts the records around the value, and is `None` where nothing is reported any more.
    fn value(&mut self, kind: usize, name: &str, records: Option<usize>, depth: usize) -> Result<(), InputError> {
        self.parts += 1;
        if depth > MAX_AVRO_DEPTH || self.parts > MAX_AVRO_PARTS * (self.bytes + 1) {
            return Err(damaged());
        }
        match &self.types[kind] {
            Type::Null => {}
            Type::Number => {
                let number = self.number()?;
                records.inspect(|_| (self.field)(name, Value::Number(number)));
            }
            Type::Fixed(size) => self.skip(*size)?,
            Type::Text if records.is_some() => {
                let text = self.text()?;
                (self.field)(name, Value::Text(text));
            }
            Type::Text => self.skip_text()?,
            Type::Enum(symbols) => {
                let symbol = self.choice(symbols)?;
                records.inspect(|_| (self.field)(name, Value::Text(symbol.clone())));
            }
            Type::Array(item) => self.blocks(|decoder| decoder.value(*item, "", None, depth + 1))?,
            Type::Map(item) => {
                self.blocks(|decoder| decoder.skip_text().and_then(|()| decoder.value(*item, "", None, depth + 1)))?;
            }
            Type::Union(branches) => {
                let branch = *self.choice(branches)?;
                self.value(branch, name, records, depth + 1)?;
            }
            Type::Record(fields) => {
                let records = records.map(|count| count + 1).filter(|&count| count <= REPORTED_RECORDS);
                fields.iter().try_for_each(|(name, kind)| self.value(*kind, name, records, depth + 1))?;
            }
        }
        Ok(())
    }

    fn blocks(&mut self, mut item: impl FnMut(&mut Self) -> Result<(), InputError>) -> Result<(), InputError> {
        loop {
            match self.number()? {
                0 => return Ok(()),
                // A negative count is followed by the block's size.
                ..0 => self.skip_text()?,
                count => (0..count).try_for_each(|_| item(self))?,
            }
        }
    }

    fn choice<'s, T>(&mut self, options: &'s [T]) -> Result<&'s T, InputError> {
        usize::try_from(self.number()?).ok().and_then(|position| options.get(position)).ok_or_else(damaged)
    }

    /// Seven bits a byte, lowest first, with the sign in the lowest bit of all.
    #[inline]
    fn number(&mut self) -> Result<i64, InputError> {
        let mut zigzag = 0u64;
        for shift in (0..64).step_by(7) {
            let byte = *self.input.fill_buf().map_err(|error| unreadable(&error))?.first().ok_or_else(cut_short)?;
            self.input.consume(1);
            self.bytes += 1;
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
            }
        }
        Err(damaged())
    }

    fn length(&mut self) -> Result<u64, InputError> {
        u64::try_from(self.number()?).ok().filter(|&length| length <= MAX_LINE_BYTES as u64).ok_or_else(damaged)
    }

    fn text(&mut self) -> Result<String, InputError> {
        let (length, mut bytes) = (self.length()?, Vec::new());
        let read = self.input.by_ref().take(length).read_to_end(&mut bytes).map_err(|error| unreadable(&error))?;
        self.bytes += read;
        if read as u64 == length { Ok(String::from_utf8_lossy_owned(bytes)) } else { Err(cut_short()) }
    }

    fn skip_text(&mut self) -> Result<(), InputError> {
        let length = self.length()?;
        self.skip(length)
    }

    fn skip(&mut self, mut bytes: u64) -> Result<(), InputError> {
        while bytes > 0 {
            let buffered = self.input.fill_buf().map_err(|error| unreadable(&error))?.len();
            let step = Some(bytes.min(buffered as u64) as usize).filter(|&step| step > 0).ok_or_else(cut_short)?;
            self.input.consume(step);
            self.bytes += step;
            bytes -= step as u64;
        }
        Ok(())
    }
}
