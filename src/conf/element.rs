//! An XML document as an owned tree whose elements know their file and line.

use roxmltree::{Document, Error, Node, ParsingOptions};

use super::java;
use crate::model::{InputError, Origin};

/// The most elements, comments and runs of text in one file.
const MAX_NODES: u32 = 3_000_000;
/// The parser copies every namespace in scope to each element that declares one.
const MAX_NAMESPACES: usize = 2000;
/// The parser compares each attribute of an element with all those before it.
const MAX_ATTRIBUTES: u32 = 50;

/// Said of a name or value that did not survive decoding. Descriptions and comments may hold anything.
pub(super) const NOT_UNICODE: &str = "the text is not valid UTF-8: save the file in that encoding";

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
    /// The deepest nesting that is read.
    const MAX_DEPTH: usize = 100;

    /// An element with nothing in it.
    pub fn new(name: &str, origin: Option<Origin>) -> Self {
        Self { name: name.into(), origin, ..Self::default() }
    }

    /// Reads a document and returns its top element.
    pub fn parse(text: &str, file: &Origin) -> Result<Self, InputError> {
        let line_ends: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let origin_of = |offset: usize| file.at_line(line_ends.partition_point(|&end| end < offset) + 1);
        if let Some((offset, _)) = text.match_indices("xmlns").nth(MAX_NAMESPACES) {
            let error = InputError::new(format!("the limit is {MAX_NAMESPACES} XML namespace declarations in a file"));
            return Err(error.at(origin_of(offset)).help("declare the namespace once, on the top element"));
        }
        // Entities can multiply a small file into gigabytes, and can name other files.
        let allow_dtd = !text.contains("<!ENTITY");
        let options = ParsingOptions {
            allow_dtd,
            nodes_limit: MAX_NODES,
            attributes_limit: MAX_ATTRIBUTES,
            ..ParsingOptions::default()
        };
        let document = Document::parse_with_options(text, options).map_err(|error| match error {
            Error::DtdDetected => InputError::new("XML entities are not supported")
                .at(text.find("<!ENTITY").map(origin_of))
                .help("write their text in place, or use ${name} or xi:include"),
            Error::NodesLimitReached => {
                InputError::new(format!("the limit is {MAX_NODES} XML nodes in a file")).at(file.clone())
            }
            Error::AttributesLimitReached => {
                InputError::new(format!("the limit is {MAX_ATTRIBUTES} attributes of an XML element")).at(file.clone())
            }
            Error::UnclosedRootNode | Error::UnexpectedEndOfStream => {
                InputError::new("the XML ends too early: is the file cut short?").at(origin_of(text.trim_end().len()))
            }
            _ => InputError::new(format!("malformed XML: {error}")).at(file.at_line(error.pos().row as usize)),
        })?;
        Self::copy_of(document.root_element(), 1, &origin_of)
    }

    fn copy_of(node: Node<'_, '_>, depth: usize, origin_of: &impl Fn(usize) -> Origin) -> Result<Self, InputError> {
        let mut element = Self::new(node.tag_name().name(), Some(origin_of(node.range().start)));
        if depth > Self::MAX_DEPTH {
            return Err(element.error(format!("elements are nested deeper than the limit of {}", Self::MAX_DEPTH)));
        } else if node.attributes().any(|each| each.value().contains(char::REPLACEMENT_CHARACTER)) {
            return Err(element.error(NOT_UNICODE));
        }
        element.attributes = node.attributes().map(|each| (each.name().into(), each.value().into())).collect();
        element.text = node.children().filter(Node::is_text).filter_map(|child| child.text()).collect();
        for child in node.children().filter(Node::is_element) {
            element.children.push(Self::copy_of(child, depth + 1, origin_of)?);
        }
        Ok(element)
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
