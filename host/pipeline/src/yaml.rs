//! YAML as kubectl reads it, with the place and source text of every value; and YAML that reads back unchanged.

mod read;
mod scalar;
mod write;

pub use read::{Error, MAX_ALIAS_NODES, MAX_DEPTH, Node, documents, read, read_all};
pub use write::{Step, to_string, write_lines};
