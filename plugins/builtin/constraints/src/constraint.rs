//! One constraint, in Kubernetes's or Docker Swarm's spelling.

use fnsmith_sdk::{Diagnostic, Result, names};

const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";

pub(crate) struct Constraint {
    pub(crate) key: String,
    pub(crate) value: String,
    pub(crate) negated: bool,
}

impl Constraint {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let refuse = |cause: &str, help: &str| Diagnostic::error(format!("the constraint `{text}` {cause}")).help(help);
        let Some((key, value)) = text.split_once('=') else {
            return Err(refuse("has no operator", "write `key=value`, `key == value` or `key != value`"));
        };
        let (key, value, negated) = match key.strip_suffix('!') {
            Some(key) => (key, value, true),
            None => (key, value.strip_prefix('=').unwrap_or(value), false),
        };
        let (key, value, negated) = match (key.trim(), value.trim()) {
            ("node.platform.os", os) => ("kubernetes.io/os", os, negated),
            ("node.platform.arch", machine) => ("kubernetes.io/arch", architecture(machine), negated),
            ("node.hostname", host) => ("kubernetes.io/hostname", host, negated),
            ("node.role", "manager") => (CONTROL_PLANE, "", negated),
            ("node.role", "worker") => (CONTROL_PLANE, "", !negated),
            ("node.role", _) => return Err(refuse("names no Swarm role", "use `manager` or `worker`")),
            (key, _) if key == "node.id" || key.starts_with("engine.labels.") => {
                return Err(refuse("has no meaning outside Docker Swarm", "use `node.hostname` or a node label"));
            }
            (key, value) => (key.strip_prefix("node.labels.").unwrap_or(key), value, negated),
        };
        names::label_key(key).map_err(|rule| refuse("has an invalid key", rule))?;
        names::label_value(value).map_err(|rule| refuse("has an invalid value", rule))?;
        Ok(Self { key: key.into(), value: value.into(), negated })
    }
}

/// Swarm reports `uname -m`; Kubernetes labels nodes with Go's names.
fn architecture(machine: &str) -> &str {
    match machine {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "armv6l" | "armv7l" | "armhf" => "arm",
        "i386" | "i686" => "386",
        other => other,
    }
}
