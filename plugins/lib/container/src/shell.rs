//! A container's command is read twice: the kubelet expands `$(VAR)` and `$$`, and then the shell parses it.

use fnsmith_sdk::{Diagnostic, Result};

/// One word that reaches the program unchanged.
pub fn quote(text: &str) -> String {
    // An empty pair of quotes after `$` hides it from the kubelet, and means nothing to the shell.
    let quoted = quote_expandable(text);
    let mut word = String::with_capacity(quoted.len());
    for c in quoted.chars() {
        if word.ends_with('$') && matches!(c, '$' | '(') {
            word.push_str("''");
        }
        word.push(c);
    }
    word
}

/// One word, in which the kubelet still expands `$(VAR)`.
pub fn quote_expandable(text: &str) -> String {
    let is_plain = !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-./:=+,@%".contains(&b));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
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
        assert_eq!(super::quote_expandable("$(A)"), "'$(A)'");
    }
}
