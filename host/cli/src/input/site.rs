//! A cluster with its installation, and a plugin host that has the operator's rules.

use std::sync::Arc;

use fnsmith_object::GroupKind;
use fnsmith_pipeline::{AllowedKinds, Host, Pipeline, Rendered, Source, for_plugins};
use serde_json::Value;

use super::{
    installation::Installation,
    remote::Remote,
    remote_lookups::{OperatorView, Pins, RemoteLookups},
};
use crate::options::{ClusterOptions, HostOptions};

pub(crate) struct Site {
    pub(crate) remote: Remote,
    pub(crate) installation: Installation,
    pub(crate) host: Arc<Host>,
    /// From this command's own `--allow-kind`.
    extra_kinds: Vec<GroupKind>,
}

impl Site {
    pub(crate) fn connect(cluster: &ClusterOptions, namespace: &str, flags: &HostOptions) -> anyhow::Result<Self> {
        Self::connect_with(cluster, namespace, flags, |host| host)
    }

    pub(crate) fn connect_with(
        cluster: &ClusterOptions,
        namespace: &str,
        flags: &HostOptions,
        adjust: impl FnOnce(Host) -> Host,
    ) -> anyhow::Result<Self> {
        let remote = Remote::connect(cluster)?;
        let installation = Installation::read(&remote, namespace)?;
        Self::of(remote, installation, flags, adjust)
    }

    pub(crate) fn of(
        remote: Remote,
        installation: Installation,
        flags: &HostOptions,
        adjust: impl FnOnce(Host) -> Host,
    ) -> anyhow::Result<Self> {
        let host = adjust(flags.start_as(&installation.plugin_rules())?).into();
        Ok(Self { remote, installation, host, extra_kinds: flags.allow_kind.clone() })
    }

    /// Those of the plugin ConfigMaps.
    pub(crate) fn plugins(&self) -> Vec<Source> {
        let source = |config_map| Source::from_config_map(config_map, self.host.sandbox.limits().module);
        self.installation.config_maps.iter().map(source).collect()
    }

    /// Answers from the cluster, with the revisions that the operator gives Secrets if the user may read its key.
    pub(crate) fn lookups(&self) -> RemoteLookups {
        RemoteLookups::new(&self.remote).with_key_from(&self.installation.namespace)
    }

    pub(crate) fn view(&self, function: &Value, lookups: &Arc<RemoteLookups>, pins: &Pins) -> OperatorView {
        let reads_secrets = self.installation.settings_for(function).secret_access;
        OperatorView { lookups: lookups.clone(), pins: pins.clone(), reads_secrets }
    }

    /// Renders the Function as its own operator would.
    pub(crate) fn render(
        &self,
        pipeline: &Pipeline,
        function: &Value,
        lookups: &Arc<RemoteLookups>,
        pins: &Pins,
    ) -> Rendered {
        let view = self.view(function, lookups, pins);
        let allowed = AllowedKinds::new(self.host.catalogue, &self.further_kinds(function));
        pipeline.render_allowing(&allowed, &for_plugins(function.clone()), &(Arc::new(view) as _))
    }

    /// What the Function may have besides the usual kinds. The host allows what any shard does.
    pub(crate) fn further_kinds(&self, function: &Value) -> Vec<GroupKind> {
        [&self.installation.settings_for(function).plugins.allowed_kinds[..], &self.extra_kinds].concat()
    }
}
