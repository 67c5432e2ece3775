//! Security contexts.

use std::collections::HashSet;

use fnsmith_sdk::names::{self, Check};
use serde_json::json;

use super::field::{Field, INT32, check, relative_path};
use crate::json::items;

const APP_ARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";

pub(super) fn of_pod(context: &Field<'_>) {
    shared(context);
    context.get("fsGroup").within(0..=INT32);
    context.each("supplementalGroups", |group| group.within(0..=INT32));
    context.get("fsGroupChangePolicy").among_even_if_empty(&["Always", "OnRootMismatch"]);
    context.get("supplementalGroupsPolicy").among_even_if_empty(&["Merge", "Strict"]);
    context.get("seLinuxChangePolicy").among_even_if_empty(&["Recursive", "MountOption"]);
    let mut set = HashSet::new();
    context.each("sysctls", |sysctl| {
        sysctl.get("name").required().fits(sysctl_name);
        sysctl.get("name").unique(&mut set);
    });
}

fn sysctl_name(name: &str) -> Check {
    let is_edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_segment = |part: &str| {
        part.starts_with(is_edge) && part.ends_with(is_edge) && part.chars().all(|c| is_edge(c) || "-_".contains(c))
    };
    check(name.len() <= 253 && name.split(['.', '/']).all(is_segment), "give a name such as `net.core.somaxconn`")
}

pub(super) fn of_container(context: &Field<'_>) {
    shared(context);
    context.get("procMount").among_even_if_empty(&["Default", "Unmasked"]);
    let escalation = context.get("allowPrivilegeEscalation");
    if *escalation.value != false {
        return;
    }
    if context.value["privileged"] == true {
        escalation.refuse_beside(
            context.get("privileged").path(),
            "it cannot be false in a privileged container",
            "remove one",
        );
    }
    if items(&context.value["capabilities"]["add"]).contains(&json!("CAP_SYS_ADMIN")) {
        escalation.refuse_beside(
            context.get("capabilities").path(),
            "it cannot be false beside `CAP_SYS_ADMIN`",
            "remove one",
        );
    }
}

fn shared(context: &Field<'_>) {
    context.with("windowsOptions", |options| {
        options.get("gmsaCredentialSpecName").fits_even_if_empty(names::object_name);
        for key in ["gmsaCredentialSpec", "runAsUserName"] {
            options.get(key).fits_even_if_empty(|text| check(!text.is_empty(), "give a value, or remove it"));
        }
        options.get("runAsUserName").fits(|name| {
            let user = name.rsplit('\\').next().unwrap_or_default();
            check(!user.contains(|c| "\"/:;|=,+*?<>@[]".contains(c)), "write `USER` or `DOMAIN\\USER`")
        });
    });
    context.get("runAsUser").within(0..=INT32);
    context.get("runAsGroup").within(0..=INT32);
    for key in ["seccompProfile", "appArmorProfile"] {
        context.with(key, |profile| {
            profile.get("type").required().among(&["RuntimeDefault", "Localhost", "Unconfined"]);
            let file = profile.get("localhostProfile");
            match (profile.value["type"] == "Localhost", file.value.is_string()) {
                (false, true) => file.refuse("it is only for the type `Localhost`", "remove it"),
                (true, true) if key == "seccompProfile" => file.fits(relative_path),
                (true, _) => file.required().fits(|name| check(name.trim() == name, "remove the space around it")),
                (false, false) => {}
            }
        });
    }
}

/// The rules that span the pod's own fields and its containers'.
pub(super) fn of_whole_pod(pod: &Field<'_>, annotations: &Field<'_>) {
    let refuse_both = |key: &str, other: &str| {
        pod.get(key).refuse_beside(pod.get(other).path(), format!("it does not go with `{other}`"), "remove one");
    };
    if pod.value["shareProcessNamespace"] == true && pod.value["hostPID"] == true {
        refuse_both("shareProcessNamespace", "hostPID");
    }
    let has_own_users = pod.value["hostUsers"] == false;
    for key in ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(|key| has_own_users && pod.value[key] == true) {
        refuse_both(key, "hostUsers");
    }
    for list in ["containers", "initContainers"] {
        pod.each(list, |container| {
            if has_own_users {
                container.get("volumeDevices").forbidden_by(&pod.get("hostUsers"), "with `hostUsers: false`");
            } else if container.value["securityContext"]["procMount"] == "Unmasked" {
                container
                    .get("securityContext")
                    .get("procMount")
                    .forbidden_by(&pod.get("hostUsers"), "to be `Unmasked` without `hostUsers: false`");
            }
        });
    }
    windows(pod);
    for (key, profile) in annotations.entries() {
        let Some(name) = key.strip_prefix(APP_ARMOR_ANNOTATION) else { continue };
        let mut containers = items(&pod.value["containers"]).iter().chain(items(&pod.value["initContainers"]));
        if containers.all(|container| container["name"] != name) {
            profile.refuse(format!("the pod has no container `{name}`"), "correct the key");
        }
        let is_known = |text: &str| ["runtime/default", "unconfined"].contains(&text) || text.starts_with("localhost/");
        profile.fits(|text| check(is_known(text), "write `runtime/default`, `unconfined` or `localhost/NAME`"));
    }
}

/// Host processes, and what a pod for one system may not say about the other.
fn windows(pod: &Field<'_>) {
    let of_pod = &pod.value["securityContext"]["windowsOptions"]["hostProcess"];
    let check_context = |owner: &Field<'_>| {
        let context = owner.get("securityContext");
        if pod.value["os"]["name"] == "linux" {
            context.get("windowsOptions").forbidden_by(&pod.get("os"), "in a pod for Linux");
        } else if pod.value["os"]["name"] == "windows" {
            let for_linux = context.entries().filter(|(key, _)| !["windowsOptions", "runAsNonRoot"].contains(key));
            for_linux.for_each(|(_, field)| field.forbidden_by(&pod.get("os"), "in a pod for Windows"));
        }
    };
    check_context(pod);
    let mut are_host_processes = HashSet::new();
    for list in ["containers", "initContainers"] {
        pod.each(list, |container| {
            check_context(container);
            let own = &container.value["securityContext"]["windowsOptions"]["hostProcess"];
            are_host_processes.insert(own.as_bool().or(of_pod.as_bool()) == Some(true));
            if own.is_boolean() && of_pod.is_boolean() && own != of_pod {
                container.get("securityContext").refuse("its `hostProcess` is not the pod's", "remove one");
            }
        });
    }
    if are_host_processes.contains(&true) && (are_host_processes.len() > 1 || pod.value["hostNetwork"] != true) {
        pod.refuse("it has a host process", "make all its containers host processes, and set `hostNetwork`");
    }
}
