//! The operators in one namespace: what each serves, with which settings, and how its rollout stands.

use fnsmith_cluster::{ApiError, Collection, Filter};
use fnsmith_object::Object;
use fnsmith_pipeline::PLUGIN_SELECTOR;
use fnsmith_plan::{
    Instance, PluginRules, Published, remove_overrides,
    rollout::{STATE_SELECTOR, State, fingerprint},
};
use fnsmith_sdk::Diagnostic;
use serde_json::Value;

use super::{deployed::Deployed, remote::Remote, rollouts};

pub(crate) const ASK_FOR_READER_ROLE: &str = "ask for the reader role, which the chart binds to its `readers`";

pub(crate) struct Operator {
    pub(crate) instance: Instance,
    /// `None` if it publishes none, and has no Deployment that can be read.
    pub(crate) settings: Option<Published>,
    /// `None` if it has saved none that can be read.
    pub(crate) state: Option<State>,
}

pub(crate) struct Installation {
    pub(crate) namespace: String,
    /// The plugins, as they are wanted. Functions get them only by a rollout.
    pub(crate) config_maps: Vec<Value>,
    /// Of `config_maps`, as a rollout state has it.
    pub(crate) fingerprint: String,
    /// The ConfigMap that sets out the stages.
    pub(crate) stages: Option<Value>,
    /// Those that run come first.
    operators: Vec<Operator>,
    /// The names of the Leases that are held.
    running: Vec<String>,
    defaults: Published,
    /// The user may not read it, so all of the above is empty.
    pub(crate) is_hidden: bool,
}

impl Installation {
    pub(crate) fn read(remote: &Remote, namespace: &str) -> anyhow::Result<Self> {
        let list = |selector| {
            let listed = remote.wait(remote.api.list(&Collection::config_maps(namespace), Filter::labels(selector)));
            listed.map_err(|error| {
                let remedy = if error.is(403) { format!(" ({ASK_FOR_READER_ROLE})") } else { String::new() };
                anyhow::Error::from(error).context(format!("cannot read the plugins in `{namespace}`{remedy}"))
            })
        };
        let config_maps = list(PLUGIN_SELECTOR)?;
        let mut operators: Vec<_> = list(STATE_SELECTOR)?.iter().map(Operator::from_state).collect();
        let running = remote.wait(rollouts::running(&remote.api, namespace))?;
        // Few users may read them, and they only stand in for what is not published.
        let deployed = Deployed::all(remote, namespace).unwrap_or_default();

        let runs = |operator: &Operator| running.iter().any(|name| name == operator.instance.name());
        // One that was removed leaves its state behind, which counts only if no other is there.
        let is_there =
            |operator: &Operator| runs(operator) || deployed.iter().any(|one| one.instance == operator.instance);
        if !deployed.is_empty() || operators.iter().any(runs) {
            operators.retain(is_there);
        }
        for Deployed { instance, settings, .. } in deployed {
            match operators.iter_mut().find(|operator| operator.instance == instance) {
                Some(operator) => drop(operator.settings.get_or_insert(settings)),
                None => operators.push(Operator { instance, settings: Some(settings), state: None }),
            }
        }
        operators.sort_by_key(|operator| !runs(operator));
        Ok(Self {
            namespace: namespace.into(),
            fingerprint: fingerprint(&config_maps),
            config_maps,
            stages: remote.wait(rollouts::stages_config_map(&remote.api, namespace))?,
            operators,
            running,
            defaults: Published::default(),
            is_hidden: false,
        })
    }

    /// For a command that has something to say without it.
    pub(crate) fn read_if_allowed(remote: &Remote, namespace: &str) -> anyhow::Result<Self> {
        match Self::read(remote, namespace) {
            Err(error) if error.downcast_ref::<ApiError>().is_some_and(|error| error.is(403)) => Ok(Self {
                namespace: namespace.into(),
                config_maps: Vec::new(),
                fingerprint: String::new(),
                stages: None,
                operators: Vec::new(),
                running: Vec::new(),
                defaults: Published::default(),
                is_hidden: true,
            }),
            read => read,
        }
    }

    pub(crate) fn operators(&self) -> &[Operator] {
        &self.operators
    }

    pub(crate) fn states(&self) -> impl Iterator<Item = &State> {
        self.operators.iter().filter_map(|operator| operator.state.as_ref())
    }

    pub(crate) fn is_running(&self, instance: &str) -> bool {
        self.running.iter().any(|name| name == instance)
    }

    /// The kinds that any operator allows, with the limits and keys of the first.
    pub(crate) fn plugin_rules(&self) -> PluginRules {
        let mut all = self.operators.iter().filter_map(|operator| operator.settings.as_ref());
        let mut rules = all.next().map(|first| first.plugins.clone()).unwrap_or_default();
        rules.allowed_kinds.extend(all.flat_map(|settings| settings.plugins.allowed_kinds.clone()));
        rules.allowed_kinds.sort();
        rules.allowed_kinds.dedup();
        rules
    }

    /// A warning, if some operator's settings have to be guessed.
    pub(crate) fn doubt(&self) -> Option<Diagnostic> {
        let unknown = self.operators.iter().find(|operator| operator.settings.is_none())?;
        let cause =
            format!("the operator {} publishes no settings, so it is taken to have none", self.identity(unknown));
        Some(Diagnostic::warning(cause).help("upgrade it, or repeat its flags here, such as --allow-kind"))
    }

    fn serving<'a>(&'a self, function: &Value) -> impl Iterator<Item = &'a Operator> {
        let serves = |operator: &&Operator| operator.settings.as_ref().is_none_or(|settings| settings.serves(function));
        self.operators.iter().filter(serves)
    }

    pub(crate) fn operator_of(&self, function: &Value) -> Option<&Operator> {
        self.serving(function).next()
    }

    /// Whether there are operators, and each leaves the Function alone.
    pub(crate) fn leaves_out(&self, function: &Value) -> bool {
        !self.operators.is_empty() && self.operator_of(function).is_none()
    }

    /// Those of its operator. A Function that has none gets the first operator's, or the defaults.
    pub(crate) fn settings_for(&self, function: &Value) -> &Published {
        let operator = self.operator_of(function).or(self.operators.first());
        operator.and_then(|operator| operator.settings.as_ref()).unwrap_or(&self.defaults)
    }

    /// What its operator marks children with, if just one is known to serve it.
    pub(crate) fn identity_for(&self, function: &Value) -> Option<String> {
        let mut serving = self.serving(function);
        let only = serving.next().filter(|operator| operator.settings.is_some() && serving.next().is_none())?;
        Some(self.identity(only))
    }

    fn identity(&self, operator: &Operator) -> String {
        format!("{}/{}", self.namespace, operator.instance)
    }

    /// Takes from a Function the annotations that its operator ignores, and gives a warning for each.
    pub(crate) fn drop_ignored_overrides(&self, function: &mut Value) -> Vec<String> {
        if self.settings_for(function).owner_overrides { Vec::new() } else { remove_overrides(function) }
    }

    /// A warning for each kind among `functions` that every operator is told to leave alone.
    pub(crate) fn kinds_left_out<'a>(&self, functions: impl IntoIterator<Item = &'a Value>) -> Vec<Diagnostic> {
        let mut functions = Vec::from_iter(functions);
        functions.sort_by_cached_key(|function| function.group_kind());
        let mut warnings = Vec::new();
        for same_kind in functions.chunk_by(|one, other| one.group_kind() == other.group_kind()) {
            let (first, kind) = (same_kind[0].id(), same_kind[0].group_kind());
            let serves = |operator: &Operator| operator.settings.as_ref().is_none_or(|own| own.serves_kind(&kind));
            if self.operators.is_empty() || self.operators.iter().any(serves) {
                continue;
            }
            let more = if same_kind.len() > 1 { format!(" and {} more", same_kind.len() - 1) } else { String::new() };
            let cause =
                format!("nothing serves {first}{more}: no operator in `{}` has `--kind {kind}`", self.namespace);
            let help = "run `helm upgrade` with this release's chart, and its family in `kinds`";
            warnings.push(Diagnostic::warning(cause).help(help));
        }
        warnings
    }
}

impl Operator {
    /// `rollout status` and `doctor` tell of a state that cannot be read.
    fn from_state(config_map: &Value) -> Self {
        Self {
            instance: Instance::of_rollout(config_map.name()),
            settings: Published::read(config_map).and_then(Result::ok),
            state: State::read(config_map).ok(),
        }
    }
}
