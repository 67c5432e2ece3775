//! The runtime table: which images run, install and compile for a language's version.

use fnsmith_sdk::{Value, json};

use crate::{items, text};

/// Go reads these keys without regard to case, and people's tables rely on it.
fn get<'a>(object: &'a Value, key: &str) -> &'a Value {
    let mut fields = object.as_object().into_iter().flatten();
    fields.find(|(name, _)| name.eq_ignore_ascii_case(key)).map_or(&Value::Null, |(_, value)| value)
}

/// YAML reads `3.8` as a number.
fn scalar(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The last images that Kubeless published for Python and Node.js.
pub(crate) fn default_table() -> Value {
    let python = |version: &str, digest: &str| {
        let path = format!("$(KUBELESS_INSTALL_VOLUME)/lib/python{version}/site-packages:$(KUBELESS_INSTALL_VOLUME)");
        json!({"version": version, "images": [
            {"phase": "installation", "image": format!("python:{version}"), "command": "pip install --prefix=$KUBELESS_INSTALL_VOLUME -r $KUBELESS_DEPS_FILE"},
            {"phase": "runtime", "image": format!("kubeless/python@sha256:{digest}"), "env": {"PYTHONPATH": path}},
        ]})
    };
    let node = |version: &str, digest: &str| {
        let image = format!("kubeless/nodejs@sha256:{digest}");
        json!({"version": version, "images": [
            {"phase": "installation", "image": image, "command": "/kubeless-npm-install.sh"},
            {"phase": "runtime", "image": image, "env": {"NODE_PATH": "$(KUBELESS_INSTALL_VOLUME)/node_modules"}},
        ]})
    };
    json!([
        {"ID": "python", "depName": "requirements.txt", "fileNameSuffix": ".py", "versions": [
            python("3.7", "da554547652c1bea35a0e97045861395456e642e8290c781def79cbd6dad0a96"),
            python("3.8", "536eb97fda81d6e52bd947f771192077aa7b4f529fd0ca30e47561f94741963d"),
        ]},
        {"ID": "nodejs", "depName": "package.json", "fileNameSuffix": ".js", "versions": [
            node("12", "90fd5aed17af289489b7ae32233d268dd5cc4c9ebc6b934910fd5f1bbdb7cdd1"),
            node("14", "f3645b5e8417e5bcc905446e1fac8a7d565be74eeba4fd80c2487c5d43a32a7b"),
        ]},
    ])
}

/// Such as `python3.8`.
pub(crate) fn names(table: &Value) -> Vec<String> {
    let of = |language: &Value| -> Vec<String> {
        let versions = items(get(language, "versions")).iter();
        versions.map(|version| [text(get(language, "ID")), &scalar(get(version, "version"))].concat()).collect()
    };
    items(table).iter().flat_map(of).collect()
}

/// Empty where the table does not know the language or the version.
pub(crate) struct Runtime {
    pub(crate) dep_name: String,
    pub(crate) suffix: String,
    pub(crate) liveness: Value,
    version: Value,
}

pub(crate) struct Phase {
    pub(crate) image: String,
    pub(crate) command: String,
    /// Sorted by name.
    pub(crate) env: Vec<Value>,
    pub(crate) secrets: Vec<String>,
}

impl Runtime {
    pub(crate) fn find(table: &Value, name: &str) -> Self {
        let id = name.split(|c: char| !c.is_ascii_alphabetic() && c != '_' && c != '-').next().unwrap_or_default();
        let number = name.rsplit(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
        let language = items(table).iter().find(|language| get(language, "ID") == id).unwrap_or(&Value::Null);
        let version = items(get(language, "versions")).iter().find(|version| scalar(get(version, "version")) == number);
        Self {
            dep_name: text(get(language, "depName")).into(),
            suffix: text(get(language, "fileNameSuffix")).into(),
            liveness: get(language, "livenessProbeInfo").clone(),
            version: version.cloned().unwrap_or_default(),
        }
    }

    pub(crate) fn is_known(&self) -> bool {
        !self.version.is_null()
    }

    pub(crate) fn pull_secrets(&self) -> impl Iterator<Item = &str> {
        items(get(&self.version, "imagePullSecrets")).iter().map(|secret| text(get(secret, "imageSecret")))
    }

    pub(crate) fn phase(&self, name: &str) -> Option<Phase> {
        let found = items(get(&self.version, "images")).iter().find(|image| get(image, "phase") == name)?;
        let env = get(found, "env").as_object().into_iter().flatten();
        Some(Phase {
            image: text(get(found, "image")).into(),
            command: text(get(found, "command")).into(),
            env: env.map(|(name, value)| json!({"name": name, "value": scalar(value)})).collect(),
            secrets: items(get(found, "secrets")).iter().map(|secret| text(get(secret, "name")).into()).collect(),
        })
    }
}
