//! The annotations by which an Ingress asks its controller for a rewrite, CORS, a password and a certificate.

use fnsmith_sdk::{Diagnostic, Value, field, json, names};

use super::fields::Fields;

const GATEWAYS: [&str; 3] = ["nginx", "traefik", "kong"];
/// Kubernetes takes it as long as `spec.ingressClassName` does not say otherwise.
const CLASS: &str = "kubernetes.io/ingress.class";
const NGINX_PREFIX: &str = "nginx.ingress.kubernetes.io";
const PLAIN_PREFIX: &str = "ingress.kubernetes.io";
const AUTH_SECRET: &str = "basic-auth-secret";

/// The trigger's `own` annotations win over the gateway's defaults, and give way to what its spec asks for.
pub(super) fn annotations(own: &Value, wants_acme: bool, fields: &mut Fields) -> Value {
    let gateway = fields.text("gateway");
    let mut annotations = own.as_object().cloned().unwrap_or_default();
    if GATEWAYS.contains(&gateway.as_str()) {
        annotations.entry(CLASS).or_insert(json!(gateway));
    } else if !gateway.is_empty() {
        let remedy = format!("use one of {}, or remove it and set the annotation {CLASS}", GATEWAYS.join(", "));
        fields.warn(
            "gateway",
            format!("the gateway `{gateway}` is unknown, so it gives the Ingress no class"),
            &remedy,
        );
    }
    if gateway == "nginx" {
        // A runtime serves the function at `/` alone.
        annotations.entry(format!("{NGINX_PREFIX}/rewrite-target")).or_insert(json!("/"));
    }

    let prefix = if gateway == "nginx" { NGINX_PREFIX } else { PLAIN_PREFIX };
    let mut asked = Vec::new();
    if fields.flag("cors-enable") {
        if gateway != "nginx" {
            let cause = format!("it only sets the annotation {prefix}/enable-cors, which most controllers do not read");
            fields.warn("cors-enable", cause, "use the gateway `nginx`, or your controller's own annotations for CORS");
        }
        asked.push(("cors-enable", format!("{prefix}/enable-cors"), "true"));
    }
    let secret = fields.text(AUTH_SECRET);
    if !secret.is_empty() {
        check_secret_name(&secret, fields);
        check_enforced(&gateway, annotations.get(CLASS).and_then(Value::as_str).unwrap_or_default(), fields);
        asked.push((AUTH_SECRET, format!("{prefix}/auth-secret"), &secret));
        asked.push((AUTH_SECRET, format!("{prefix}/auth-type"), "basic"));
    }
    if wants_acme {
        asked.push(("tls", "kubernetes.io/tls-acme".into(), "true"));
        asked.push(("tls", format!("{NGINX_PREFIX}/ssl-redirect"), "true"));
    }
    for (asker, key, value) in asked {
        if let Some(lost) = annotations.insert(key.clone(), json!(value)).filter(|earlier| earlier != value) {
            let warning = Diagnostic::warning(format!("the value {lost} is ignored, since `spec.{asker}` sets it too"));
            fields.report(warning.at(field("metadata.annotations", &key)).help("remove one of them"));
        }
    }
    if annotations.is_empty() { Value::Null } else { annotations.into() }
}

/// ingress-nginx also reads `NAMESPACE/NAME`.
fn check_secret_name(secret: &str, fields: &mut Fields) {
    if let Err(rule) = secret.splitn(2, '/').try_for_each(names::object_name) {
        fields.refuse(AUTH_SECRET, format!("`{secret}` cannot be the name of a Secret"), rule);
    }
}

/// A controller ignores the annotations that it does not know, and then lets everybody in.
fn check_enforced(gateway: &str, class: &str, fields: &mut Fields) {
    const OPEN: &str = "so the function would be open to all";
    let remedy = "set `gateway: nginx`, or remove this field and ask for a password by your controller's annotations";
    match gateway {
        "nginx" | "traefik" if class != gateway && GATEWAYS.contains(&class) => {
            let cause = format!("the annotation {CLASS} gives the Ingress to `{class}` and not to `{gateway}`, {OPEN}");
            fields.refuse(AUTH_SECRET, cause, "remove that annotation");
        }
        "nginx" if class.contains("nginx") => {}
        "nginx" => {
            let cause = format!("the function is open to all unless ingress-nginx serves the class `{class}`");
            fields.warn(AUTH_SECRET, cause, "check that a request without a password is refused");
        }
        "traefik" => {
            let cause = "only Traefik 1 asks for this password, and a later one leaves the function open to all";
            let remedy =
                "name a BasicAuth Middleware in the annotation traefik.ingress.kubernetes.io/router.middlewares";
            fields.warn(AUTH_SECRET, cause, remedy);
        }
        "" => {
            fields.refuse(AUTH_SECRET, format!("no gateway is named that would ask for the password, {OPEN}"), remedy)
        }
        _ => fields.refuse(AUTH_SECRET, format!("the gateway `{gateway}` would ask for no password, {OPEN}"), remedy),
    }
}
