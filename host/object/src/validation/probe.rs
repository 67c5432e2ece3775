//! Probes and lifecycle hooks.

use super::{
    field::{Field, INT32, check},
    network,
};

const DEFAULT_GRACE_SECONDS: i64 = 30;

pub(super) fn probe(probe: &Field<'_>, is_for_readiness: bool) {
    probe.exactly_one_of(&["exec", "httpGet", "tcpSocket", "grpc"]);
    handlers(probe);
    probe.with("grpc", |grpc| network::port_number(&grpc.get("port")));
    for key in ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "failureThreshold"] {
        probe.get(key).within(0..=INT32);
    }
    // 0 stands for the default, 1.
    probe.get("successThreshold").within(0..=if is_for_readiness { INT32 } else { 1 });
    let grace = probe.get("terminationGracePeriodSeconds");
    if is_for_readiness { grace.forbidden("in a readiness probe") } else { grace.within(1..=i64::MAX) }
}

pub(super) fn hooks(lifecycle: &Field<'_>, pod: &Field<'_>) {
    let grace = pod.get("terminationGracePeriodSeconds");
    for key in ["postStart", "preStop"] {
        lifecycle.with(key, |hook| {
            hook.exactly_one_of(&["exec", "httpGet", "tcpSocket", "sleep"]);
            handlers(hook);
            let sleep = hook.get("sleep");
            let seconds = sleep.get("seconds");
            seconds.not_negative();
            if seconds.value.as_i64().is_some_and(|time| time > grace.value.as_i64().unwrap_or(DEFAULT_GRACE_SECONDS)) {
                seconds.refuse_beside(
                    grace.path(),
                    "it is longer than the pod's grace period",
                    "raise `terminationGracePeriodSeconds`",
                );
            }
        });
    }
}

fn handlers(parent: &Field<'_>) {
    parent.with("exec", |exec| exec.requires(&["command"]));
    parent.with("tcpSocket", |socket| network::port_number_or_name(&socket.get("port")));
    parent.with("httpGet", |request| {
        network::port_number_or_name(&request.get("port"));
        request.get("scheme").among(&["HTTP", "HTTPS"]);
        let header_name = |name: &str| {
            check(name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-'), "use letters, digits and `-`")
        };
        request.each("httpHeaders", |header| header.get("name").required().fits(header_name));
    });
}
