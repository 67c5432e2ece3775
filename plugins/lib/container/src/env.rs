//! Server-side apply refuses a variable that is named twice.

use fnsmith_sdk::Value;

fn reference(variable: &Value) -> String {
    format!("$({})", variable["name"].as_str().unwrap_or_default())
}

/// Whether the variable builds on an earlier value of its own, as `PATH=$(PATH):/more` does.
pub fn refers_to_itself(variable: &Value) -> bool {
    variable["value"].as_str().is_some_and(|value| value.contains(&reference(variable)))
}

/// Each name once, with its last value, and after the variables that its `$(VAR)` could see.
pub fn once_each(written: Vec<Value>) -> Vec<Value> {
    let mut variables: Vec<Option<(Value, Vec<usize>)>> = Vec::new();
    for mut variable in written {
        let position = variables.iter().flatten().position(|(earlier, _)| earlier["name"] == variable["name"]);
        let earlier = position.and_then(|position| variables[position].as_ref()?.0["value"].as_str());
        if let (Some(earlier), Some(value)) = (earlier, variable["value"].as_str()) {
            variable["value"] = value.replace(&reference(&variable), earlier).into();
        }
        let value = variable["value"].as_str().unwrap_or_default();
        let seen = variables.iter().flatten().enumerate().filter(|(_, (other, _))| value.contains(&reference(other)));
        let needs = seen.map(|(index, _)| index).collect();
        match position {
            Some(position) => variables[position] = Some((variable, needs)),
            None => variables.push(Some((variable, needs))),
        }
    }
    let mut ordered = Vec::new();
    (0..variables.len()).for_each(|index| emit(index, &mut variables, &mut ordered));
    ordered
}

fn emit(index: usize, variables: &mut [Option<(Value, Vec<usize>)>], ordered: &mut Vec<Value>) {
    if let Some((variable, needs)) = variables[index].take() {
        needs.into_iter().for_each(|needed| emit(needed, variables, ordered));
        ordered.push(variable);
    }
}

#[cfg(test)]
mod tests {
    use fnsmith_sdk::{Value, json};

    #[test]
    fn the_last_value_wins_and_references_still_resolve() {
        let env = |pairs: &[(&str, &str)]| -> Vec<Value> {
            pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
        };
        assert_eq!(
            super::once_each(env(&[("A", "1"), ("B", "$(A)"), ("C", "3"), ("A", "$(A):$(C)")])),
            env(&[("C", "3"), ("A", "1:$(C)"), ("B", "$(A)")])
        );
    }
}
