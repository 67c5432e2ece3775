//! How the function reaches Pulsar. The ConfigMap and Secrets are named, and never read.

use fnsmith_container::shell::quote_expandable;
use fnsmith_sdk::{Value, json};

use crate::spec::{OAuth2, Pulsar};

/// A value that the spec gives, or that the container's environment holds.
pub(crate) enum Setting {
    Given(String),
    /// What goes between `${` and `}`.
    Variable(&'static str),
}

impl Setting {
    /// As one shell word.
    pub(crate) fn word(&self) -> String {
        match self {
            Self::Given(text) => quote_expandable(text),
            Self::Variable(name) => format!("\"${{{name}}}\""),
        }
    }

    /// `flag` and the value, or nothing if that is empty.
    pub(crate) fn option(&self, flag: &str) -> String {
        match self {
            Self::Given(text) if text.is_empty() => String::new(),
            Self::Given(_) => format!(" {flag} {}", self.word()),
            Self::Variable(name) => format!(" ${{{name}:+{flag} {}}}", self.word()),
        }
    }

    /// `flag` alone, if the value is `true`.
    pub(crate) fn switch(&self, flag: &str) -> String {
        match self {
            Self::Given(text) if text == "true" => format!(" {flag}"),
            Self::Given(_) => String::new(),
            Self::Variable(_) => format!(" $([ {} != true ] || echo {flag})", self.word()),
        }
    }
}

pub(crate) struct Auth {
    pub(crate) plugin: Setting,
    pub(crate) parameters: Setting,
}

pub(crate) struct Tls {
    pub(crate) insecure: Setting,
    pub(crate) verify: Setting,
    pub(crate) certificate: Setting,
}

#[derive(Default)]
pub(crate) struct Connection {
    pub(crate) auth: Option<Auth>,
    pub(crate) tls: Option<Tls>,
    pub(crate) env_from: Vec<Value>,
    pub(crate) volumes: Vec<Value>,
    pub(crate) mounts: Vec<Value>,
}

pub(crate) fn key_file(oauth2: &OAuth2) -> String {
    format!("/etc/oauth2/{}", oauth2.key_secret_key)
}

pub(crate) fn volume_name(parts: [&str; 2]) -> String {
    let joined = parts.join("-").to_lowercase();
    let words = joined.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").chars().take(63).collect::<String>().trim_matches('-').into()
}

impl Connection {
    pub(crate) fn new(pulsar: &Pulsar) -> Self {
        let mut connection = Self::default();
        for (kind, name) in [
            ("configMapRef", &pulsar.pulsar_config),
            ("secretRef", &pulsar.auth_secret),
            ("secretRef", &pulsar.tls_secret),
        ] {
            connection.env_from.extend((!name.is_empty()).then(|| json!({kind: {"name": name}})));
        }
        connection.tls = connection.read_tls(pulsar);
        connection.auth = connection.read_auth(pulsar);
        connection
    }

    fn mount(&mut self, secret: &str, key: &str, dir: &str) {
        let name = volume_name([secret, key]);
        self.volumes
            .push(json!({"name": name, "secret": {"secretName": secret, "items": [{"key": key, "path": key}]}}));
        self.mounts.push(json!({"name": name, "mountPath": dir}));
    }

    fn read_tls(&mut self, pulsar: &Pulsar) -> Option<Tls> {
        let Some(tls) = &pulsar.tls_config else {
            return (!pulsar.tls_secret.is_empty()).then_some(Tls {
                insecure: Setting::Variable("tlsAllowInsecureConnection:-false"),
                verify: Setting::Variable("tlsHostnameVerificationEnable:-true"),
                certificate: Setting::Variable("tlsTrustCertsFilePath"),
            });
        };
        let mut certificate = String::new();
        if !tls.cert_secret_name.is_empty() && !tls.cert_secret_key.is_empty() {
            let dir = "/etc/tls/pulsar-functions";
            self.mount(&tls.cert_secret_name, &tls.cert_secret_key, dir);
            certificate = format!("{dir}/{}", tls.cert_secret_key);
        }
        tls.enabled.then(|| Tls {
            insecure: Setting::Given(tls.allow_insecure.to_string()),
            verify: Setting::Given(tls.hostname_verification.to_string()),
            certificate: Setting::Given(certificate),
        })
    }

    fn read_auth(&mut self, pulsar: &Pulsar) -> Option<Auth> {
        let given = |plugin: &str, parameters: String| {
            Some(Auth { plugin: Setting::Given(plugin.into()), parameters: Setting::Given(parameters) })
        };
        if let Some(oauth2) = &pulsar.auth_config.oauth2_config {
            self.mount(&oauth2.key_secret_name, &oauth2.key_secret_key, "/etc/oauth2");
            let (key, issuer) = (key_file(oauth2), &oauth2.issuer_url);
            // Each client library has its own spelling.
            let parameters = json!({
                "credentials_url": format!("file://{key}"), "privateKey": key, "private_key": key,
                "issuerUrl": issuer, "issuer_url": issuer, "audience": oauth2.audience, "scope": oauth2.scope,
            });
            return given("org.apache.pulsar.client.impl.auth.oauth2.AuthenticationOAuth2", parameters.to_string());
        }
        if let Some(generic) = &pulsar.auth_config.generic_auth {
            return given(&generic.client_authentication_plugin, generic.client_authentication_parameters.clone());
        }
        (!pulsar.auth_secret.is_empty()).then_some(Auth {
            plugin: Setting::Variable("clientAuthenticationPlugin"),
            parameters: Setting::Variable("clientAuthenticationParameters"),
        })
    }
}
