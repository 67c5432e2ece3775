//! Checks a plugin's config against its JSON Schema, and says what is most likely wrong.

use fnsmith_object::{
    is_typo,
    path::{Path, Segment},
    suggestion,
};
use fnsmith_sdk::Diagnostic;
use jsonschema::{ValidationError, error::ValidationErrorKind, paths::LocationSegment};
use serde_json::Value;

/// Of a config's errors, only so many are searched for a misspelt key.
const MOST_ERRORS: usize = 100;

pub(crate) fn check(schema: &Value, config: &Value) -> Result<(), Diagnostic> {
    if schema.is_null() {
        return Ok(());
    }
    // This engine runs in linear time, whatever pattern a plugin brings.
    let options = jsonschema::options().with_pattern_options(jsonschema::PatternOptions::regex());
    let validator =
        options.build(schema).map_err(|error| Diagnostic::error(format!("its config schema is invalid: {error}")))?;
    let Err(first) = validator.validate(config) else { return Ok(()) };
    // A key that is misspelt is often the cause of the other errors.
    let misspelt = validator.iter_errors(config).take(MOST_ERRORS).find_map(|error| unknown_key(schema, &error, false));
    Err(misspelt.unwrap_or_else(|| {
        let error = Diagnostic::error(first.to_string()).at(path_of(&first).to_string());
        error.help("`fnsmith plugin inspect` shows the config's schema")
    }))
}

fn path_of(error: &ValidationError<'_>) -> Path {
    error.instance_path().iter().fold(Path::default().key("config"), |path, segment| match segment {
        LocationSegment::Property(key) => path.key(&key),
        LocationSegment::Index(index) => path.join(Segment::index(index)),
    })
}

/// In one of several alternatives, a key that is unknown may just belong to another. So there it counts only if it is
/// nearly one that is known.
fn unknown_key(schema: &Value, error: &ValidationError<'_>, is_in_alternative: bool) -> Option<Diagnostic> {
    let beside = error.schema_path().as_str().rsplit_once('/').map_or("", |(parent, _)| parent);
    let properties = schema.pointer(&format!("{beside}/properties")).and_then(Value::as_object);
    let known: Vec<_> = properties.into_iter().flat_map(|known| known.keys()).map(String::as_str).collect();
    let (key, help) = match error.kind() {
        ValidationErrorKind::AdditionalProperties { unexpected } => {
            let counts = |key: &&String| !is_in_alternative || known.iter().any(|name| is_typo(key, name));
            let key = unexpected.iter().find(counts)?;
            (key, suggestion(key, known.iter().copied()))
        }
        // A schema that lets any key pass says nothing of the misspelt one.
        ValidationErrorKind::Required { property: Value::String(missing) } => {
            let mut keys = error.instance().as_object()?.keys();
            let key = keys.find(|key| !known.contains(&key.as_str()) && is_typo(key, missing))?;
            (key, format!("did you mean `{missing}`?"))
        }
        ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context } => {
            return context.iter().flatten().find_map(|inner| unknown_key(schema, inner, true));
        }
        _ => return None,
    };
    Some(Diagnostic::error(format!("unknown key `{key}`")).at(path_of(error).key(key).to_string()).help(help))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_misspelt_key_is_named_wherever_it_leaves_a_required_one_missing() {
        let open = json!({"type": "object", "required": ["expression"], "properties": {"expression": {}, "name": {}}});
        let mut closed = open.clone();
        closed["additionalProperties"] = false.into();
        let optional = json!({"anyOf": [{"$ref": "#/$defs/rule"}, {"type": "null"}]});
        for rule in [open, closed] {
            for place in [json!({"$ref": "#/$defs/rule"}), optional.clone()] {
                let schema = json!({"properties": {"rule": place}, "$defs": {"rule": rule}});
                let error = check(&schema, &json!({"rule": {"name": "a", "expresion": "b"}})).unwrap_err();
                let expected = "config.rule.expresion: unknown key `expresion`; did you mean `expression`?";
                assert_eq!(error.to_string(), expected, "{schema}");
                let error = check(&schema, &json!({"rule": {"name": "a"}})).unwrap_err();
                assert!(!error.message.contains("unknown"), "{error}");
            }
        }
    }
}
