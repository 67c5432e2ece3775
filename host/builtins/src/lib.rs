//! What ships inside the binary: the built-in plugins, the default pipeline and the CRDs.
//!
//! All of it is data. The host treats these modules and settings as it treats a user's.

use fnsmith_sandbox::Precompiled;

macro_rules! built {
    ($name:literal, $ending:literal) => {
        concat!(env!("OUT_DIR"), "/", $name, $ending)
    };
}

macro_rules! modules {
    ($($name:literal),*) => {
        /// The components that `module: builtin:NAME` names.
        pub static MODULES: &[(&str, &[u8])] = &[$(($name, include_bytes!(built!($name, ".wasm")))),*];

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
    "hardening",
    "kubeless",
    "function-mesh",
    "openshift"
];

/// A step that runs unless a plugin `replaces` it.
pub struct DefaultStep {
    /// Also the name of its module.
    pub name: &'static str,
    pub order: i32,
    /// Of the Functions that it is for, so that its module stays uncompiled until there are such.
    pub api_version: &'static str,
}

pub const FUNCTION_KIND: &str = "Function";
const OPENFAAS: &str = "openfaas.com/v1";

pub static DEFAULT_STEPS: &[DefaultStep] = &[
    DefaultStep { name: "openfaas", order: 0, api_version: OPENFAAS },
    DefaultStep { name: "kubeless", order: 0, api_version: "kubeless.io/v1beta1" },
    DefaultStep { name: "function-mesh", order: 0, api_version: "compute.functionmesh.io/v1alpha1" },
    DefaultStep { name: "constraints", order: 100, api_version: OPENFAAS },
    DefaultStep { name: "probes", order: 200, api_version: OPENFAAS },
    DefaultStep { name: "pull-secrets", order: 300, api_version: OPENFAAS },
    DefaultStep { name: "profiles", order: 400, api_version: OPENFAAS },
];

/// The CRDs of each Function family, as YAML. The first family is the default.
pub static CRDS: &[(&str, &str)] = &[
    ("openfaas", include_str!("../../../deploy/chart/definitions/openfaas.yaml")),
    ("kubeless", include_str!("../../../deploy/chart/definitions/kubeless.yaml")),
    ("function-mesh", include_str!("../../../deploy/chart/definitions/function-mesh.yaml")),
];

/// Controllers that reconcile the same Functions: words of the image, and of the command line.
pub static PREDECESSORS: &[(&str, &str)] = &[
    ("faas-netes", "-operator"),
    ("openfaas-operator", ""),
    ("kubeless/function-controller", ""),
    ("streamnative/function-mesh", ""),
];
