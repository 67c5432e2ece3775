//! Builds the built-in plugins for WebAssembly, with a nested cargo, and compiles them to native code. It also
//! turns the CRDs into shapes.

use std::{
    env,
    error::Error,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use fnsmith_object::shape::KindShape;

const CRDS: &str = "deploy/chart/definitions";
const TARGET: &str = "wasm32-wasip2";
/// In bytes: enough for a usual call. Growing a memory and shrinking it again would stall every core twice.
const INITIAL_HEAP: usize = 256 << 10;
/// Starting their engines takes longer than all the rest of a call.
const FROM_SNAPSHOT: [&str; 3] = ["patch.wasm", "policy.wasm", "script.wasm"];

fn main() -> Result<(), Box<dyn Error>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for input in ["plugins/builtin", "plugins/lib", "plugins/sdk", "wit", "Cargo.toml", "Cargo.lock", CRDS] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    write_shapes(&root.join(CRDS), &out)?;
    if !has_target()? {
        println!("cargo::error=the built-in plugins need another Rust target. Run: rustup target add {TARGET}");
        return Ok(());
    }

    // Without the paths of this machine in them, the same source gives the same digests anywhere.
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let remapped = cargo_home.iter().map(|home| (home, "cargo")).chain([(&root, "fnsmith")]);
    let mut flags: Vec<_> = remapped.map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display())).collect();
    flags.push(format!("-Clink-arg=--initial-heap={INITIAL_HEAP}"));
    let target_dir = env::var_os("FNSMITH_PLUGIN_TARGET_DIR").map_or_else(|| out.join("target"), PathBuf::from);
    let status = Command::new(env::var("CARGO")?)
        .current_dir(&root)
        .args([
            "build",
            "--locked",
            "--profile=plugin",
            "--target",
            TARGET,
            "--package=fnsmith-plugin-*",
            "--target-dir",
        ])
        .arg(&target_dir)
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CLIPPY_ARGS")
        .status()?;
    if !status.success() {
        return Err("the built-in plugins did not build".into());
    }
    for entry in fs::read_dir(target_dir.join(TARGET).join("plugin"))? {
        let entry = entry?;
        let file = entry.file_name().to_string_lossy().replace('_', "-");
        if let Some(name) = file.strip_prefix("fnsmith-plugin-").filter(|name| name.ends_with(".wasm")) {
            embed(&fs::read(entry.path())?, &out.join(name))?;
        }
    }
    Ok(())
}

fn write_shapes(crds: &Path, out: &Path) -> Result<(), Box<dyn Error>> {
    for entry in fs::read_dir(crds)? {
        let file = PathBuf::from(entry?.file_name());
        if file.extension().is_some_and(|extension| extension == "yaml") {
            let shapes = KindShape::all_in(&fs::read_to_string(crds.join(&file))?);
            fs::write(out.join(file).with_extension("shapes"), postcard::to_allocvec(&shapes)?)?;
        }
    }
    Ok(())
}

fn embed(wasm: &[u8], path: &Path) -> Result<(), Box<dyn Error>> {
    let (input, stamp) = (fnsmith_object::sha256(wasm), path.with_extension("stamp"));
    if fs::read_to_string(&stamp).is_ok_and(|built| built == input) {
        return Ok(());
    }
    // The stamp vouches for the other files, so it must not outlive them.
    fs::write(&stamp, "")?;
    let has_engine = FROM_SNAPSHOT.iter().any(|name| path.ends_with(name));
    let wasm = if has_engine { fnsmith_sandbox::snapshot(wasm)? } else { wasm.into() };
    let code = fnsmith_sandbox::precompile(&wasm, &env::var("TARGET")?).unwrap_or_default();
    fs::write(path.with_extension("code"), code)?;
    fs::write(path.with_extension("digest"), fnsmith_object::sha256(&wasm))?;
    fs::write(path, wasm)?;
    Ok(fs::write(stamp, input)?)
}

fn has_target() -> Result<bool, Box<dyn Error>> {
    let output = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    Ok(Path::new(String::from_utf8(output.stdout)?.trim()).is_dir())
}
