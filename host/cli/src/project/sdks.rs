//! The SDKs. They are on no registry, so each project gets a copy.

/// Pairs of a path in the project and a file's text.
pub(super) type Files = &'static [(&'static str, &'static str)];

/// Files of a folder of this repository, which go to a folder of the project.
macro_rules! files {
    ($from:literal => $to:literal: $($name:literal),* $(,)?) => {
        &[$((concat!($to, $name), include_str!(concat!("../../../../", $from, $name)))),*]
    };
}
pub(super) use files;

pub(super) const RUST: &[Files] = &[
    &[("vendor/plugins/sdk/Cargo.toml", include_str!("../../templates/rust/sdk.toml.in"))],
    files!["wit/" => "vendor/wit/": "plugin.wit", "optional.wit"],
    files![
        "plugins/sdk/src/" => "vendor/plugins/sdk/src/":
        "bindings.rs", "description.rs", "diagnostic.rs", "errors.rs", "function.rs", "guest.rs", "item.rs", "lib.rs",
        "lookup.rs", "merge.rs", "merge/absent.rs", "merge/positions.rs", "names.rs", "observed.rs", "outline.rs",
        "plugin.rs", "policy.rs", "quantity.rs", "resource.rs", "resource/fields.rs", "review.rs", "schema.rs",
        "schema/table.rs", "step.rs", "testing.rs", "typed.rs",
    ],
];

pub(super) const GO: &[Files] = &[files![
    "plugins/sdk-go/" => "fnsmith/":
    "abi_wasip1.go", "decode.go", "description.go", "diagnostic.go", "doc.go", "edit.go", "fields.go", "go.mod",
    "json.go", "lookup.go", "memory_wasip1.go", "module.go", "object.go", "observed.go", "panic.go", "plain.go",
    "plugin.go", "sample.go", "schema.go", "slot.go", "step.go", "testing.go", "workload.go",
]];

pub(super) const PYTHON: &[Files] = &[
    files![
        "plugins/sdk-python/fnsmith/" => "fnsmith/":
        "__init__.py", "_component.py", "_config.py", "_crash.py", "_description.py", "_diagnostic.py", "_exports.py",
        "_json.py", "_observed.py", "_plugin.py", "_review.py", "_runner.py", "_shapes.py", "_step.py",
        "_workload.py", "py.typed", "testing.py",
    ],
    files!["wit/" => "fnsmith/wit/": "plugin.wit", "optional.wit"],
];

pub(super) const TYPESCRIPT: &[Files] = &[files!["plugins/sdk-typescript/fnsmith/" => "fnsmith/": "index.d.ts"]];
