//! A container's command is read twice: the kubelet expands `$(VAR)` and `$$`, and then the shell parses it.

use fnsmith_sdk::{Diagnostic, Result};

use crate::expansion::starts_with_name;

/// One word that reaches the program unchanged.
pub fn quote(text: &str) -> String {
    hide_dollars(&for_shell(text), |after| after.starts_with(['$', '(']))
}

/// The same, except that the kubelet still expands `$(VAR)`.
pub fn quote_expandable(text: &str) -> String {
    hide_dollars(&for_shell(text), |after| after.starts_with('$') && !starts_with_name(after.trim_start_matches('$')))
}

fn for_shell(text: &str) -> String {
    let is_plain = !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-./:=+,@%".contains(&b));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// An empty pair of quotes after `$` hides it from the kubelet, and means nothing to the shell.
/// `is_hidden` is given the text after each.
fn hide_dollars(word: &str, is_hidden: impl Fn(&str) -> bool) -> String {
    let mut hidden = String::with_capacity(word.len());
    for (index, c) in word.char_indices() {
        hidden.push(c);
        if c == '$' && is_hidden(&word[index + 1..]) {
            hidden.push_str("''");
        }
    }
    hidden
}

/// Runs `steps` in order, and stops at the first that fails.
pub fn script(steps: &[String]) -> Result<String> {
    let script = steps.join(" &&\n");
    if script.contains('\0') {
        return Err(Diagnostic::error("a value holds a NUL character, which no command can carry").help("remove it"));
    }
    Ok(script)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_kubelet_finds_nothing_to_expand() {
        assert_eq!(super::quote("$$(A) it's"), r"'$''$''(A) it'\''s'");
        assert_eq!(super::quote_expandable("$(A) $$(A) a$$b"), "'$(A) $$(A) a$''$b'");
    }
}
