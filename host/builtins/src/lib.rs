//! What ships inside the binary: the built-in plugins, the default pipeline and the CRDs.
//!
//! All of it is data. The host treats these modules and settings as it treats a user's.

use fnsmith_pipeline::{Builtin, Catalogue, Crds, DefaultKind, DefaultStep};
use fnsmith_sandbox::Precompiled;

macro_rules! built {
    ($name:literal, $ending:literal) => {
        concat!(env!("OUT_DIR"), "/", $name, $ending)
    };
}

macro_rules! modules {
    ($($name:literal),*) => {
        /// The built-ins, with their native code.
        #[allow(unsafe_code)]
        pub static PRECOMPILED: &[Precompiled] = &[$(
            // SAFETY: the build script writes all three files from the same module.
            unsafe {
                Precompiled::new(
                    include_bytes!(built!($name, ".wasm")),
                    include_str!(built!($name, ".digest")),
                    include_bytes!(built!($name, ".code")),
                )
            }
        ),*];

        /// They share their bytes with the above, by whose address the sandbox knows their digests.
        static BUILTINS: &[Builtin] = &{
            let mut all = [$(Builtin { name: $name, wasm: &[] }),*];
            let mut index = 0;
            while index < all.len() {
                all[index].wasm = PRECOMPILED[index].wasm;
                index += 1;
            }
            all
        };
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
const MESH: &str = "compute.functionmesh.io/v1alpha1";
const VPA: (&str, &str) = ("autoscaling.k8s.io/v1", "VerticalPodAutoscaler");

const fn kind(name: &'static str, makes: &'static [(&'static str, &'static str)]) -> DefaultKind {
    DefaultKind { name, makes, is_refused: false }
}

const fn refused(name: &'static str) -> DefaultKind {
    DefaultKind { name, makes: &[], is_refused: true }
}

const OPENFAAS_KINDS: &[DefaultKind] = &[kind("Function", &[])];
const KUBELESS_KINDS: &[DefaultKind] = &[
    kind("Function", &[]),
    kind("HTTPTrigger", &[("networking.k8s.io/v1", "Ingress")]),
    kind("CronJobTrigger", &[("batch/v1", "CronJob")]),
    refused("KafkaTrigger"),
    refused("NATSTrigger"),
    refused("KinesisTrigger"),
];
const MESH_KINDS: &[DefaultKind] = &[
    kind("Function", &[VPA]),
    kind("Source", &[VPA]),
    kind("Sink", &[VPA]),
    kind("FunctionMesh", &[(MESH, "Function"), (MESH, "Source"), (MESH, "Sink")]),
];

const fn for_openfaas(name: &'static str, order: i32) -> DefaultStep {
    DefaultStep { name, order, api_version: OPENFAAS, kinds: OPENFAAS_KINDS }
}

pub static CATALOGUE: Catalogue = Catalogue {
    builtins: BUILTINS,
    default_steps: &[
        for_openfaas("openfaas", 0),
        DefaultStep { name: "kubeless", order: 0, api_version: "kubeless.io/v1beta1", kinds: KUBELESS_KINDS },
        DefaultStep { name: "function-mesh", order: 0, api_version: MESH, kinds: MESH_KINDS },
        for_openfaas("constraints", 100),
        for_openfaas("probes", 200),
        for_openfaas("pull-secrets", 300),
        for_openfaas("profiles", 400),
    ],
    crds: CRDS,
};

macro_rules! crds {
    ($family:literal, $group:literal) => {
        Crds {
            family: $family,
            group: $group,
            yaml: include_str!(concat!("../../../deploy/chart/definitions/", $family, ".yaml")),
            encoded_shapes: include_bytes!(built!($family, ".shapes")),
        }
    };
}

/// The first family is the default of `fnsmith crds`.
pub static CRDS: &[Crds] = &[
    crds!("openfaas", "openfaas.com"),
    crds!("kubeless", "kubeless.io"),
    crds!("function-mesh", "compute.functionmesh.io"),
];
