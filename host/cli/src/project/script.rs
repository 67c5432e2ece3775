//! A script that is a file of its project, on its way into `plugin.yaml`.

use std::path::Path;

use anyhow::{Context, ensure};
use fnsmith_object::{items, text, yaml};
use fnsmith_pipeline::SETTINGS_KEY;
use serde_json::{Value, json};

use super::toolchain;
use crate::text_file::TextFile;

pub(super) const MODULE: &str = "builtin:script";
pub(super) const FILE: &str = "plugin.js";
pub(super) const TYPESCRIPT_FILE: &str = "plugin.ts";
const BUILT: &str = "dist/plugin.js";
const BUILT_MAP: &str = "dist/plugin.js.map";

/// The keys of the config that hold a JavaScript project's script.
pub(super) fn as_written(dir: &Path) -> anyhow::Result<Value> {
    Ok(json!({"file": FILE, "source": read(&dir.join(FILE))?}))
}

/// The same for a TypeScript project, which is built first.
pub(super) fn built(dir: &Path) -> anyhow::Result<Value> {
    toolchain::npm(dir)?;
    let map: Value = serde_json::from_slice(&toolchain::read(&dir.join(BUILT_MAP))?)
        .with_context(|| format!("{BUILT_MAP} is no source map"))?;
    // They are URLs that start from dist/.
    let urls = items(&map["sources"]).iter().map(text).map(|url| url.strip_prefix("../").unwrap_or(url));
    let sources = urls.map(|url| percent_encoding::percent_decode_str(url).decode_utf8_lossy());
    let map = json!({"sources": sources.collect::<Vec<_>>(), "mappings": map["mappings"]});
    Ok(json!({"file": BUILT, "source": read(&dir.join(BUILT))?, "sourceMap": map}))
}

/// Ends in one newline, so that it can be a block in YAML.
fn read(path: &Path) -> anyhow::Result<String> {
    Ok(format!("{}\n", TextFile::read(path)?.text.trim_end()))
}

/// `settings`, which read as `parsed`, with `script` in their config.
pub(super) fn add_to(settings: &str, parsed: &Value, script: Value) -> anyhow::Result<String> {
    ensure!(
        parsed["config"]["source"].is_null(),
        "the project has a script both in a file and under `config.source` in {SETTINGS_KEY}; keep one"
    );
    let added = json!({"config": script});
    let mut whole = parsed.clone();
    fnsmith_sdk::merge(&mut whole, &added);
    // Where it can be appended, the user's comments stay, and so do the lines that messages name.
    let added = yaml::to_string(&added);
    let appended = [&added, added.trim_start_matches("config:\n")].map(|end| format!("{}\n{end}", settings.trim_end()));
    let reads_right = |text: &String| yaml::read(text).ok().flatten().is_some_and(|node| node.to_value() == whole);
    Ok(appended.into_iter().find(reads_right).unwrap_or_else(|| yaml::to_string(&whole)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_joins_settings_of_any_layout() {
        let read = |text: &str| yaml::read(text).unwrap().unwrap().to_value();
        for (settings, is_kept) in [
            ("# ours\nmodule: m", true),
            ("module: m\nconfig:\n  values: {a: 1} # ours\n", true),
            ("config: {values: {a: 1}}\nmodule: m\n", false),
            ("config:\n    values:\n        a: 1\n", false),
        ] {
            let joined = add_to(settings, &read(settings), json!({"source": "a\nb\n"})).unwrap();
            let mut expected = read(settings);
            expected["config"]["source"] = json!("a\nb\n");
            assert_eq!((read(&joined), joined.starts_with(settings)), (expected, is_kept), "{joined}");
        }
        assert!(add_to("", &json!({"config": {"source": "a"}}), json!({})).is_err());
    }
}
