//! Where in a child a search is.

use fnsmith_object::path::{Path, Segment};
use fnsmith_sdk::Schema;
use serde_json::Value;

pub(crate) struct Place {
    pub(crate) path: Path,
    pub(crate) schema: Schema,
}

impl Place {
    pub(crate) fn root_of(child: &Value) -> Self {
        Self { path: Path::default(), schema: Schema::of(child) }
    }

    pub(crate) fn field(&self, key: &str) -> Self {
        Self { path: self.path.key(key), schema: self.schema.field(key) }
    }

    pub(crate) fn item(&self, index: usize, item: &Value) -> Self {
        Self { path: self.path.join(Segment::item(self.schema, index, item)), schema: self.schema }
    }
}
