//! From plugin ConfigMaps to settings and module bytes. Nothing is compiled here.

use std::{
    borrow::Cow,
    fmt,
    io::{self, Read, Write},
    ops::Range,
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use fnsmith_builtins::{DEFAULT_STEPS, FUNCTION_KIND, MODULES};
use fnsmith_sandbox::Bytes;
use fnsmith_sdk::Diagnostic;
use serde_json::{Value, json};

use crate::{
    Settings,
    identity::{GroupKind, text},
    printable,
    settings::Match,
    suggestion, yaml,
};

pub const PLUGIN_LABEL: &str = "fnsmith.dev/plugin";
pub const SETTINGS_KEY: &str = "plugin.yaml";
pub const MODULE_KEY: &str = "plugin.wasm";
pub const PACKED_MODULE_KEY: &str = "plugin.wasm.gz";
const DEFAULT_ORDER: i32 = 500;

pub type ModuleBytes = Arc<Cow<'static, [u8]>>;

/// Gets an `oci://` module, given its reference and the name of its pull Secret.
pub type Fetcher<'a> = &'a dyn Fn(&str, Option<&str>) -> Result<ModuleBytes, String>;

/// One plugin, as its author wrote it.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub settings: String,
    pub module: Result<Option<ModuleBytes>, Diagnostic>,
}

impl Source {
    pub fn from_config_map(config_map: &Value, limit: Bytes) -> Self {
        let settings = text(&config_map["data"][SETTINGS_KEY]).into();
        Self {
            name: text(&config_map["metadata"]["name"]).into(),
            settings,
            module: embedded_module(config_map, limit),
        }
    }
}

fn embedded_module(config_map: &Value, limit: Bytes) -> Result<Option<ModuleBytes>, Diagnostic> {
    for (section, known) in [("data", &[SETTINGS_KEY][..]), ("binaryData", &[MODULE_KEY, PACKED_MODULE_KEY])] {
        let mut keys = config_map[section].as_object().into_iter().flat_map(|entries| entries.keys());
        if let Some(key) = keys.find(|key| !known.contains(&key.as_str())) {
            let error = Diagnostic::error(format!("the ConfigMap has an unknown key `{key}` in `{section}`"));
            return Err(error.help(format!(
                "put `{SETTINGS_KEY}` in `data`, and `{MODULE_KEY}` or `{PACKED_MODULE_KEY}` in `binaryData`"
            )));
        }
    }
    let repack = "make the ConfigMap again with `fnsmith plugin pack`";
    let decode = |key: &str| {
        let encoded =
            config_map["binaryData"][key].as_str().map(|encoded| encoded.split_ascii_whitespace().collect::<String>());
        let decoded = encoded.map(|encoded| BASE64_STANDARD.decode(encoded)).transpose();
        decoded.map_err(|error| Diagnostic::error(format!("`{key}` is not base64: {error}")).help(repack))
    };
    let module = match (decode(MODULE_KEY)?, decode(PACKED_MODULE_KEY)?) {
        (Some(_), Some(_)) => {
            return Err(
                Diagnostic::error(format!("there is both `{MODULE_KEY}` and `{PACKED_MODULE_KEY}`")).help("keep one")
            );
        }
        (None, Some(packed)) => Some(
            gunzip(&packed, limit)
                .map_err(|error| Diagnostic::error(format!("`{PACKED_MODULE_KEY}` {error}")).help(repack))?,
        ),
        (module, None) => module,
    };
    Ok(module.map(|bytes| Arc::new(bytes.into())))
}

pub fn gzip(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes)?;
    encoder.finish()
}

/// Stops at `limit`, however far the data would go.
pub fn gunzip(packed: &[u8], limit: Bytes) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    MultiGzDecoder::new(packed)
        .take(limit.0 as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| format!("is not gzip: {error}"))?;
    if bytes.len() > limit.0 {
        Err(format!("unpacks past the module size limit of {limit} (--plugin-size-limit)"))
    } else {
        Ok(bytes)
    }
}

/// Why a plugin does not load.
#[derive(Clone, Debug)]
pub struct Fault {
    pub plugin: String,
    /// Its field is a path in `plugin.yaml`.
    pub diagnostic: Box<Diagnostic>,
    pub settings: Arc<str>,
    /// Within `settings`.
    pub span: Option<Range<usize>>,
    /// Another try could succeed with no change to the plugin.
    pub transient: bool,
}

impl Fault {
    pub(crate) fn new(plugin: &str, settings: &str, diagnostic: Diagnostic) -> Self {
        let locate = |field: &str| Some(yaml::read(settings).ok()??.locate(&field.parse().ok()?));
        let span = diagnostic.field.as_deref().and_then(locate);
        Self { plugin: plugin.into(), diagnostic: diagnostic.into(), settings: settings.into(), span, transient: false }
    }

    /// The line and column in `plugin.yaml`.
    pub fn position(&self) -> Option<(usize, usize)> {
        let before = self.settings.get(..self.span.as_ref()?.start)?;
        Some((before.matches('\n').count() + 1, before.chars().rev().take_while(|c| *c != '\n').count() + 1))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place =
            self.position().map(|(line, column)| format!("{SETTINGS_KEY}:{line}:{column}: ")).unwrap_or_default();
        f.write_str(&printable(&format!("plugin `{}` does not load: {place}{}", self.plugin, self.diagnostic)))
    }
}

/// One step's settings and module.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub is_default: bool,
    /// `plugin.yaml` as written, for positions in messages.
    pub text: Arc<str>,
    /// With the defaults filled in. Unreadable settings match every Function.
    pub settings: Settings,
    pub module: Result<ModuleBytes, Fault>,
}

impl Entry {
    pub fn order(&self) -> i32 {
        self.settings.order.unwrap_or(DEFAULT_ORDER)
    }

    /// Whether it could run for one of these kinds, as far as its `match` tells.
    pub fn is_for_any(&self, kinds: &[GroupKind]) -> bool {
        kinds.iter().any(|kind| self.settings.matching.admits_kind(kind))
    }

    pub(crate) fn builtin(&self) -> Option<&str> {
        self.settings.module.as_deref()?.strip_prefix("builtin:")
    }

    pub(crate) fn fault(&self, diagnostic: Diagnostic) -> Fault {
        Fault::new(&self.name, &self.text, diagnostic)
    }

    fn resolve(source: Source, fetch: Fetcher<'_>) -> Self {
        let Source { name, settings: text, module: embedded } = source;
        let (mut settings, unreadable) = match read_settings(&name, &text) {
            Ok(settings) => (settings, None),
            Err(fault) => (Settings::default(), Some(fault)),
        };
        let mut transient = false;
        let module = unreadable.map(Err).unwrap_or_else(|| {
            let module = embedded.and_then(|embedded| find_module(&mut settings, embedded, fetch, &mut transient));
            module.map_err(|error| Fault { transient, ..Fault::new(&name, &text, error) })
        });
        Self { name, is_default: false, text: text.into(), settings, module }
    }
}

fn read_settings(name: &str, text: &str) -> Result<Settings, Fault> {
    let node = yaml::read(text.trim_start_matches('\u{feff}')).map_err(|error| Fault {
        span: Some(error.span),
        ..Fault::new(name, text, Diagnostic::error(error.message).help(error.help))
    })?;
    Settings::from_value(node.map_or(json!({}), |node| node.to_value())).map_err(|error| Fault::new(name, text, error))
}

fn find_module(
    settings: &mut Settings,
    embedded: Option<ModuleBytes>,
    fetch: Fetcher<'_>,
    transient: &mut bool,
) -> Result<ModuleBytes, Diagnostic> {
    if let Some(replaced) = &settings.replaces {
        let step = DEFAULT_STEPS.iter().find(|step| step.name == replaced).ok_or_else(|| {
            let error = Diagnostic::error(format!("there is no default step `{replaced}`")).at("replaces");
            error.help(suggestion(replaced, DEFAULT_STEPS.iter().map(|step| step.name)))
        })?;
        settings.order.get_or_insert(step.order);
        if embedded.is_none() {
            settings.module.get_or_insert_with(|| format!("builtin:{replaced}"));
        }
    }
    let refuse = |message: String, help: &str| Diagnostic::error(message).at("module").help(help);
    match (settings.module.as_deref(), embedded) {
        (None, Some(module)) => Ok(module),
        (None, None) => Err(Diagnostic::error("it has no module")
            .help(format!("set `module`, or add `{PACKED_MODULE_KEY}` to `binaryData`"))),
        (Some(_), Some(_)) => Err(refuse("there is both a `module` and one in `binaryData`".into(), "keep one")),
        (Some(module), None) => match module.split_once(':') {
            Some(("builtin", name)) => builtin(name).ok_or_else(|| {
                refuse(
                    format!("there is no built-in `{name}`"),
                    &suggestion(name, MODULES.iter().map(|(name, _)| *name)),
                )
            }),
            Some(("oci", reference)) if reference.starts_with("//") && reference.contains("@sha256:") => {
                fetch(&reference[2..], settings.pull_secret.as_deref()).map_err(|error| {
                    *transient = true;
                    refuse(
                        format!("`{module}` cannot be pulled: {error}"),
                        "check the reference, the registry and `pullSecret`",
                    )
                })
            }
            Some(("oci", _)) => Err(refuse(
                format!("`{module}` has no digest"),
                "use the `oci://...@sha256:...` that `fnsmith plugin push` prints",
            )),
            _ => Err(refuse(format!("`{module}` is no module"), "write `builtin:NAME` or `oci://REF@sha256:...`")),
        },
    }
}

fn builtin(name: &str) -> Option<ModuleBytes> {
    MODULES.iter().find(|(builtin, _)| *builtin == name).map(|(_, bytes)| Arc::new(Cow::Borrowed(*bytes)))
}

/// The default steps and the user's, in order.
#[derive(Clone, Debug)]
pub struct PluginSet(pub Vec<Entry>);

impl PluginSet {
    pub fn resolve(sources: impl IntoIterator<Item = Source>, fetch: Fetcher<'_>) -> Self {
        let defaults = DEFAULT_STEPS.iter().filter_map(|step| {
            let kinds = vec![GroupKind::new(step.api_version, FUNCTION_KIND)];
            let settings = Settings {
                module: Some(format!("builtin:{}", step.name)),
                order: Some(step.order),
                matching: Match { kinds: Some(kinds), ..Match::default() },
                ..Settings::default()
            };
            Some(Entry {
                name: step.name.into(),
                is_default: true,
                text: "".into(),
                settings,
                module: Ok(builtin(step.name)?),
            })
        });
        let mut entries: Vec<_> =
            defaults.chain(sources.into_iter().map(|source| Entry::resolve(source, fetch))).collect();
        entries.sort_by(|a, b| (a.order(), &a.name).cmp(&(b.order(), &b.name)));
        Self(entries)
    }
}
