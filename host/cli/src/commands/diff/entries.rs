//! One Function's outlook as entries, the smallest parts that are compared with other Functions'.

use std::collections::{HashMap, HashSet};

use fnsmith_object::{ObjectRef, path::Path, yaml};
use serde_json::Value;

use super::outlook::{ChildChange, Effect, FieldChange, FunctionOutlook, Outlook, PodCheck};

const MOST_SHAPES: usize = 2;

/// What starts a line.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Sign {
    Added,
    Changed,
    Removed,
    /// It fails the diff.
    Failure,
    Warning,
    /// It only says how things are.
    Remark,
}

impl Sign {
    pub(super) fn symbol(self) -> char {
        match self {
            Self::Added => '+',
            Self::Changed => '~',
            Self::Removed => '-',
            Self::Failure => '!',
            Self::Warning => '?',
            Self::Remark => '=',
        }
    }
}

pub(super) struct Entry {
    pub(super) sign: Sign,
    pub(super) heading: String,
    pub(super) rows: Vec<Row>,
}

/// Rows of several Functions are alike if they differ only in their values.
pub(super) struct Row {
    pub(super) sign: Sign,
    pub(super) label: String,
    pub(super) value: String,
}

/// A new child is one entry of YAML. If its kind is among `by_field`, each of its fields is an entry.
pub(super) fn of(function: &FunctionOutlook, by_field: &HashSet<&str>) -> Vec<Entry> {
    let of_child = |child| of_child(child, by_field);
    let alone = |sign, heading| Entry { sign, heading, rows: Vec::new() };
    let mut entries = Vec::new();
    match &function.outlook {
        Outlook::Refused(refusal) => {
            let (sign, word) =
                if refusal.is_old { (Sign::Remark, "stays refused") } else { (Sign::Failure, "refused") };
            entries.push(alone(sign, format!("{word} ({}): {}", refusal.cause.reason, refusal.cause.message)));
            entries.extend(refusal.repairs.children.iter().flat_map(of_child));
        }
        Outlook::Unanswered(cause) => entries.push(alone(Sign::Failure, format!("unknown: {cause}"))),
        Outlook::Waiting(cause) => entries.push(alone(Sign::Remark, format!("waits: {}", cause.message))),
        Outlook::Unserved(cause) => entries.push(alone(Sign::Remark, format!("not served: {cause}"))),
        Outlook::Suspended | Outlook::Deleting => {}
        Outlook::Changes(changes) => {
            entries.extend(changes.children.iter().flat_map(of_child));
            entries.extend(match &changes.pods {
                Some(PodCheck::Refused(cause)) => Some(alone(Sign::Failure, format!("pods are refused: {cause}"))),
                Some(PodCheck::Unchecked(cause)) => Some(alone(Sign::Warning, format!("pods not checked: {cause}"))),
                Some(PodCheck::Unanswered(cause)) => Some(alone(Sign::Failure, format!("pods got no answer: {cause}"))),
                Some(PodCheck::RefusedAlready(cause)) => {
                    Some(alone(Sign::Remark, format!("pods stay refused: {cause}")))
                }
                Some(PodCheck::Admitted) | None => None,
            });
        }
    }
    entries.extend(function.new_warnings.iter().map(|text| alone(Sign::Warning, format!("new warning: {text}"))));
    entries.extend(function.ended_warnings.iter().map(|text| alone(Sign::Remark, format!("ended warning: {text}"))));
    entries
}

fn of_child(
    ChildChange { id: ObjectRef { kind, name, .. }, effect }: &ChildChange,
    by_field: &HashSet<&str>,
) -> Vec<Entry> {
    let entry = |sign, what: &str, rows| Entry { sign, heading: format!("{kind} {name}{what}"), rows };
    match effect {
        Effect::Create(resource) if by_field.contains(kind.as_str()) => {
            let mut fields = Vec::new();
            add_leaves(resource, Path::default(), resource, &mut fields);
            fields.iter().map(|field| entry(Sign::Added, " is created", vec![field_row(field)])).collect()
        }
        Effect::Create(resource) => {
            vec![entry(Sign::Added, " is created", yaml::to_string(resource).lines().map(yaml_row).collect())]
        }
        Effect::Prune => vec![entry(Sign::Removed, " is deleted", Vec::new())],
        Effect::Change { fields, .. } if fields.is_empty() => vec![entry(Sign::Changed, " is taken over", Vec::new())],
        Effect::Change { is_takeover, fields } => {
            let what = if *is_takeover { " is taken over" } else { "" };
            fields.iter().map(|field| entry(Sign::Changed, what, vec![field_row(field)])).collect()
        }
    }
}

/// The kinds of which Functions create so many shapes that YAML for each would repeat too much.
pub(super) fn kinds_of_many_shapes(outlooks: &[FunctionOutlook]) -> HashSet<&str> {
    let mut shapes: HashMap<&str, HashSet<Vec<String>>> = HashMap::new();
    for child in outlooks.iter().filter_map(FunctionOutlook::changes).flat_map(|changes| &changes.children) {
        if let Effect::Create(resource) = &child.effect {
            let labels = yaml::to_string(resource).lines().map(|line| yaml_row(line).label).collect();
            shapes.entry(&child.id.kind).or_default().insert(labels);
        }
    }
    shapes.into_iter().filter(|(_, shapes)| shapes.len() > MOST_SHAPES).map(|(kind, _)| kind).collect()
}

fn add_leaves(root: &Value, path: Path, value: &Value, leaves: &mut Vec<FieldChange>) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().for_each(|(key, inner)| add_leaves(root, path.key(key), inner, leaves));
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            for (index, item) in items.iter().enumerate() {
                add_leaves(root, path.item(root, index, item), item, leaves);
            }
        }
        leaf => leaves.push(FieldChange { path, old: None, new: Some(leaf.clone()) }),
    }
}

fn yaml_row(line: &str) -> Row {
    let (label, value) = line.split_at(line.find(": ").map_or(line.len(), |colon| colon + 2));
    Row { sign: Sign::Added, label: label.into(), value: value.into() }
}

fn field_row(FieldChange { path, old, new }: &FieldChange) -> Row {
    let (sign, value) = match (old, new) {
        (Some(old), Some(new)) if old.is_array() && new.is_array() => {
            return Row { sign: Sign::Changed, label: format!("{path} is reordered"), value: String::new() };
        }
        (Some(old), Some(new)) => (Sign::Changed, format!("{old} -> {new}")),
        (None, new) => (Sign::Added, new.clone().unwrap_or_default().to_string()),
        (Some(old), None) => (Sign::Removed, old.to_string()),
    };
    Row { sign, label: format!("{path}: "), value }
}
