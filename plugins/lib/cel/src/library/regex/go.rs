//! Rewrites a regular expression from Go's syntax, which Kubernetes uses, to that of the `regex` crate.
//!
//! In Go, `\d`, `\s`, `\w` and `\b` are ASCII, `\Q…\E` quotes, and `\101` is octal. A `{` that starts no count is
//! itself, and so are `[`, `&&`, `--` and `~~` in a class. What only the crate knows, such as `(?x)`, passes through.

const MAX_COUNT: u32 = 1000;

type Translated<T> = Result<T, &'static str>;

pub(super) fn translate(pattern: &str) -> Translated<String> {
    let mut reader = Reader(pattern);
    let mut translated = String::new();
    while let Some(c) = reader.next() {
        translated += &match c {
            '\\' if reader.skip("Q") => regex::escape(reader.until("\\E")),
            '\\' => reader.escape()?.written(),
            '[' => reader.class()?,
            '{' => reader.count()?,
            other => other.into(),
        };
    }
    Ok(translated)
}

enum Atom {
    Char(char),
    /// A class or an assertion, in the crate's syntax.
    Other(String),
}

impl Atom {
    fn written(self) -> String {
        match self {
            Self::Char(c) => format!("\\x{{{:x}}}", u32::from(c)),
            Self::Other(text) => text,
        }
    }
}

/// The rest of the pattern.
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.0.chars().next()?;
        self.0 = &self.0[c.len_utf8()..];
        Some(c)
    }

    fn skip(&mut self, prefix: &str) -> bool {
        let rest = self.0.strip_prefix(prefix);
        self.0 = rest.unwrap_or(self.0);
        rest.is_some()
    }

    /// The text before `end`, which is dropped, or else all the rest.
    fn until(&mut self, end: &str) -> &'a str {
        let (before, after) = self.0.split_once(end).unwrap_or((self.0, ""));
        self.0 = after;
        before
    }

    /// Reads what follows a `{`.
    fn count(&mut self) -> Translated<String> {
        let is_number = |text: &str| {
            !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit()) && (text == "0" || !text.starts_with('0'))
        };
        let inner = self.0.split_once('}').map_or("", |(inner, _)| inner);
        let (least, most) = inner.split_once(',').unwrap_or((inner, ""));
        if !is_number(least) || !most.is_empty() && !is_number(most) {
            return Ok("\\{".into());
        }
        if [least, most].iter().any(|count| count.parse().is_ok_and(|count: u32| count > MAX_COUNT)) {
            return Err("a count is above 1000");
        }
        Ok(format!("{{{}}}", self.until("}")))
    }

    /// Reads what follows a `[`.
    fn class(&mut self) -> Translated<String> {
        let mut class = String::from(if self.skip("^") { "[^" } else { "[" });
        loop {
            let first = self.class_item()?;
            let is_range = matches!(first, Atom::Char(_)) && !self.0.starts_with("-]") && self.skip("-");
            class += &first.written();
            if is_range {
                class += &format!("-{}", self.class_item()?.written());
            }
            // A `]` that comes first is itself.
            if self.skip("]") {
                return Ok(class + "]");
            }
        }
    }

    fn class_item(&mut self) -> Translated<Atom> {
        match self.next().ok_or("a `[` is not closed")? {
            '\\' => self.escape(),
            '[' if self.0.starts_with(':') && self.0[1..].contains(":]") => {
                let name = self.until(":]");
                let names = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
                let is_known = names.split(' ').any(|known| known == name.trim_start_matches([':', '^']));
                if is_known { Ok(Atom::Other(format!("[{name}:]"))) } else { Err("a class has an unknown name") }
            }
            c => Ok(Atom::Char(c)),
        }
    }

    /// Reads what follows a `\`.
    fn escape(&mut self) -> Translated<Atom> {
        let c = self.next().ok_or("it ends with a `\\`")?;
        let not = if c.is_ascii_uppercase() { "^" } else { "" };
        Ok(match c {
            'd' | 'D' => Atom::Other(format!("[{not}0-9]")),
            's' | 'S' => Atom::Other(format!("[{not}\\t\\n\\f\\r\\x20]")),
            'w' | 'W' => Atom::Other(format!("[{not}0-9A-Za-z_]")),
            'b' | 'B' => Atom::Other(format!("(?-u:\\{c})")),
            'p' | 'P' if self.skip("{^") => Atom::Other(format!("[^\\{c}{{{}}}]", self.until("}"))),
            'p' | 'P' if self.skip("{") => Atom::Other(format!("\\{c}{{{}}}", self.until("}"))),
            'p' | 'P' => Atom::Other(format!("\\{c}{}", self.next().unwrap_or_default())),
            'x' | 'u' | 'U' if self.skip("{") => character(self.until("}"), 16)?,
            'x' => character(self.digits(2)?, 16)?,
            'u' => character(self.digits(4)?, 16)?,
            'U' => character(self.digits(8)?, 16)?,
            '0'..='9' => self.octal(c)?,
            'a' => Atom::Char('\x07'),
            'f' => Atom::Char('\x0c'),
            'n' => Atom::Char('\n'),
            'r' => Atom::Char('\r'),
            't' => Atom::Char('\t'),
            'v' => Atom::Char('\x0b'),
            _ if c.is_ascii_punctuation() || c == ' ' => Atom::Char(c),
            _ => Atom::Other(format!("\\{c}")),
        })
    }

    fn digits(&mut self, count: usize) -> Translated<&'a str> {
        let (digits, rest) = self.0.split_at_checked(count).ok_or("an escape has too few digits")?;
        self.0 = rest;
        Ok(digits)
    }

    fn octal(&mut self, first: char) -> Translated<Atom> {
        let count = self.0.chars().take(2).take_while(|c| c.is_digit(8)).count();
        if first != '0' && count == 0 {
            return Err("it cannot refer back to a group");
        }
        character(&format!("{first}{}", self.digits(count)?), 8)
    }
}

fn character(digits: &str, radix: u32) -> Translated<Atom> {
    let code = u32::from_str_radix(digits, radix).ok();
    code.and_then(char::from_u32).map(Atom::Char).ok_or("an escape names no character")
}
