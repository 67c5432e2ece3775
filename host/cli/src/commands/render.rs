//! `fnsmith render`.

use std::{
    io::{self, Write},
    mem::ManuallyDrop,
    path::PathBuf,
    sync::Arc,
};

use fnsmith_object::{path::Path, yaml};
use fnsmith_pipeline::Rendered;
use fnsmith_sdk::Diagnostic;

use crate::{
    exit::Exit,
    input::{fleet::Fleet, parse::read_manifests, plugins},
    options::{self, DateOption, HostOptions},
    output::{
        console::Results,
        explain::Explanation,
        format::{Output, json_document},
        reporter::Reporter,
    },
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fnsmith render function.yaml
  fnsmith render stack.yml -n staging --plugins plugins/
  fnsmith render function.yaml --explain --path spec.template.spec.tolerations
  kubectl get functions.openfaas.com -A -o yaml | fnsmith render - --strict")]
pub(crate) struct Args {
    /// Files, folders or - for stdin. Documents that are not Functions answer lookups
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Plugin ConfigMaps or ValidatingAdmissionPolicies, a folder of them, or a plugin's project folder
    #[arg(long, value_name = "PATH")]
    plugins: Vec<PathBuf>,
    /// For Functions that name none [default: openfaas-fn for OpenFaaS, else default]
    #[arg(short, long, value_name = "NS", value_parser = options::namespace)]
    namespace: Option<String>,
    #[arg(short, long, value_enum, default_value_t)]
    output: Output,
    /// Mark each line with the plugin that set it
    #[arg(long)]
    explain: bool,
    /// Explain only this path, such as spec.template.spec.containers[*].env
    #[arg(long, requires = "explain")]
    path: Option<Path>,
    #[command(flatten)]
    date: DateOption,
    #[command(flatten)]
    reporter: Reporter,
    #[command(flatten)]
    host: HostOptions,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let mut reporter = args.reporter.fresh();
    let ended = render(args, &mut reporter);
    reporter.finish(ended)
}

fn render(args: &Args, reporter: &mut Reporter) -> anyhow::Result<Exit> {
    let host = Arc::new(args.host.start_on(&args.date)?);
    let sources = plugins::read(&args.plugins, &host, reporter);
    let Some(pipeline) = plugins::pipeline(sources, &host, reporter) else { return Ok(reporter.exit) };
    // The process ends with this command, and frees all at once.
    let pipeline = ManuallyDrop::new(pipeline);
    let manifests = ManuallyDrop::new(read_manifests(&args.paths, reporter));
    let fleet = Fleet::new(&pipeline, &manifests, args.namespace.as_deref());
    fleet.warn_of_unserved(reporter);
    fleet.check(reporter);
    if fleet.functions.is_empty() {
        return Ok(reporter.exit);
    }

    let (head, separator, tail) = match (args.output, args.explain) {
        (Output::Yaml, false) => ("", "---\n", ""),
        (Output::Yaml, true) => ("", "\n", ""),
        (Output::Json, false) => ("{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [\n", ",\n", "\n]}\n"),
        (Output::Json, true) => ("{\"resources\": [\n", ",\n", "\n]}\n"),
    };
    // Only `--explain` has colours to strip; the manifests go out byte for byte.
    let stdout: Box<dyn Write> =
        if args.explain { Box::new(anstream::stdout()) } else { Box::new(io::stdout().lock()) };
    let mut stdout = io::BufWriter::new(Results(stdout));
    stdout.write_all(head.as_bytes())?;
    let mut written = false;
    fleet.render(
        reporter,
        |_, rendered| format(args, rendered).join(separator),
        |text| {
            if !text.is_empty() {
                write!(stdout, "{}{text}", if written { separator } else { "" })?;
                written = true;
            }
            Ok(())
        },
    )?;
    stdout.write_all(tail.as_bytes())?;
    stdout.flush()?;
    if let Some(path) = args.path.as_ref().filter(|_| !written && reporter.exit == Exit::Done) {
        let error = Diagnostic::error(format!("no rendered resource has `{path}`"));
        reporter.report(
            &error.help("paths start at the resource, like `spec.template.spec.containers[*].env`").into(),
            Exit::Refused,
        );
    }
    Ok(reporter.exit)
}

fn format(args: &Args, rendered: &Rendered) -> Vec<String> {
    let only = args.path.clone().unwrap_or_default();
    let texts = rendered.resources.iter().filter_map(|resource| match (args.output, args.explain) {
        (Output::Yaml, false) => Some(yaml::to_string(resource)),
        (Output::Json, false) => Some(json_document(resource)),
        (Output::Yaml, true) => Explanation::of(rendered, resource, &only).text(),
        (Output::Json, true) => Explanation::of(rendered, resource, &only).json().as_ref().map(json_document),
    });
    texts.collect()
}
