//! `fnsmith plugin capture`: from the cluster to a test case.

use std::{fs, path::PathBuf, sync::Arc};

use anyhow::{Context, ensure};
use fnsmith_object::{Object, yaml};
use fnsmith_pipeline::{Resolver, for_plugins};
use fnsmith_sandbox::Answer;
use fnsmith_sdk::Diagnostic;
use serde_json::Value;

use super::case::{INPUT, Mode, PLUGINS, check};
use crate::{
    exit::Exit,
    input::{census::Census, lookups::ABSENT_ANNOTATION, plugins, remote::Remote},
    options::{ClusterOptions, HostOptions},
    output::reporter::Reporter,
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  fnsmith plugin capture echo -n openfaas-fn && fnsmith plugin test tests/echo")]
pub(crate) struct Args {
    /// NAME or NAMESPACE/NAME
    function: String,
    /// The Function's namespace [default: wherever it is]
    #[arg(short, long, value_name = "NS")]
    namespace: Option<String>,
    /// Take the object of this kind, such as HTTPTrigger, if several have the name [default: the Function]
    #[arg(long)]
    kind: Option<String>,
    /// Where the plugin ConfigMaps are
    #[arg(long, value_name = "NS", default_value = "fnsmith")]
    operator_namespace: String,
    /// The case's folder [default: tests/NAME]
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    host: HostOptions,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let (host, mut reporter) = (args.host.start(None)?, Reporter::default());
    let remote = Remote::connect(&args.cluster, &host)?;
    let Some(pipeline) = plugins::pipeline(remote.plugins(&args.operator_namespace)?, &host, &mut reporter) else {
        return Ok(reporter.exit);
    };
    let named = Census::named(&remote, &pipeline, &args.function, args.namespace.as_deref())?;
    let is_wanted = |function: &Value| args.kind.as_ref().is_none_or(|kind| kind.eq_ignore_ascii_case(function.kind()));
    let function = named.into_iter().find(is_wanted).map(for_plugins);
    let function = function.with_context(|| format!("no `{}` is of that kind; check --kind", args.function))?;
    let dir = args.to.clone().unwrap_or_else(|| PathBuf::from("tests").join(function.name()));
    ensure!(!dir.join(INPUT).exists(), "{} holds a case already; pass --to with another folder", dir.display());

    let lookups = Arc::new(remote.lookups(None));
    let resolver: Arc<dyn Resolver> = lookups.clone();
    let rendered = pipeline.render(&function, &resolver);
    if let Some(why) = lookups.refusal(&rendered) {
        anyhow::bail!(why);
    }
    let mut input = vec![function.clone()];
    for wanted in rendered.lookups {
        input.push(match resolver.resolve(&wanted) {
            Answer::Found(json) => without_revision(serde_json::from_str(&json)?),
            Answer::Denied(why) => {
                reporter.report(&Diagnostic::warning(why).into(), Exit::Unusable);
                continue;
            }
            Answer::Absent | Answer::Unknown => serde_json::json!({
                "apiVersion": wanted.api_version,
                "kind": wanted.kind,
                "metadata": {"name": wanted.name, "namespace": wanted.namespace, "annotations": {ABSENT_ANNOTATION: "true"}},
            }),
        });
    }
    let config_maps: Vec<_> =
        remote.plugin_config_maps(&args.operator_namespace)?.into_iter().map(for_plugins).collect();
    let write = |file: &str, documents: &[Value]| {
        let text = documents.iter().map(yaml::to_string).collect::<Vec<_>>().join("---\n");
        fs::create_dir_all(&dir)
            .and_then(|()| fs::write(dir.join(file), text))
            .with_context(|| format!("cannot write in {}", dir.display()))
    };
    write(INPUT, &input)?;
    if !config_maps.is_empty() {
        write(PLUGINS, &config_maps)?;
    }
    Ok(if check(&dir, &Default::default(), &host, Mode::Capture)? { Exit::Done } else { Exit::Refused })
}

/// A Secret's revision is no field of the object.
fn without_revision(mut object: Value) -> Value {
    if object.id().is_secret() {
        fnsmith_sdk::merge(&mut object, &serde_json::json!({"revision": null}));
    }
    object
}
