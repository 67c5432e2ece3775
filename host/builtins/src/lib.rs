//! What ships inside the binary: the built-in plugins, the default pipeline and the CRDs.
//!
//! All of it is data. The host treats these modules and settings as it treats a user's.

use fnsmith_pipeline::{Builtin, Catalogue, Crds, DefaultStep};
use fnsmith_sandbox::Precompiled;

macro_rules! built {
    ($name:literal, $ending:literal) => {
        concat!(env!("OUT_DIR"), "/", $name, $ending)
    };
}

macro_rules! modules {
    ($($name:literal),*) => {
        static BUILTINS: &[Builtin] = &[$(Builtin { name: $name, wasm: include_bytes!(built!($name, ".wasm")) }),*];

        /// The built-ins as native code.
        #[allow(unsafe_code)]
        pub static PRECOMPILED: &[Precompiled] = &[$(
            // SAFETY: the build script writes both files from the same module.
            unsafe { Precompiled::new(include_str!(built!($name, ".digest")), include_bytes!(built!($name, ".code"))) }
        ),*];
    };
}

modules![
    "openfaas",
    "constraints",
    "probes",
    "pull-secrets",
    "profiles",
    "patch",
    "policy",
    "script",
    "reload",
    "hardening",
    "kubeless",
    "function-mesh",
    "openshift"
];

const OPENFAAS: &str = "openfaas.com/v1";

const fn step(name: &'static str, order: i32, api_version: &'static str) -> DefaultStep {
    DefaultStep { name, order, api_version, kind: "Function" }
}

pub static CATALOGUE: Catalogue = Catalogue {
    builtins: BUILTINS,
    default_steps: &[
        step("openfaas", 0, OPENFAAS),
        step("kubeless", 0, "kubeless.io/v1beta1"),
        step("function-mesh", 0, "compute.functionmesh.io/v1alpha1"),
        step("constraints", 100, OPENFAAS),
        step("probes", 200, OPENFAAS),
        step("pull-secrets", 300, OPENFAAS),
        step("profiles", 400, OPENFAAS),
    ],
    crds: CRDS,
};

/// The first family is the default of `fnsmith crds`.
pub static CRDS: &[Crds] = &[
    Crds { family: "openfaas", yaml: include_str!("../../../deploy/chart/definitions/openfaas.yaml") },
    Crds { family: "kubeless", yaml: include_str!("../../../deploy/chart/definitions/kubeless.yaml") },
    Crds { family: "function-mesh", yaml: include_str!("../../../deploy/chart/definitions/function-mesh.yaml") },
];
