//! The fields and types of a kind, from a CRD or from Kubernetes's own schema.

mod schema;
mod standard;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::schema::Shape;
use crate::{
    accessors::Object,
    json::{items, text},
    path::{Path, Segment},
    wording::suggestion,
    yaml,
};

const CRD_KIND: &str = "CustomResourceDefinition";

/// The shape of one version of a kind.
#[derive(Debug, Deserialize, Serialize)]
pub struct KindShape {
    pub api_version: String,
    pub kind: String,
    pub shape: Shape,
}

impl KindShape {
    /// Those of every CRD in a YAML text, or in a List there. A text that is no YAML has none.
    pub fn all_in(text: &str) -> Vec<Self> {
        let mut versions = Vec::new();
        if !text.contains(CRD_KIND) {
            return versions;
        }
        let mut add = |object: Value| {
            if object.kind() == CRD_KIND {
                versions.extend(Shape::of_crd(&object));
            }
        };
        let documents = yaml::read_apart(text, |item| add(item.node.to_value())).unwrap_or_default();
        documents.iter().for_each(|document| add(document.to_value()));
        versions
    }
}

/// A place where a value does not fit.
#[derive(Debug)]
pub struct Misfit {
    pub path: Path,
    pub problem: Problem,
}

#[derive(Debug)]
pub enum Problem {
    Unknown {
        help: String,
    },
    /// A number or boolean, where a string belongs.
    Unquoted,
    Mistyped {
        expected: &'static str,
    },
    /// A map's entry or a list's item with no value.
    Null,
}

/// Where a path leaves a shape.
#[derive(Debug)]
pub struct Lack {
    /// The index of the first key that the shape does not have.
    pub depth: usize,
    pub help: String,
    /// The key looks like a misspelling of one that it has.
    pub is_near_miss: bool,
}

impl Shape {
    /// The shape that `path` leads to. Any key stands for a list's items.
    pub fn at(&self, path: &[impl AsRef<str>]) -> Option<&Self> {
        path.iter().try_fold(self, |shape, key| match shape {
            Self::List(inner) | Self::Map(inner) => Some(&**inner),
            Self::Fields(known, _) => known.get(key.as_ref()),
            _ => None,
        })
    }

    /// `None` if the shape has `path`, or may have it. A `*` in it is a key that is not known.
    pub fn lack(&self, path: &[String]) -> Option<Lack> {
        let depth = (0..path.len()).find(|depth| self.at(&path[..=*depth]).is_none())?;
        let Self::Fields(known, _) = self.at(&path[..depth]).filter(|_| path[depth] != "*")? else { return None };
        let help = suggestion(&path[depth], known.keys().map(String::as_str));
        Some(Lack { depth, is_near_miss: help.ends_with('?'), help })
    }

    /// The shape of each version of a CRD.
    fn of_crd(crd: &Value) -> Vec<KindShape> {
        let spec = crd.spec();
        let versions = items(&spec["versions"]).iter().map(|version| {
            let mut shape = Self::from_schema(&version["schema"]["openAPIV3Schema"], &Value::Null);
            if let Self::Fields(fields, _) = &mut shape {
                fields.extend(Self::common_fields());
            }
            let api_version = format!("{}/{}", text(&spec["group"]), text(&version["name"]));
            KindShape { api_version, kind: text(&spec["names"]["kind"]).into(), shape }
        });
        versions.collect()
    }

    /// What every object has.
    pub fn any_object() -> Self {
        Self::Fields(Self::common_fields().into(), true)
    }

    fn common_fields() -> [(String, Self); 4] {
        let mut metadata = Self::metadata();
        if let Self::Fields(fields, _) = &mut metadata {
            // Servers wrote it until Kubernetes 1.25, so it is in old exports.
            fields.insert("clusterName".into(), Self::Any);
        }
        [("apiVersion", Self::String), ("kind", Self::String), ("metadata", metadata), ("status", Self::Any)]
            .map(|(name, shape)| (name.into(), shape))
    }

    /// Finds what does not fit, and drops nulls as the API server does.
    pub fn fit(&self, value: &mut Value) -> Vec<Misfit> {
        let mut misfits = Vec::new();
        self.walk(value, &mut misfits);
        misfits.iter_mut().for_each(|misfit| misfit.path.0.reverse());
        misfits
    }

    /// Paths are built on the way back, innermost first, so that a fitting value costs no allocation.
    fn walk(&self, value: &mut Value, misfits: &mut Vec<Misfit>) {
        let here = |problem| Misfit { path: Path::default(), problem };
        let member = |shape: &Self, value: &mut Value, misfits: &mut Vec<Misfit>, segment: &dyn Fn() -> Segment| {
            let before = misfits.len();
            match (shape, value.is_null()) {
                (Self::Any, _) => return true,
                (_, true) if matches!(self, Self::Fields(..)) => {}
                (_, true) => misfits.push(here(Problem::Null)),
                (_, false) => shape.walk(value, misfits),
            }
            misfits[before..].iter_mut().for_each(|misfit| misfit.path.0.push(segment()));
            !value.is_null()
        };
        let expected = match (self, value) {
            (Self::Fields(known, open), Value::Object(fields)) => {
                return retain(fields, |key, value| match known.get(key) {
                    Some(shape) => member(shape, value, misfits, &|| Segment::Key(key.clone())),
                    None => {
                        if !open {
                            let help = suggestion(key, known.keys().map(String::as_str));
                            misfits.push(Misfit { path: Path::default().key(key), problem: Problem::Unknown { help } });
                        }
                        true
                    }
                });
            }
            (Self::Map(shape), Value::Object(fields)) => {
                return retain(fields, |key, value| member(shape, value, misfits, &|| Segment::Key(key.clone())));
            }
            (Self::List(shape), Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    member(shape, item, misfits, &|| Segment::index(index));
                }
                return;
            }
            (Self::String, Value::Number(_) | Value::Bool(_)) => return misfits.push(here(Problem::Unquoted)),
            (Self::Integer | Self::IntOrString, Value::Number(number)) if number.is_i64() => return,
            (Self::Quantity, Value::String(amount)) if fnsmith_sdk::quantity::millis(amount).is_some() => return,
            (Self::Any, _)
            | (Self::String | Self::IntOrString, Value::String(_))
            | (Self::Number | Self::Quantity, Value::Number(_))
            | (Self::Boolean, Value::Bool(_)) => return,
            (Self::String, _) => "a string",
            (Self::Integer, _) => "a whole number",
            (Self::Number, _) => "a number",
            (Self::Boolean, _) => "true or false",
            (Self::IntOrString, _) => "a whole number or a string",
            (Self::Quantity, _) => "a quantity such as `500m` or `128Mi`",
            (Self::List(_), _) => "a list",
            (Self::Map(_) | Self::Fields(..), _) => "a map",
        };
        misfits.push(here(Problem::Mistyped { expected }));
    }
}

/// As [`Map::retain`], which is slow also when it keeps all.
fn retain(fields: &mut Map<String, Value>, mut keeps: impl FnMut(&String, &mut Value) -> bool) {
    let dropped = fields.iter_mut().filter_map(|(key, value)| (!keeps(key, value)).then(|| key.clone()));
    for key in dropped.collect::<Vec<_>>() {
        fields.remove(&key);
    }
}

impl Misfit {
    /// The cause and the remedy. `root` is the value that was checked.
    pub fn describe(&self, root: &Value) -> (String, String) {
        let found = match self.path.get(root).unwrap_or(&Value::Null) {
            Value::Object(_) => "a map".into(),
            Value::Array(_) => "a list".into(),
            scalar => format!("`{}`", scalar.to_string().chars().take(80).collect::<String>()),
        };
        match &self.problem {
            Problem::Unknown { help } => (format!("unknown field `{}`", self.path.last_key()), help.clone()),
            Problem::Unquoted => (format!("expected a string, found {found}"), "put it in quotes".into()),
            Problem::Mistyped { expected } => {
                (format!("expected {expected}, found {found}"), format!("write {expected}"))
            }
            Problem::Null => ("the value is missing".into(), "give one, or remove the entry".into()),
        }
    }
}
