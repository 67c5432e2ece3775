//! Volumes, and where a container mounts them.

use fnsmith_sdk::{Value, json};

#[derive(Clone, Default)]
pub(crate) struct Mounts {
    pub(crate) volumes: Vec<Value>,
    pub(crate) mounts: Vec<Value>,
}

pub(crate) fn volume_name(parts: [&str; 2]) -> String {
    let joined = parts.join("-").to_lowercase();
    let words = joined.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").chars().take(63).collect::<String>().trim_matches('-').into()
}

fn add_once(list: &mut Vec<Value>, item: &Value) {
    if !list.contains(item) {
        list.push(item.clone());
    }
}

impl Mounts {
    pub(crate) fn one(volume: Value, mount: Value) -> Self {
        Self { volumes: vec![volume], mounts: vec![mount] }
    }

    /// One key of a Secret, as a file in `dir`.
    pub(crate) fn of_secret(secret: &str, key: &str, dir: &str) -> Self {
        let name = volume_name([secret, key]);
        let volume = json!({"name": name, "secret": {"secretName": secret, "items": [{"key": key, "path": key}]}});
        Self::one(volume, json!({"name": name, "mountPath": dir}))
    }

    /// Two settings may name the same key, which then has one volume.
    pub(crate) fn add(&mut self, other: &Self) {
        other.volumes.iter().for_each(|volume| add_once(&mut self.volumes, volume));
        other.mounts.iter().for_each(|mount| add_once(&mut self.mounts, mount));
    }
}
