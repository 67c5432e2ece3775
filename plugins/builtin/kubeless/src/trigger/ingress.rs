//! An HTTPTrigger becomes an Ingress of the same name.

use std::net::Ipv4Addr;

use fnsmith_container::APPLY_SET_LABEL;
use fnsmith_sdk::{Result, Step, Value, json, names};

use super::{
    fields::Fields,
    gateway,
    target::{FUNCTION_NAME, Target},
};

const KEYS: [&str; 8] =
    [FUNCTION_NAME, "host-name", "path", "gateway", "tls", "tls-secret", "basic-auth-secret", "cors-enable"];

pub(crate) fn render(step: &mut Step) -> Result<()> {
    let mut fields = Fields::read(step, &KEYS)?;
    let (name, metadata) = (step.function.name(), &step.function["metadata"]);
    let host = host(&mut fields);
    let path = format!("/{}", fields.text("path").trim_start_matches('/'));
    let wants_acme = fields.flag("tls");
    let tls = tls(name, host.as_deref(), wants_acme, &mut fields);
    let annotations = gateway::annotations(&metadata["annotations"], wants_acme, &mut fields);
    let target = Target::find(step, &mut fields);
    let backend = json!({"service": {"name": target.name, "port": {"number": target.service_port(&mut fields)}}});
    // The server gave this type to the paths of Kubeless's Ingresses, which named none.
    let paths = json!([{"path": path, "pathType": "ImplementationSpecific", "backend": backend}]);
    let mut labels = metadata["labels"].clone();
    labels.as_object_mut().map(|labels| labels.remove(APPLY_SET_LABEL));
    let ingress = json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": name, "labels": labels, "annotations": annotations},
        "spec": {"rules": [{"host": host, "http": {"paths": paths}}], "tls": tls},
    });
    fields.finish(step, ingress);
    Ok(())
}

/// `None` stands for every host.
fn host(fields: &mut Fields) -> Option<String> {
    let host = Some(fields.text("host-name")).filter(|host| !host.is_empty())?;
    if host.parse::<Ipv4Addr>().is_ok() {
        let remedy = "give a DNS name, or remove the field to serve every host";
        fields.refuse("host-name", format!("`{host}` is an IP address, which an Ingress cannot name"), remedy);
    } else if names::object_name(host.strip_prefix("*.").unwrap_or(&host)).is_err() {
        let remedy = "write a name such as api.example.com or *.example.com, in lower case, with no scheme or port";
        fields.refuse("host-name", format!("`{host}` is no host name"), remedy);
    }
    Some(host)
}

fn tls(name: &str, host: Option<&str>, wants_acme: bool, fields: &mut Fields) -> Value {
    let own_secret = fields.text("tls-secret");
    if !own_secret.is_empty() {
        if let Err(rule) = names::object_name(&own_secret) {
            fields.refuse("tls-secret", format!("`{own_secret}` cannot be the name of a Secret"), rule);
        }
        if wants_acme {
            let cause = "`tls: true` asks for a certificate to be issued, and this names one that exists";
            fields.refuse("tls-secret", cause, "remove one of them");
        } else if host.is_none() {
            let cause = "without a host, the ingress controller may serve its default certificate instead";
            fields.warn("tls-secret", cause, "set `host-name`");
        }
    } else if !wants_acme {
        return Value::Null;
    }
    if wants_acme && host.is_none() {
        fields.refuse("tls", "no certificate can be issued without a host", "set `host-name`");
    }
    let secret = if wants_acme { format!("{name}-tls") } else { own_secret };
    json!([{"hosts": host.map(|host| [host]), "secretName": secret}])
}
