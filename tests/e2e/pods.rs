//! Runs the operator from its chart and its image on a cluster with a kubelet, and sends real requests.
//! `make test-pods` provides the cluster.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod pods {
    mod broker;
    mod faults;
    mod helm;
    mod installation;
    mod kubeless;
    mod load;
    mod openfaas;
    mod rollouts;
    mod stages;
    mod transitions;
    mod trust;
}
#[allow(dead_code, unused_imports, reason = "it is shared with the tests that have no kubelet")]
mod support;
