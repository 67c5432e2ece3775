//! What commands print: results on stdout, and warnings and errors on stderr.

pub(crate) mod console;
pub(crate) mod explain;
pub(crate) mod format;
pub(crate) mod message;
pub(crate) mod reporter;
mod sarif;
pub(crate) mod table;
pub(crate) mod visible;
