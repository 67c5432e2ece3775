//! `fnsmith explain`: who has set each field of a live Function's children, and of one of its pods.

use std::sync::Arc;

use anyhow::{Context, bail};
use fnsmith_cluster::why_untouched;
use fnsmith_object::{Object, ObjectRef, Workload, path::Path, printable, selector::Selector, text};
use fnsmith_pipeline::Pipeline;
use fnsmith_plan::{Likeness, Outcome, rollout::Placement};
use fnsmith_sdk::Diagnostic;
use serde_json::{Value, json};

use crate::{
    exit::Exit,
    input::{
        census::Census,
        children::Children,
        placement::{Placed, Placements, StandIn, likeness},
        plugins,
        remote::Remote,
        site::Site,
    },
    options::{self, ClusterOptions, HostOptions},
    output::{console::print, explain::Explanation, format::Output, message::Message},
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fnsmith explain echo -n openfaas-fn
  fnsmith explain echo -n openfaas-fn --path spec.template.spec.tolerations

Each line starts with the plugin that set it, or with another field manager in [brackets].
Exit codes: 0 done; 1 nothing has that path; 2 the cluster or the Function cannot be read.")]
pub(crate) struct Args {
    /// NAME or NAMESPACE/NAME
    function: String,
    /// The Function's namespace [default: wherever it is]
    #[arg(short, long, value_name = "NS", value_parser = options::namespace)]
    namespace: Option<String>,
    /// Take the object of this kind, such as HTTPTrigger, if several have the name [default: the Function]
    #[arg(long)]
    kind: Option<String>,
    /// Explain only this path of a child or of a pod, such as spec.containers[*].env
    #[arg(long)]
    path: Option<Path>,
    /// Where the operator and its plugin ConfigMaps are
    #[arg(long, value_name = "NS", default_value = "fnsmith", value_parser = options::namespace)]
    operator_namespace: String,
    /// [default: text]
    #[arg(short, long, value_enum)]
    output: Option<Output>,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    host: HostOptions,
}

/// A live child, with its newest pod if it is a workload.
struct Live {
    child: Value,
    pod: Option<Value>,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let site = Site::connect(&args.cluster, &args.operator_namespace, &args.host)?;
    let Site { remote, installation, host, .. } = &site;
    let present = Arc::new(Pipeline::new(host.clone(), plugins::resolve(site.plugins(), host)));
    let mut function = Census::one(remote, &present, &args.function, args.namespace.as_deref(), args.kind.as_deref())?;
    installation.drop_ignored_overrides(&mut function);
    let children = Children::list(&site, [&function].into_iter())?;
    let owned = children.of(&function);
    let placements = Placements::read(&site, &present, site.lookups().hiding_denials(), StandIn::Never);
    let placed = placements.place(&function, owned);
    let is_applied = likeness(&function, &placed.rendered, owned) != Likeness::Differs;

    let mut warnings: Vec<_> = installation.doubt().into_iter().chain(placements.warnings.clone()).collect();
    warnings.extend(children.warnings("only one that is rendered is shown"));
    let denials = placements.lookups.denials();
    if let Some(denial) = denials.first().filter(|_| !is_applied) {
        bail!("the Function cannot be rendered as its operator does: {denial}");
    }
    warnings.extend(denials.into_iter().map(Diagnostic::warning));
    warnings.extend((!is_applied).then(|| not_applied(&site, &function, &placed)));
    let live = read_live(remote, &placed, owned, &mut warnings)?;
    warnings.into_iter().for_each(|warning| Message::from(warning).print());

    let only = args.path.clone().unwrap_or_default();
    let explanations: Vec<_> = live.iter().flat_map(|one| explain(one, &placed, is_applied, &only)).collect();
    print(&match args.output {
        Some(output) => output.write(&json!({
            "function": function.id(),
            "revision": placed.revision.id.as_ref().map(Placement::name),
            "applied": is_applied,
            "resources": explanations.iter().filter_map(Explanation::json).collect::<Vec<_>>(),
        })),
        None => {
            let texts = explanations.iter().filter_map(Explanation::text);
            [heading(&function.id(), &placed)].into_iter().chain(texts).collect::<Vec<_>>().join("\n")
        }
    })?;
    if explanations.iter().all(Explanation::is_empty) {
        let error = match &args.path {
            Some(path) => Diagnostic::error(format!("no child or pod has `{path}`"))
                .help("paths start at the child or the pod, like `spec.containers[*].env`"),
            None => Diagnostic::error("the Function has no children").help("see `fnsmith doctor`"),
        };
        Message::from(error).print();
        return Ok(Exit::Refused);
    }
    Ok(Exit::Done)
}

fn heading(function: &ObjectRef, placed: &Placed) -> String {
    let revision =
        placed.revision.id.as_ref().map_or("the plugin ConfigMaps".into(), |id| format!("the revision {id}"));
    let mut held: Vec<_> = placed.rendered.lookups.iter().filter(|object| placed.pins.contains_key(object)).collect();
    held.dedup();
    let held: String =
        held.iter().map(|object| format!(", with the version of {object} that its rollout gives it")).collect();
    printable(&format!("{function} is on {revision}{held}")) + "\n"
}

fn not_applied(site: &Site, function: &Value, placed: &Placed) -> Diagnostic {
    let owner_overrides = site.installation.settings_for(function).owner_overrides;
    let why = match why_untouched(function, &placed.rendered, owner_overrides) {
        Some(Outcome::Failed(cause)) => format!(", since it is refused ({}): {}", cause.reason, cause.message),
        Some(Outcome::Suspended(_)) => ", since it is suspended".into(),
        _ => String::new(),
    };
    Diagnostic::warning(format!("its children are not written from what it renders now{why}"))
        .help("what fnsmith wrote before is marked `(earlier)`; see `fnsmith doctor`")
}

/// Those that are rendered come first. One of that name counts even if it is yet to be taken over.
fn read_live(
    remote: &Remote,
    placed: &Placed,
    owned: &[Value],
    warnings: &mut Vec<Diagnostic>,
) -> anyhow::Result<Vec<Live>> {
    let mut others = owned.to_vec();
    let mut children = Vec::new();
    for id in placed.rendered.resources.iter().map(Object::id) {
        let listed = others.extract_if(.., |child| child.id().key() == id.key()).next();
        let found = match listed {
            Some(child) => Some(child),
            None => remote.wait(remote.api.object(&id)).with_context(|| format!("cannot read {id}"))?,
        };
        warnings.extend(found.is_none().then(|| Diagnostic::warning(format!("{id} is rendered, and does not exist"))));
        children.extend(found);
    }
    let with_pod = |child: Value| {
        let pod = newest_pod(remote, &child).unwrap_or_else(|error| {
            warnings.push(Diagnostic::warning(format!("the pods of {} are not shown: {error:#}", child.id())));
            None
        });
        Live { child, pod }
    };
    Ok(children.into_iter().chain(others).map(with_pod).collect())
}

fn newest_pod(remote: &Remote, child: &Value) -> anyhow::Result<Option<Value>> {
    let Some(workload) = Workload::of(child).filter(|workload| workload.selector().is_object()) else {
        return Ok(None);
    };
    let selector: Selector = serde_json::from_value(workload.selector().clone())?;
    let pods = remote.list("v1", "Pod", child.namespace(), Some(&selector.to_string()))?;
    let staying = pods.into_iter().filter(|pod| !pod.is_being_deleted());
    Ok(staying.max_by_key(|pod| text(&pod.metadata()["creationTimestamp"]).to_owned()))
}

/// `only` may start at the child or at its pods.
fn explain<'a>(live: &'a Live, placed: &'a Placed, is_applied: bool, only: &Path) -> Vec<Explanation<'a>> {
    let of_child = |path: &Path| Explanation::of_child(&placed.rendered, &live.child, is_applied, path);
    let above_pod = if live.child.kind() == "CronJob" { "spec.jobTemplate.spec.template" } else { "spec.template" };
    let above_pod: Path = above_pod.parse().unwrap_or_default();
    let in_pod = Path(only.0.strip_prefix(&above_pod.0[..]).unwrap_or(&only.0).into());
    let mut child = of_child(only);
    if child.is_empty() {
        child = of_child(&Path([&above_pod.0[..], &in_pod.0].concat()));
    }
    let pod = Workload::of(&live.child).zip(live.pod.as_ref());
    let pod = pod.map(|(workload, pod)| Explanation::of_pod(&placed.rendered, workload, pod, &in_pod));
    [child].into_iter().chain(pod).collect()
}
