//! Shows each change once, under the Functions that have it, also where their values differ.

use std::{cmp::Reverse, collections::HashMap, hash::Hash};

use fnsmith_builtins::CATALOGUE;
use fnsmith_object::ObjectRef;

use super::{
    entries::{self, Entry, Row, Sign},
    outlook::FunctionOutlook,
};

const NAMES_SHOWN: usize = 5;
const VALUES_SHOWN: usize = 5;
const NAME: &str = "<name>";

/// All that just these Functions have in common. A Function may be in several.
pub(super) struct Section {
    pub(super) heading: String,
    /// Such as ` (pods restart)`.
    pub(super) remark: String,
    pub(super) lines: Vec<Line>,
}

pub(super) struct Line {
    pub(super) sign: Sign,
    /// 0 for a child or a remark, 1 for a field, and 2 for one of a field's values.
    pub(super) depth: usize,
    pub(super) text: String,
}

/// One Function's entry.
type Member<'a> = (&'a FunctionOutlook, &'a Entry);

/// The section with the most Functions comes first.
pub(super) fn of(outlooks: &[FunctionOutlook]) -> Vec<Section> {
    let by_field = entries::kinds_of_many_shapes(outlooks);
    let entries: Vec<_> = outlooks.iter().map(|outlook| entries::of(outlook, &by_field)).collect();
    let mut keyed = Vec::new();
    for (outlook, entries) in outlooks.iter().zip(&entries) {
        // With the name hidden, two entries of one Function may read the same.
        let mut seen: HashMap<_, usize> = HashMap::new();
        for entry in entries {
            let shape = shape(entry, &outlook.function.name);
            let turn = *seen.entry(shape.clone()).and_modify(|turn| *turn += 1).or_default();
            keyed.push(((shape, turn), (outlook, entry)));
        }
    }
    let alike = grouped(keyed).into_iter().map(|(_, members)| members);
    let functions_of =
        |members: &[Member<'_>]| members.iter().map(|(outlook, _)| outlook.function.key()).collect::<Vec<_>>();
    let mut by_functions = grouped(alike.map(|members| (functions_of(&members), members)));
    by_functions.sort_by_key(|(functions, _)| Reverse(functions.len()));
    by_functions.iter().map(|(_, shared)| section(shared)).collect()
}

/// The values of each key, with the keys in the order in which they first come.
fn grouped<K: Clone + Eq + Hash, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let (mut groups, mut positions) = (Vec::new(), HashMap::new());
    for (key, value) in pairs {
        let position = *positions.entry(key.clone()).or_insert(groups.len());
        if position == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[position].1.push(value);
    }
    groups
}

/// All of an entry but its values.
fn shape(entry: &Entry, name: &str) -> Vec<(Sign, String)> {
    let labels = entry.rows.iter().map(|row| (row.sign, &row.label));
    let all = [(entry.sign, &entry.heading)].into_iter().chain(labels);
    all.map(|(sign, text)| (sign, without_name(text, name))).collect()
}

/// `shared` has, for each entry, the same Functions' versions of it.
fn section(shared: &[Vec<Member<'_>>]) -> Section {
    let functions: Vec<_> = shared[0].iter().map(|(outlook, _)| *outlook).collect();
    let shown = |text: &str| match functions[..] {
        [_] => text.into(),
        _ => without_name(text, &functions[0].function.name),
    };
    let by_heading = shared.iter().map(|members| ((members[0].1.sign, shown(&members[0].1.heading)), members));
    let mut lines = Vec::new();
    for ((sign, text), entries) in grouped(by_heading) {
        lines.push(Line { sign, depth: 0, text });
        for members in entries {
            for (index, Row { sign, label, value }) in members[0].1.rows.iter().enumerate() {
                let values = values(members, index);
                let value = if values.is_empty() { shown(value) } else { "<differs>".into() };
                lines.push(Line { sign: *sign, depth: 1, text: shown(label) + &value });
                lines.extend(values.into_iter().map(|text| Line { sign: *sign, depth: 2, text }));
            }
        }
    }
    let remark = match functions.iter().filter(|outlook| outlook.restarts()).count() {
        0 => String::new(),
        count if count == functions.len() => " (pods restart)".into(),
        count => format!(" (pods restart in {count})"),
    };
    let heading = match functions[..] {
        [only] if !CATALOGUE.is_companion(&only.function.group_kind()) => format!("Function {}", names(&functions, 1)),
        [_] => names(&functions, 1),
        _ => format!("{} Functions: {}", functions.len(), names(&functions, NAMES_SHOWN)),
    };
    Section { heading, remark, lines }
}

/// The most common values of one row, each with who has it. There are none if all have the same.
fn values(members: &[Member<'_>], row: usize) -> Vec<String> {
    let own = |(outlook, entry): &Member<'_>| without_name(&entry.rows[row].value, &outlook.function.name);
    let mut variants = grouped(members.iter().map(|member| (own(member), *member)));
    if variants.len() == 1 {
        return Vec::new();
    }
    variants.sort_by_key(|(_, holders)| Reverse(holders.len()));
    let mut texts = Vec::new();
    for (value, holders) in variants.iter().take(VALUES_SHOWN) {
        let value = if let [(_, only)] = holders[..] { &only.rows[row].value } else { value };
        let functions: Vec<_> = holders.iter().map(|(outlook, _)| *outlook).collect();
        texts.push(format!("{}: {value}", names(&functions, 2)));
    }
    if variants.len() > VALUES_SHOWN {
        texts.push(format!("and {} more values; `-o json` has all", variants.len() - VALUES_SHOWN));
    }
    texts
}

fn names(functions: &[&FunctionOutlook], most: usize) -> String {
    // A trigger often has its Function's name.
    let name = |function: &ObjectRef| match CATALOGUE.is_companion(&function.group_kind()) {
        true => function.to_string(),
        false => function.qualified_name(),
    };
    let mut names: Vec<_> = functions.iter().take(most).map(|outlook| name(&outlook.function)).collect();
    if functions.len() > most {
        names.push(format!("and {} more", functions.len() - most));
    }
    names.join(", ")
}

/// Hides a name where it stands as a word of its own, or starts a name that is made from it.
fn without_name(text: &str, name: &str) -> String {
    let is_inner = |c: char| c.is_alphanumeric() || c == '-';
    let hide = |word: &str| match word.strip_prefix(name).filter(|rest| !rest.starts_with(char::is_alphanumeric)) {
        Some(rest) => format!("{NAME}{rest}"),
        None => word.into(),
    };
    text.split_inclusive(|c| !is_inner(c)).map(hide).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::commands::diff::outlook::{Changes, ChildChange, Effect, FieldChange, Outlook};

    fn adds(name: &str, labels: &[(&str, &str)]) -> FunctionOutlook {
        let field = |(key, value): &(&str, &str)| FieldChange {
            path: key.parse().unwrap(),
            old: None,
            new: Some(json!(value)),
        };
        let effect = Effect::Change { is_takeover: false, fields: labels.iter().map(field).collect() };
        let child = ChildChange { id: ObjectRef::new("apps/v1", "Deployment", "n", name), effect };
        let changes = Changes { children: vec![child], restarts: name != "c", ..Changes::default() };
        FunctionOutlook::new(ObjectRef::new("openfaas.com/v1", "Function", "n", name), Outlook::Changes(changes))
    }

    #[test]
    fn a_change_is_shown_once_under_all_that_have_it_with_each_value() {
        let outlooks = [
            adds("a", &[("account", "a-runner"), ("team", "red"), ("gpu", "a")]),
            adds("b", &[("account", "b-runner"), ("team", "blue")]),
            adds("c", &[("account", "c-runner"), ("team", "blue")]),
        ];
        let shown = |section: &Section| {
            let lines = section.lines.iter().map(|line| format!("{} {}", line.depth, line.text));
            [format!("{}{}", section.heading, section.remark)].into_iter().chain(lines).collect::<Vec<_>>()
        };
        let expected = [
            "3 Functions: n/a, n/b, n/c (pods restart in 2)",
            "0 Deployment <name>",
            "1 account: \"<name>-runner\"",
            "1 team: <differs>",
            "2 n/b, n/c: \"blue\"",
            "2 n/a: \"red\"",
            "Function n/a (pods restart)",
            "0 Deployment a",
            "1 gpu: \"a\"",
        ];
        assert_eq!(of(&outlooks).iter().flat_map(shown).collect::<Vec<_>>(), expected);
    }
}
