//! An XML document as an owned tree whose elements know their file and line.

use roxmltree::{Document, Node, ParsingOptions};

use super::java;
use crate::model::{InputError, Origin};

/// One XML element. Names are local: a namespace prefix is dropped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Element {
    pub name: String,
    pub attributes: Vec<(String, String)>,
    /// The text directly inside, CDATA included, not trimmed.
    pub text: String,
    pub children: Vec<Element>,
    pub origin: Option<Origin>,
}

impl Element {
    /// An element with nothing in it.
    pub fn new(name: &str, origin: Option<Origin>) -> Self {
        Self { name: name.into(), origin, ..Self::default() }
    }

    /// Reads a document and returns its top element.
    pub fn parse(text: &str, file: &Origin) -> Result<Self, InputError> {
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(text, options).map_err(|error| {
            InputError::new(format!("malformed XML: {error}")).at(file.at_line(error.pos().row as usize))
        })?;
        let line_ends: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let origin_of = |offset: usize| file.at_line(line_ends.partition_point(|&end| end < offset) + 1);
        Ok(Self::copy_of(document.root_element(), &origin_of))
    }

    fn copy_of(node: Node<'_, '_>, origin_of: &impl Fn(usize) -> Origin) -> Self {
        Self {
            name: node.tag_name().name().into(),
            attributes: node.attributes().map(|each| (each.name().into(), each.value().into())).collect(),
            text: node.children().filter(Node::is_text).filter_map(|child| child.text()).collect(),
            children: node.children().filter(Node::is_element).map(|child| Self::copy_of(child, origin_of)).collect(),
            origin: Some(origin_of(node.range().start)),
        }
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// The last child of this name, which is the one that Hadoop obeys.
    pub fn child(&self, name: &str) -> Option<&Element> {
        self.children.iter().rfind(|child| child.name == name)
    }

    /// The text without the blanks around it.
    pub fn trimmed_text(&self) -> &str {
        java::trim(&self.text)
    }

    /// An error that names this element and its place.
    pub fn error(&self, cause: impl std::fmt::Display) -> InputError {
        InputError::new(format!("<{}>: {cause}", self.name)).at(self.origin.clone())
    }
}
