//! From plugin sources to settings and module bytes. Nothing is compiled here.

use fnsmith_object::{GroupKind, suggestion, yaml};
use fnsmith_sdk::Diagnostic;
use serde_json::json;

use crate::{
    catalogue::{Catalogue, DefaultStep},
    entry::Entry,
    fault::Fault,
    host::Host,
    module_name::ModuleName,
    settings::{Match, Settings},
    source::{ModuleBytes, PACKED_MODULE_KEY, Source},
    supply::{Fetcher, NotPulled, Supplied},
};

/// The default steps and the user's, in order.
#[derive(Clone, Debug)]
pub struct PluginSet(pub Vec<Entry>);

impl PluginSet {
    pub fn resolve(host: &Host, sources: impl IntoIterator<Item = Source>, fetch: Fetcher<'_>) -> Self {
        let finder = ModuleFinder { catalogue: host.catalogue, wants_signatures: host.trust.wants_signatures(), fetch };
        let defaults = host.catalogue.default_steps.iter().filter_map(|step| finder.default_entry(step));
        let own = sources.into_iter().map(|source| finder.entry(source));
        let mut entries: Vec<_> = defaults.chain(own).collect();
        entries.sort_by(|a, b| (a.order(), &a.name).cmp(&(b.order(), &b.name)));
        Self(entries)
    }
}

/// Why a plugin has no module.
enum NoModule {
    Invalid(Diagnostic),
    /// Another try could succeed.
    NotPulled(Diagnostic),
}

impl From<Diagnostic> for NoModule {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Invalid(diagnostic)
    }
}

struct ModuleFinder<'a> {
    catalogue: &'a Catalogue,
    wants_signatures: bool,
    fetch: Fetcher<'a>,
}

impl ModuleFinder<'_> {
    fn default_entry(&self, step: &DefaultStep) -> Option<Entry> {
        let settings = Settings {
            module: Some(ModuleName::Builtin(step.name).to_string()),
            order: Some(step.order),
            matching: Match { kinds: Some(step.group_kinds().collect()), ..Match::default() },
            ..Settings::default()
        };
        let module = Ok(self.builtin(step.name).ok()?);
        Some(Entry {
            name: step.name.into(),
            is_default: true,
            text: "".into(),
            origin: None,
            settings,
            module,
            signature: None,
        })
    }

    fn entry(&self, source: Source) -> Entry {
        let Source { name, settings: text, module: embedded, origin } = source;
        let (settings, module) = match read_settings(&name, &text) {
            Ok(mut settings) => {
                let module = self.module(&mut settings, embedded).map_err(|failure| match failure {
                    NoModule::Invalid(error) => Fault::new(&name, &text, error),
                    NoModule::NotPulled(error) => Fault { transient: true, ..Fault::new(&name, &text, error) },
                });
                (settings, module)
            }
            Err(fault) => (Settings::default(), Err(fault)),
        };
        let signature = module.as_ref().ok().and_then(|supplied| supplied.signature.clone());
        let module = module.map(|supplied| supplied.module);
        Entry { name, is_default: false, text: text.into(), origin, settings, module, signature }
    }

    /// Also fills in what a replacement takes from the step that it replaces.
    fn module(
        &self,
        settings: &mut Settings,
        embedded: Result<Option<ModuleBytes>, Diagnostic>,
    ) -> Result<Supplied, NoModule> {
        let embedded = embedded?;
        if let Some(replaced) = &settings.replaces {
            settings.order.get_or_insert(self.default_step(replaced)?.order);
            if embedded.is_none() {
                settings.module.get_or_insert_with(|| ModuleName::Builtin(replaced).to_string());
            }
        }
        match (settings.module.as_deref(), embedded) {
            (None, Some(_)) if self.wants_signatures => {
                let error = Diagnostic::error("its module is inline, and only a signed one may run (--trusted-key)");
                Err(error.help("run `fnsmith plugin push`, sign that with cosign, and name it under `module`").into())
            }
            (None, Some(module)) => Ok(module.into()),
            (Some(module), None) => self.named(module, settings.pull_secret.as_deref()),
            (None, None) => {
                let help = format!("set `module`, or add `{PACKED_MODULE_KEY}` to `binaryData`");
                Err(Diagnostic::error("it has no module").help(help).into())
            }
            (Some(_), Some(_)) => {
                let help = "keep one; `kubectl apply --server-side` removes a module that an earlier one has applied";
                Err(wrong_module("there is both a `module` and one in `binaryData`".into(), help).into())
            }
        }
    }

    fn named(&self, module: &str, pull_secret: Option<&str>) -> Result<Supplied, NoModule> {
        let (problem, help) = match ModuleName::parse(module) {
            Some(ModuleName::Builtin(name)) => return Ok(self.builtin(name)?.into()),
            Some(ModuleName::Oci(reference)) if reference.contains("@sha256:") => {
                return (self.fetch)(reference, pull_secret).map_err(|error| {
                    let help = match error {
                        NotPulled::Unsigned => "sign this digest with `cosign sign --key`",
                        _ => "check the reference, the registry and `pullSecret`",
                    };
                    NoModule::NotPulled(wrong_module(format!("`{module}` {error}"), help))
                });
            }
            Some(ModuleName::Oci(_)) => {
                ("has no digest", "use the `oci://...@sha256:...` that `fnsmith plugin push` prints")
            }
            None => ("is no module", "write `builtin:NAME` or `oci://REF@sha256:...`"),
        };
        Err(wrong_module(format!("`{module}` {problem}"), help).into())
    }

    fn builtin(&self, name: &str) -> Result<ModuleBytes, Diagnostic> {
        self.catalogue.module(name).ok_or_else(|| {
            let help = suggestion(name, self.catalogue.builtins.iter().map(|builtin| builtin.name));
            wrong_module(format!("there is no built-in `{name}`"), &help)
        })
    }

    fn default_step(&self, name: &str) -> Result<&DefaultStep, Diagnostic> {
        let steps = self.catalogue.default_steps;
        steps.iter().find(|step| step.name == name).ok_or_else(|| {
            let help = suggestion(name, steps.iter().map(|step| step.name));
            Diagnostic::error(format!("there is no default step `{name}`")).at("replaces").help(help)
        })
    }
}

fn wrong_module(message: String, help: &str) -> Diagnostic {
    Diagnostic::error(message).at("module").help(help)
}

impl Source {
    /// Its `makes`. Settings that cannot be read have none.
    pub fn makes(&self) -> Vec<GroupKind> {
        read_settings(&self.name, &self.settings).map(|settings| settings.makes).unwrap_or_default()
    }
}

fn read_settings(name: &str, text: &str) -> Result<Settings, Fault> {
    let node = yaml::read(text.trim_start_matches('\u{feff}')).map_err(|error| Fault {
        span: Some(error.span),
        ..Fault::new(name, text, Diagnostic::error(error.message).help(error.help))
    })?;
    Settings::from_value(node.map_or(json!({}), |node| node.to_value())).map_err(|error| Fault::new(name, text, error))
}
