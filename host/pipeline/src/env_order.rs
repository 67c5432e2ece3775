//! Puts each variable of a container after those that it refers to, since the kubelet expands only earlier ones.

use std::collections::HashMap;

use fnsmith_object::text;
use fnsmith_sdk::pod_template;
use serde_json::Value;

pub(crate) fn sort(resource: &mut Value) {
    if pod_template(resource).is_none() {
        return;
    }
    let pod =
        if resource["kind"] == "CronJob" { "/spec/jobTemplate/spec/template/spec" } else { "/spec/template/spec" };
    for list in ["initContainers", "containers"] {
        let containers = resource.pointer_mut(pod).and_then(|pod| pod.get_mut(list)?.as_array_mut());
        for container in containers.into_iter().flatten() {
            if let Some(Value::Array(variables)) = container.get_mut("env") {
                *variables = order(variables).into_iter().map(|index| variables[index].take()).collect();
            }
        }
    }
}

/// The names in `$(NAME)`, as the kubelet finds them: `$$` hides one.
fn references(mut value: &str) -> Vec<&str> {
    let mut names = Vec::new();
    while let Some((_, after)) = value.split_once('$') {
        value = after.strip_prefix('$').unwrap_or(after);
        if let Some((name, rest)) = after.strip_prefix('(').and_then(|inner| inner.split_once(')')) {
            names.push(name);
            value = rest;
        }
    }
    names
}

/// A variable moves only if an earlier one needs it. Variables that refer to each other in a circle keep their order.
fn order(variables: &[Value]) -> Vec<usize> {
    let names: Vec<_> = variables.iter().map(|variable| references(text(&variable["value"]))).collect();
    if names.iter().all(Vec::is_empty) {
        return (0..variables.len()).collect();
    }
    let places: HashMap<_, _> = variables.iter().enumerate().map(|(index, one)| (text(&one["name"]), index)).collect();
    let others = |(index, names): (usize, &Vec<&str>)| {
        names.iter().filter_map(|name| places.get(name).copied()).filter(|other| *other != index).collect()
    };
    let needs: Vec<Vec<usize>> = names.iter().enumerate().map(others).collect();

    let is_resolvable = resolvable(&needs);
    let mut is_placed = vec![false; needs.len()];
    let mut order = Vec::new();
    for start in 0..needs.len() {
        // Users' lists may be long, so this walk has a stack of its own.
        let mut stack = vec![(start, needs[start].iter())];
        while let Some((index, rest)) = stack.last_mut() {
            match rest.find(|needed| !is_placed[**needed] && is_resolvable[**needed]) {
                Some(&needed) => stack.push((needed, needs[needed].iter())),
                None => {
                    if !std::mem::replace(&mut is_placed[*index], true) {
                        order.push(*index);
                    }
                    stack.pop();
                }
            }
        }
    }
    order
}

/// For each variable, whether it leads into no circle.
fn resolvable(needs: &[Vec<usize>]) -> Vec<bool> {
    let mut users = vec![Vec::new(); needs.len()];
    for (index, needed) in needs.iter().enumerate() {
        needed.iter().for_each(|needed| users[*needed].push(index));
    }
    let mut open: Vec<_> = needs.iter().map(Vec::len).collect();
    let mut done: Vec<_> = (0..needs.len()).filter(|index| open[*index] == 0).collect();
    while let Some(index) = done.pop() {
        for &user in &users[index] {
            open[user] -= 1;
            done.extend((open[user] == 0).then_some(user));
        }
    }
    open.into_iter().map(|count| count == 0).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn only_a_variable_that_is_needed_earlier_moves() {
        for (written, expected) in [
            ("A=1 B=$(A) C=2", "ABC"),
            ("A=1 B=$(D)$(C) C=$(E) D=2 E=3 F=4", "ADECBF"),
            ("A=$$(B) B=1", "AB"),
            ("A=$$$(B) B=1", "BA"),
            ("A=$(A):$(X):$(B B=1", "AB"),
            ("A=$(B) B=$(A)$(C) C=1", "ACB"),
        ] {
            let pairs = written.split(' ').map(|pair| pair.split_once('=').unwrap());
            let variables: Vec<_> = pairs.map(|(name, value)| json!({"name": name, "value": value})).collect();
            let names: String =
                super::order(&variables).into_iter().filter_map(|index| variables[index]["name"].as_str()).collect();
            assert_eq!(names, expected, "{written}");
        }
    }
}
