//! The commands that fetch the function's package.

use fnsmith_container::shell::quote;

use crate::{
    connection::Connection,
    spec::{Language, Package, Spec},
};

#[derive(Clone, Copy)]
pub(crate) struct Tools {
    pub(crate) pulsarctl: bool,
    pub(crate) wget: bool,
}

impl Tools {
    pub(crate) fn of_image(spec: &Spec, package: &Package<'_>) -> Self {
        let is_runner = |family: &str| {
            let languages = ["java", "python", "go", "nodejs", "base"];
            languages
                .iter()
                .any(|language| spec.image.contains(&format!("pulsar-functions-{family}-{language}-runner")))
        };
        let is_generic = matches!(package.language, Language::Generic(_));
        let has_both = is_generic || ["pulsarctl", "sn", "generic"].into_iter().any(is_runner);
        Self { pulsarctl: spec.image_has_pulsarctl || has_both, wget: spec.image_has_get || has_both }
    }
}

pub(crate) fn is_http(location: &str) -> bool {
    location.starts_with("http://") || location.starts_with("https://")
}

/// Whether Pulsar's package service has it.
pub(crate) fn is_package(location: &str) -> bool {
    location.contains("://") && !is_http(location)
}

pub(crate) fn steps(connection: &Connection<'_>, tools: Tools, location: &str, file: &str) -> Vec<String> {
    let (from, to) = (quote(location), quote(file));
    if is_http(location) && tools.wget {
        return vec![format!("wget {from} -O {to}")];
    }
    let (mut steps, client) =
        if tools.pulsarctl { pulsarctl(connection) } else { (Vec::new(), pulsar_admin(connection)) };
    steps.push(match is_package(location) {
        true => format!("{client} packages download {from} --path {to}"),
        false => format!("{client} functions download --path {from} --destination-file {to}"),
    });
    steps
}

fn admin_url(connection: &Connection<'_>) -> String {
    format!("\"${}webServiceURL\"", connection.places.prefix)
}

fn auth_flags(connection: &Connection<'_>) -> String {
    let auth = connection.auth.iter();
    auth.map(|auth| format!(" --auth-plugin {} --auth-params {}", auth.plugin.word(), auth.parameters.word())).collect()
}

fn pulsar_admin(connection: &Connection<'_>) -> String {
    let tls = connection.tls.iter().flat_map(|tls| {
        [
            tls.insecure.switch("--tls-allow-insecure"),
            tls.verify.switch("--tls-enable-hostname-verification"),
            tls.certificate.option("--tls-trust-cert-path"),
        ]
    });
    format!(
        "/pulsar/bin/pulsar-admin --admin-url {}{}{}",
        admin_url(connection),
        auth_flags(connection),
        tls.collect::<String>()
    )
}

/// The steps that log in, and the command.
fn pulsarctl(connection: &Connection<'_>) -> (Vec<String>, String) {
    let service = format!(" --admin-service-url {}", admin_url(connection));
    let mut steps = vec!["export PATH=\"$PATH:/pulsar/bin\"".to_owned()];
    let mut command = "pulsarctl".to_owned();
    if let Some(oauth2) = &connection.pulsar.auth_config.oauth2_config {
        let scope = if oauth2.scope.is_empty() { String::new() } else { format!(" --scope {}", quote(&oauth2.scope)) };
        let [issuer, audience, key] =
            [&oauth2.issuer_url, &oauth2.audience, &connection.key_file(oauth2)].map(|text| quote(text));
        steps.push(format!("pulsarctl context set downloader{service} --issuer-endpoint {issuer} --audience {audience} --key-file {key}{scope}"));
        steps.push("pulsarctl oauth2 activate".into());
    } else {
        let auth = connection.auth.iter();
        steps.extend(
            auth.map(|auth| {
                format!("{{ pulsarctl oauth2 activate --auth-params {} || true; }}", auth.parameters.word())
            }),
        );
        command += &(auth_flags(connection) + &service);
    }
    if let Some(tls) = &connection.tls {
        command += &format!(
            " --tls-allow-insecure={} --tls-enable-hostname-verification={}",
            tls.insecure.word(),
            tls.verify.word()
        );
        command += &tls.certificate.option("--tls-trust-cert-path");
    }
    (steps, command)
}
