//! Draws any value that a schema allows, and variations of one.

use fnsmith_object::{items, text};
use serde_json::{Map, Value, json};

use super::{Dice, Server, hints};

const MAX_OPTIONAL_FIELDS: usize = 12;

/// A place in a schema, with the names that lead to it.
#[derive(Clone, Copy)]
struct Place<'a> {
    schema: &'a Value,
    parent: &'a str,
    name: &'a str,
}

pub(crate) struct Drawer<'a> {
    pub(crate) server: &'a Server,
    pub(crate) dice: Dice,
    /// See [`hints::values`].
    pub(crate) slot: u64,
}

impl<'a> Drawer<'a> {
    /// All of an object but its `apiVersion`, `kind` and name. The server may well refuse it.
    pub(crate) fn object(&mut self, kind: &'a str) -> Value {
        self.value(Place { schema: self.server.schema_of(kind), parent: "", name: kind })
    }

    /// `old`, with some of its fields dropped, added or drawn again.
    pub(crate) fn variation(&mut self, kind: &'a str, old: &Value) -> Value {
        // Few changes get past a kind whose fields are mostly immutable.
        let calm = *self.dice.pick(&[1, 1, 10]);
        self.vary(Place { schema: self.server.schema_of(kind), parent: "", name: kind }, old, calm)
    }

    fn field(&self, place: Place<'a>, name: &'a str) -> Place<'a> {
        let schema = place.schema["properties"].get(name).unwrap_or(&place.schema["additionalProperties"]);
        Place { schema, parent: place.name, name }
    }

    /// The fields that a plugin may set here.
    fn names(&self, place: Place<'a>) -> Vec<&'a str> {
        let Some(properties) = place.schema["properties"].as_object() else { return hints::keys(place.name).into() };
        let is_settable = |name: &&str| match place.name {
            "metadata" => ["labels", "annotations"].contains(name),
            _ => *name != "status" || place.name == "onPodConditions",
        };
        properties.keys().map(String::as_str).filter(is_settable).collect()
    }

    fn value(&mut self, place: Place<'a>) -> Value {
        let place = Place { schema: self.server.resolve(place.schema), ..place };
        match text(&place.schema["type"]) {
            "object" => self.map(place),
            "array" => {
                // Most of a pod's schema is in its volumes, each of which has one source.
                let count =
                    if place.name == "volumes" { self.dice.roll(9) } else { *self.dice.pick(&[0, 1, 1, 1, 2, 2]) };
                let drawn = (0..count).map(|_| self.value(Place { schema: &place.schema["items"], ..place }));
                drawn.collect()
            }
            _ => self.scalar(place),
        }
    }

    fn map(&mut self, place: Place<'a>) -> Value {
        let names = self.names(place);
        let count = match place.name {
            "volumes" | "sources" => 1,
            _ => self.dice.roll(names.len().min(MAX_OPTIONAL_FIELDS) as u64 * 3 / 2 + 1),
        };
        let mut chosen: Vec<_> = (0..count).map(|_| *self.dice.pick(&names)).collect();
        chosen.extend(names.iter().filter(|name| is_needed(place, name)));
        chosen.sort_unstable();
        chosen.dedup();
        chosen.into_iter().map(|name| (name, self.value(self.field(place, name)))).collect()
    }

    fn scalar(&mut self, Place { schema, parent, name }: Place<'a>) -> Value {
        let is_quantity = schema["oneOf"][1]["type"] == "number";
        let hinted = hints::values(parent, name, self.slot).filter(|_| schema["type"] != "boolean");
        let choices = schema.get("enum").cloned().or(hinted).unwrap_or_else(|| match text(&schema["type"]) {
            "boolean" => json!([false, true]),
            "string" if schema["format"] == "byte" => json!(["YQ==", "Yg=="]),
            "string" => json!(["a", "a", "a", "b", "b", "c", ""]),
            _ if is_quantity => json!(["1", "2000m"]),
            _ => json!([0, 1, 1, 2, 2, 3]),
        });
        self.dice.pick(items(&choices)).clone()
    }

    /// `calm` divides the chance of each change.
    fn vary(&mut self, place: Place<'a>, old: &Value, calm: u64) -> Value {
        let place = Place { schema: self.server.resolve(place.schema), ..place };
        match old {
            Value::Object(fields) => {
                let names = self.names(place);
                let mut new = Map::new();
                for &name in &names {
                    let field = self.field(place, name);
                    let value = match fields.get(name) {
                        Some(_) if !is_needed(place, name) && self.dice.roll(5 * calm) == 0 => None,
                        Some(value) => Some(self.vary(field, value, calm)),
                        None => (self.dice.roll(names.len().max(6) as u64 * calm) == 0).then(|| self.value(field)),
                    };
                    new.extend(value.map(|value| (name.to_owned(), value)));
                }
                new.into()
            }
            Value::Array(old_items) => {
                let item = Place { schema: &place.schema["items"], ..place };
                let mut new: Vec<_> = old_items.iter().map(|old| self.vary(item, old, calm)).collect();
                match self.dice.roll(8 * calm) {
                    0 => new.insert(0, self.value(item)),
                    1 => drop(new.pop()),
                    2 => new.reverse(),
                    _ => {}
                }
                new.into()
            }
            // Items are to keep their keys most of the time.
            _ if self.dice.roll(calm * if place.name == "name" { 12 } else { 3 }) == 0 => self.scalar(place),
            _ => old.clone(),
        }
    }
}

/// Kubernetes marks only some of the fields that it requires.
fn is_needed(place: Place<'_>, name: &str) -> bool {
    let unmarked = ["spec", "image", "accessModes", "storage", "values", "volumes"];
    let is_unmarked = unmarked.contains(&name) && !["volumes", "limits", "overhead"].contains(&place.name);
    is_unmarked || items(&place.schema["required"]).contains(&json!(name))
}
