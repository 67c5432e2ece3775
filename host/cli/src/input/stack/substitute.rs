//! `${VAR}` and its forms, on the raw text of a stack file. A bare `$VAR` stays, and `$$` is `$`.

use fnsmith_sdk::Diagnostic;

const MAX_NESTING: usize = 32;

type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// An error comes with its offset in `text`.
pub(super) fn variables(text: &str, environment: Environment<'_>) -> Result<String, (usize, Box<Diagnostic>)> {
    expand(text, environment, 0)
}

fn expand(text: &str, environment: Environment<'_>, depth: usize) -> Result<String, (usize, Box<Diagnostic>)> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some(dollar) = rest.find('$') {
        expanded.push_str(&rest[..dollar]);
        rest = &rest[dollar..];
        let at = text.len() - rest.len();
        if let Some(inner) = rest.strip_prefix("${") {
            let unclosed = || {
                (
                    at,
                    Diagnostic::error("this `${` is not closed")
                        .help("add the `}`, or write `$$` for a plain `$`")
                        .into(),
                )
            };
            let end = closing_brace(inner).ok_or_else(unclosed)?;
            expanded.push_str(&evaluate(&inner[..end], environment, depth).map_err(|error| (at, error.into()))?);
            rest = &inner[end + 1..];
        } else {
            expanded.push('$');
            rest = rest.strip_prefix("$$").unwrap_or(&rest[1..]);
        }
    }
    Ok(expanded + rest)
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut open = 1;
    (0..text.len()).find(|&at| {
        open += i32::from(text.as_bytes()[at..].starts_with(b"${")) - i32::from(text.as_bytes()[at] == b'}');
        open == 0
    })
}

fn evaluate(expression: &str, environment: Environment<'_>, depth: usize) -> Result<String, Diagnostic> {
    if depth > MAX_NESTING {
        return Err(
            Diagnostic::error(format!("variables run past the nesting limit of {MAX_NESTING}")).help("use fewer")
        );
    }
    let unknown = || {
        Diagnostic::error(format!("`${{{expression}}}` is no known substitution"))
            .help("write `${VAR}` or `${VAR:-default}`, or `$$` for a plain `$`")
    };
    let (name, operation) = expression
        .split_at(expression.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(expression.len()));
    if name.is_empty() {
        return Err(unknown());
    }
    let value = environment(name);
    match operation {
        "" => return Ok(value.unwrap_or_default()),
        "^^" => return Ok(value.unwrap_or_default().to_uppercase()),
        ",," => return Ok(value.unwrap_or_default().to_lowercase()),
        _ => {}
    }
    let (value, operation) = match operation.strip_prefix(':') {
        Some(operation) => (value.filter(|value| !value.is_empty()), operation),
        None => (value, operation),
    };
    let (sign, word) = operation.split_at_checked(1).ok_or_else(unknown)?;
    let word = || expand(word, environment, depth + 1).map_err(|(_, error)| *error);
    match (sign, value) {
        ("-" | "=" | "?", Some(value)) => Ok(value),
        ("-" | "=", None) | ("+", Some(_)) => word(),
        ("+", None) => Ok(String::new()),
        ("?", None) => {
            Err(Diagnostic::error(format!("`{name}` is not set: {}", word()?)).help("set it in the environment"))
        }
        _ => Err(unknown()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn forms_mean_what_they_mean_in_a_shell() {
        let environment = |name: &str| {
            [("SET", "val"), ("EMPTY", "")].iter().find(|(known, _)| *known == name).map(|(_, v)| v.to_string())
        };
        let expand = |text| super::variables(text, &environment).map_err(|(at, error)| (at, error.message));
        assert_eq!(expand("${NO-d} ${EMPTY-d}|${SET:+x} ${NO:+x}|${NO:-${SET^^}}"), Ok("d |x |VAL".into()));
        assert_eq!(expand("a ${NO:?why}"), Err((2, "`NO` is not set: why".into())));
        assert!(expand("${SET").is_err() && expand("${SETé}").is_err() && expand("${}").is_err());
    }
}
