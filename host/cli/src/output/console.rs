//! Stdout and stderr. Colour follows the terminal and `NO_COLOR`.

use std::io::{self, Write};

/// Unlike `print!`, this does not panic on a closed pipe.
pub(crate) fn print(text: &str) -> io::Result<()> {
    anstream::stdout().write_all(text.as_bytes())
}

/// A line on stderr. A closed stderr is no failure.
pub(crate) fn note(line: &str) {
    let _ = writeln!(anstream::stderr(), "{line}");
}
