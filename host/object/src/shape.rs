//! The fields and types of a kind, from a CRD or from Kubernetes's own schema.

use std::{collections::BTreeMap, sync::OnceLock};

use k8s_openapi::{
    api::{apps, autoscaling, batch, core, networking, policy},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use schemars::JsonSchema;
use serde_json::Value;

use crate::{
    accessors::Object,
    json::{items, text},
    path::{Path, Segment},
    wording::suggestion,
};

#[derive(Clone, Debug)]
pub enum Shape {
    Any,
    String,
    Integer,
    Number,
    Boolean,
    IntOrString,
    Quantity,
    List(Box<Shape>),
    Map(Box<Shape>),
    /// Known fields, and whether there may be others.
    Fields(BTreeMap<String, Shape>, bool),
}

/// The shape of one version of a kind.
#[derive(Debug)]
pub struct KindShape {
    pub api_version: String,
    pub kind: String,
    pub shape: Shape,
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

/// A kind that Kubernetes itself defines. Its shape is built on first use.
struct Standard {
    api_version: &'static str,
    kind: &'static str,
    shape: fn() -> &'static Shape,
}

macro_rules! standard {
    ($($kind:ty),*) => {
        &[$(Standard {
            api_version: <$kind as k8s_openapi::Resource>::API_VERSION,
            kind: <$kind as k8s_openapi::Resource>::KIND,
            shape: || {
                static SHAPE: OnceLock<Shape> = OnceLock::new();
                SHAPE.get_or_init(Shape::of::<$kind>)
            },
        }),*]
    };
}

/// Those that plugins commonly make.
static STANDARD: &[Standard] = standard![
    apps::v1::Deployment,
    apps::v1::StatefulSet,
    apps::v1::DaemonSet,
    autoscaling::v2::HorizontalPodAutoscaler,
    autoscaling::v1::HorizontalPodAutoscaler,
    batch::v1::CronJob,
    batch::v1::Job,
    core::v1::ConfigMap,
    core::v1::PersistentVolumeClaim,
    core::v1::Service,
    core::v1::ServiceAccount,
    networking::v1::Ingress,
    networking::v1::NetworkPolicy,
    policy::v1::PodDisruptionBudget
];

impl Shape {
    /// The shape of a kind that Kubernetes itself defines and that plugins commonly make.
    pub fn standard(api_version: &str, kind: &str) -> Option<&'static Self> {
        STANDARD
            .iter()
            .find(|known| known.kind == kind && known.api_version == api_version)
            .map(|known| (known.shape)())
    }

    /// The same by the kind alone, at its newest version.
    pub fn named(kind: &str) -> Option<&'static Self> {
        STANDARD.iter().find(|known| known.kind == kind).map(|known| (known.shape)())
    }

    pub fn all_standard() -> impl Iterator<Item = &'static Self> {
        STANDARD.iter().map(|known| (known.shape)())
    }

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
    pub fn of_crd(crd: &Value) -> Vec<KindShape> {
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
        let mut metadata = Self::of::<ObjectMeta>();
        if let Self::Fields(fields, _) = &mut metadata {
            // Servers wrote it until Kubernetes 1.25, so it is in old exports.
            fields.insert("clusterName".into(), Self::Any);
        }
        [("apiVersion", Self::String), ("kind", Self::String), ("metadata", metadata), ("status", Self::Any)]
            .map(|(name, shape)| (name.into(), shape))
    }

    fn of<T: JsonSchema>() -> Self {
        let schema = schemars::schema_for!(T).to_value();
        Self::from_schema(&schema, &schema["$defs"])
    }

    fn from_schema(schema: &Value, definitions: &Value) -> Self {
        let inner = |schema: &Value| Self::from_schema(schema, definitions);
        if let Some(name) = schema["$ref"].as_str().and_then(|reference| reference.rsplit('/').next()) {
            return if name.ends_with(".Quantity") { Self::Quantity } else { inner(&definitions[name]) };
        }
        match (text(&schema["type"]), schema["properties"].as_object()) {
            _ if schema["x-kubernetes-int-or-string"] == true => Self::IntOrString,
            ("string", _) => Self::String,
            ("integer", _) => Self::Integer,
            ("number", _) => Self::Number,
            ("boolean", _) => Self::Boolean,
            ("array", _) => Self::List(inner(&schema["items"]).into()),
            ("object", Some(fields)) => Self::Fields(
                fields.iter().map(|(name, schema)| (name.clone(), inner(schema))).collect(),
                schema["x-kubernetes-preserve-unknown-fields"] == true,
            ),
            ("object", None) => Self::Map(inner(&schema["additionalProperties"]).into()),
            _ => Self::Any,
        }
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
                return fields.retain(|key, value| match known.get(key) {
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
                return fields.retain(|key, value| member(shape, value, misfits, &|| Segment::Key(key.clone())));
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
