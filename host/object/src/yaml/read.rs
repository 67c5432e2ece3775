//! From text to [`Node`]s, within limits on nesting and on aliases.

use std::{collections::HashMap, ops::Range};

use granit_parser::{Event, Parser, ScalarStyle, Span};

use super::node::{Content, Fields, Key, Node};

/// Real manifests nest some 15 deep, and CRDs 40.
const MAX_DEPTH: usize = 100;
/// What one document's aliases may expand to. Every 64 bytes of text count as one more node.
const MAX_ALIAS_NODES: usize = 250_000;

/// What is wrong, and where in the text.
#[derive(Clone, Debug)]
pub struct Error {
    pub message: String,
    pub help: &'static str,
    pub span: Range<usize>,
}

/// Cuts a stream before each `---` line, so that one bad document does not hide the others.
pub fn documents(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let (mut start, mut offset, mut in_directives) = (0, 0, false);
    for line in text.split_inclusive('\n') {
        let marker = line.strip_prefix("---").is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace));
        let directive = line.starts_with("%YAML ") || line.starts_with("%TAG ");
        if (marker || directive) && !in_directives && offset > start {
            ranges.push(start..offset);
            start = offset;
        }
        in_directives = directive || (in_directives && !marker);
        offset += line.len();
    }
    ranges.push(start..offset);
    ranges
}

/// Reads text that holds at most one document.
pub fn read(text: &str) -> Result<Option<Node<'_>>, Error> {
    let mut nodes = read_all(text)?.into_iter();
    match (nodes.next(), nodes.next()) {
        (_, Some(second)) => {
            Err(Error { message: "a second document begins here".into(), help: "keep one", span: second.span })
        }
        (first, None) => Ok(first),
    }
}

/// Reads every document that is not empty.
pub fn read_all(text: &str) -> Result<Vec<Node<'_>>, Error> {
    let mut options = granit_parser::Options::default();
    options.set_emit_comments(false);
    let mut reader = Reader {
        parser: Parser::new_from_str_with_options(text, options),
        anchors: HashMap::new(),
        expanded: 0,
        end: 0,
    };
    let mut nodes = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(nodes),
            (event, span) if event.is_node() => {
                let node = reader.node(event, span, 0)?;
                let is_null = matches!(node.content, Content::Scalar { .. }) && node.to_value().is_null();
                nodes.extend((!is_null).then_some(node));
            }
            _ => {}
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, granit_parser::StrInput<'a>>,
    anchors: HashMap<usize, Node<'a>>,
    expanded: usize,
    /// Of the last event.
    end: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Range<usize>), Error> {
        let help = "check the indentation and the quotes, and use spaces, not tabs";
        match self.parser.next() {
            Some(Ok((event, span))) => {
                let span = Span::byte_range(&span).unwrap_or_default();
                self.end = span.end;
                Ok((event, span))
            }
            Some(Err(error)) => {
                let at = error.marker().byte_offset().unwrap_or(0);
                let message = match error.info() {
                    info if info.contains("recursion") || info.contains("nesting") => too_deep(),
                    info => format!("invalid YAML: {info}"),
                };
                Err(Error { message, help, span: at..at })
            }
            None => Err(Error { message: "the YAML ends early".into(), help, span: 0..0 }),
        }
    }

    fn node(&mut self, event: Event<'a>, span: Range<usize>, depth: usize) -> Result<Node<'a>, Error> {
        if depth > MAX_DEPTH {
            return Err(Error { message: too_deep(), help: "flatten the document", span });
        }
        let anchor = event.anchor_id().filter(|id| *id != 0);
        let content = match event {
            Event::Scalar { value, style, tag, .. } => {
                let plain = matches!(style, ScalarStyle::Plain { .. })
                    && tag.is_none_or(|tag| !tag.is_yaml_core_schema_tag("str"));
                Content::Scalar { text: value, plain }
            }
            Event::SequenceStart { .. } => Content::List(self.list(depth)?),
            Event::MappingStart { .. } => Content::Map(self.map(depth)?),
            other => {
                let Some(node) = other.alias_id().and_then(|id| self.anchors.get(&id)) else {
                    return Err(Error {
                        message: "this alias refers to itself".into(),
                        help: "write the value out",
                        span,
                    });
                };
                self.expanded += node.weight(depth);
                self.check_expansion(&span)?;
                return Ok(self.anchors[&other.alias_id().unwrap_or_default()].clone());
            }
        };
        let node = Node { span, end: self.end, content };
        if let Some(id) = anchor {
            self.expanded += node.weight(depth);
            self.check_expansion(&node.span)?;
            self.anchors.insert(id, node.clone());
        }
        Ok(node)
    }

    fn check_expansion(&self, span: &Range<usize>) -> Result<(), Error> {
        if self.expanded <= MAX_ALIAS_NODES {
            return Ok(());
        }
        let message =
            format!("aliases run past the alias expansion limit of {MAX_ALIAS_NODES} nodes and {MAX_DEPTH} levels");
        Err(Error { message, help: "use fewer or smaller aliases", span: span.clone() })
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Node<'a>>, Error> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(items),
                (event, span) => items.push(self.node(event, span, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Fields<'a>, Error> {
        let mut fields = Fields::new();
        let mut merged = Vec::new();
        loop {
            let key = match self.next()? {
                (Event::MappingEnd { .. }, _) => break,
                (event, span) => self.node(event, span, depth + 1)?,
            };
            let (event, span) = self.next()?;
            let value = self.node(event, span, depth + 1)?;
            match key.content {
                Content::Scalar { text, plain: true } if text == "<<" => match value.content {
                    Content::List(sources) => merged.extend(sources),
                    _ => merged.push(value),
                },
                Content::Scalar { text, .. } if fields.contains_key(&text) => {
                    return Err(Error {
                        message: format!("duplicate key `{text}`"),
                        help: "keep one of the two",
                        span: key.span,
                    });
                }
                Content::Scalar { text, plain } => drop(fields.insert(text, (Key { span: key.span, plain }, value))),
                _ => {
                    return Err(Error {
                        message: "a key must be text".into(),
                        help: "quote a value that starts with `{`",
                        span: key.span,
                    });
                }
            }
        }
        for source in merged {
            let Content::Map(inherited) = source.content else {
                return Err(Error {
                    message: "`<<` merges only maps".into(),
                    help: "point the alias at a map",
                    span: source.span,
                });
            };
            for (key, field) in inherited {
                fields.entry(key).or_insert(field);
            }
        }
        Ok(fields)
    }
}

fn too_deep() -> String {
    format!("the document runs past the nesting limit of {MAX_DEPTH} levels")
}

impl Node<'_> {
    fn weight(&self, depth: usize) -> usize {
        match &self.content {
            _ if depth > MAX_DEPTH => MAX_ALIAS_NODES + 1,
            Content::Scalar { text, .. } => 1 + text.len() / 64,
            Content::List(items) => 1 + items.iter().map(|item| item.weight(depth + 1)).sum::<usize>(),
            Content::Map(fields) => {
                1 + fields.iter().map(|(key, (_, node))| key.len() / 64 + node.weight(depth + 1)).sum::<usize>()
            }
        }
    }
}
