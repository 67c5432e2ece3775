//! Kubernetes's rules for names and labels. Each check's error states the rule that was broken.
//!
//! ```
//! use fnsmith_sdk::names;
//!
//! assert!(names::service_name("echo").is_ok());
//! assert!(names::service_name("1st").is_err());
//! assert!(names::label_key("app.kubernetes.io/name").is_ok());
//! ```

/// `Ok`, or the rule in words.
pub type Check = Result<(), &'static str>;

fn check(holds: bool, rule: &'static str) -> Check {
    if holds { Ok(()) } else { Err(rule) }
}

fn is_word(text: &str, edge: fn(u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(|&b| edge(b))
        && bytes.last().is_some_and(|&b| edge(b))
        && bytes.iter().all(|&b| edge(b) || inner.contains(&b))
}

fn is_dns_word(text: &str) -> bool {
    is_word(text, |b| b.is_ascii_lowercase() || b.is_ascii_digit(), b"-")
}

fn is_label_word(text: &str) -> bool {
    text.len() <= 63 && is_word(text, |b| b.is_ascii_alphanumeric(), b"-_.")
}

/// The name of a namespace, container or volume.
pub fn dns_label(text: &str) -> Check {
    check(
        text.len() <= 63 && is_dns_word(text),
        "use 1 to 63 lower-case letters, digits and `-`, with a letter or digit at each end",
    )
}

/// The name of a Service.
pub fn service_name(text: &str) -> Check {
    check(
        dns_label(text).is_ok() && text.starts_with(|c: char| c.is_ascii_lowercase()),
        "use 1 to 63 lower-case letters, digits and `-`, starting with a letter and not ending in `-`",
    )
}

/// The name of most objects, such as a Secret.
pub fn object_name(text: &str) -> Check {
    check(
        text.len() <= 253 && text.split('.').all(is_dns_word),
        "use 1 to 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each end",
    )
}

/// The key of a label or annotation.
pub fn label_key(text: &str) -> Check {
    let valid = match text.split_once('/') {
        Some((prefix, name)) => object_name(prefix).is_ok() && is_label_word(name),
        None => is_label_word(text),
    };
    check(
        valid,
        "use 1 to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end, after an optional `domain/`",
    )
}

/// The value of a label.
pub fn label_value(text: &str) -> Check {
    check(
        text.is_empty() || is_label_word(text),
        "use up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end",
    )
}
