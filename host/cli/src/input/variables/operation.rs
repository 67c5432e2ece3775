//! What `${VAR…}` can do to a value. The results are those of faas-cli, also where a shell's differ.

use regex::Regex;

/// `${VAR:offset}` and `${VAR:offset:length}`, in bytes. A number that is none gives the whole value.
pub(super) fn substring(value: &str, offset: &str, length: Option<&str>) -> Result<String, &'static str> {
    let (Ok(offset), Ok(length)) = (offset.parse::<isize>(), length.map(str::parse::<isize>).transpose()) else {
        return Ok(value.into());
    };
    let start = if offset < 0 { value.len().saturating_add_signed(offset) } else { offset.unsigned_abs() };
    let length = length.map(usize::try_from).transpose().map_err(|_| "its length is below zero")?;
    let end = length.map_or(value.len(), |length| start.saturating_add(length));
    Ok(value[value.floor_char_boundary(start)..value.floor_char_boundary(end)].into())
}

/// `${VAR/old/new}`, with `//` for every place, `/#` for the start and `/%` for the end. `old` is no pattern.
pub(super) fn replace(value: &str, operator: &str, old: &str, new: Option<&str>) -> String {
    match (operator, new) {
        ("/", _) => value.replacen(old, new.unwrap_or_default(), 1),
        ("//", _) => value.replace(old, new.unwrap_or_default()),
        ("/#", Some(new)) => value.strip_prefix(old).map_or(value.into(), |rest| format!("{new}{rest}")),
        (_, Some(new)) => value.strip_suffix(old).map_or(value.into(), |rest| format!("{rest}{new}")),
        (_, None) => value.into(),
    }
}

/// `^` and `,` change the first letter, and `^^` and `,,` all.
pub(super) fn change_case(value: &str, operator: &str) -> String {
    let count = if operator.len() == 1 { 1 } else { usize::MAX };
    let mut chars = value.chars();
    let changed: String = match operator.starts_with('^') {
        true => chars.by_ref().take(count).flat_map(char::to_uppercase).collect(),
        false => chars.by_ref().take(count).flat_map(char::to_lowercase).collect(),
    };
    changed + chars.as_str()
}

/// `#` takes the shortest match off the start and `##` the longest; `%` and `%%` take it off the end.
pub(super) fn trim(value: &str, operator: &str, pattern: &str) -> String {
    let is_longest = operator.len() == 2;
    if operator.starts_with('#') {
        return trim_start(value, pattern, is_longest).into();
    }
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    reversed(trim_start(&reversed(value), &reversed(pattern), is_longest))
}

/// A pattern that is malformed takes nothing off.
fn trim_start<'a>(value: &'a str, pattern: &str, is_longest: bool) -> &'a str {
    // An empty match does not count, so stars alone take one character at the least.
    let pattern = if !pattern.is_empty() && pattern.chars().all(|c| c == '*') { "?*" } else { pattern };
    let found = as_regex(pattern, is_longest).and_then(|regex| regex.find(value));
    &value[found.map_or(0, |found| found.end())..]
}

/// A pattern has `*`, `?`, `[a-z]`, `[^a]` and `\`.
fn as_regex(pattern: &str, is_greedy: bool) -> Option<Regex> {
    let literal = |c: char| format!("\\x{{{:x}}}", u32::from(c));
    let (mut regex, mut is_in_class) = (String::from("(?s)^"), false);
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match (c, is_in_class) {
            ('\\', _) => regex += &literal(chars.next()?),
            ('*', false) => regex += if is_greedy { ".*" } else { ".*?" },
            ('?', false) => regex.push('.'),
            ('[', false) | (']', true) => {
                regex.push(c);
                is_in_class = !is_in_class;
            }
            ('^', true) if regex.ends_with('[') => regex.push(c),
            ('-', true) if regex.ends_with('}') && !chars.as_str().starts_with([']', '-']) => regex.push(c),
            ('-', true) => return None,
            _ => regex += &literal(c),
        }
    }
    Regex::new(&regex).ok()
}
