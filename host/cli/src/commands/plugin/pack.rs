//! `fnsmith plugin pack`.

use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_object::yaml;
use fnsmith_pipeline::{PACKED_MODULE_KEY, PLUGIN_LABEL, SETTINGS_KEY, Source, gzip};
use fnsmith_sdk::Diagnostic;
use serde_json::{Value, json};

use super::folder::Folder;
use crate::{
    exit::Exit,
    options,
    output::{console::print, message::Message},
    project::folder::Project,
};

/// Of all its values, decoded.
const MAX_CONFIG_MAP: usize = 1 << 20;
/// Client-side apply copies the whole object into an annotation, and those may hold this much.
const MAX_ANNOTATIONS: usize = 256 << 10;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  fnsmith plugin pack | kubectl apply -f -")]
pub(crate) struct Args {
    /// The ConfigMap's name [default: the folder's]
    #[arg(long, value_parser = options::namespace)]
    name: Option<String>,
    /// The operator's namespace
    #[arg(short, long, value_name = "NS", default_value = "fnsmith", value_parser = options::namespace)]
    namespace: String,
    /// Name this module, as printed by `plugin push`, instead of embedding one
    #[arg(long, value_name = "REFERENCE")]
    module: Option<String>,
    #[command(flatten)]
    folder: Folder,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let project = Project::open(&args.folder.dir)?;
    let mut source = match &args.module {
        Some(module) => {
            let mut settings = yaml::read(&project.settings)
                .map_err(|error| anyhow::anyhow!("{SETTINGS_KEY}: {}", error.message))?
                .map_or(json!({}), |node| node.to_value());
            fnsmith_sdk::merge(&mut settings, &json!({"module": module}));
            Source::new(project.name, yaml::to_string(&settings), None)
        }
        None => project.source()?,
    };
    source.name = args.name.clone().unwrap_or(source.name);
    fnsmith_sdk::names::object_name(&source.name)
        .map_err(|rule| anyhow::anyhow!("`{}` cannot be a ConfigMap's name; pass --name, and {rule}", source.name))?;
    let mut config_map = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": source.name, "namespace": args.namespace, "labels": {PLUGIN_LABEL: "true"}},
        "data": {SETTINGS_KEY: source.settings},
    });
    if let Ok(Some(module)) = &source.module {
        let packed = gzip(module)?;
        if packed.len() + source.settings.len() > MAX_CONFIG_MAP {
            let error = Diagnostic::error(format!(
                "the module packs to {} KB, and a ConfigMap holds 1 MiB, so only an OCI registry will do",
                packed.len() / 1000
            ));
            Message::from(error.help(
                "run `fnsmith plugin push REFERENCE`, then `fnsmith plugin pack --module` with what that prints",
            ))
            .print();
            return Ok(Exit::Refused);
        }
        config_map["binaryData"][PACKED_MODULE_KEY] = Value::from(BASE64_STANDARD.encode(packed));
    }
    if source.settings.len() > MAX_CONFIG_MAP {
        let size = source.settings.len() / 1000;
        let error = Diagnostic::error(format!("{SETTINGS_KEY} has {size} KB, and a ConfigMap holds 1 MiB"));
        Message::from(error.help("make its config or its script smaller")).print();
        return Ok(Exit::Refused);
    }
    if !args.folder.loads(source)? {
        return Ok(Exit::Refused);
    }
    if config_map.to_string().len() + 100 > MAX_ANNOTATIONS {
        Message::from(
            Diagnostic::warning("this ConfigMap is too large for a plain `kubectl apply`")
                .help("use `kubectl apply --server-side`"),
        )
        .print();
    }
    print(&yaml::to_string(&config_map))?;
    Ok(Exit::Done)
}
