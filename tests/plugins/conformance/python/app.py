"""The conformance plugin, which does the same in every language. `job` picks the work."""

from dataclasses import dataclass, replace

from fnsmith import (
    Description,
    Kind,
    LookupRule,
    Missing,
    Object,
    Observed,
    Plugin,
    Refusal,
    Review,
    Step,
)


@dataclass
class Config:
    job: str
    team: str = ""


def prepare(config: Config) -> None:
    if config.team == "nobody":
        raise Refusal("`nobody` is no team", field="team", help="name a team")
    if not config.team:
        config.team = "platform"


def review(config: Config, review: Review) -> None:
    if config.job == "render":
        kinds = [Kind("example.com/v1", "WebApp")]
        review.description = replace(review.description, role="render", kinds=kinds)
    elif config.job == "policy":
        review.description = replace(review.description, role="policy")


def run(config: Config, step: Step) -> None:
    match config.job:
        case "label":
            label(step, config.team)
        case "lookup":
            annotate_with_answer(step)
        case "warn":
            step.warn("the image has no digest", field="spec.image", help="pin it")
        case "deny" | "policy":
            step.deny("the tag can change", field="spec.image", help="pin it")
            step.deny("it has no owner")
        case "add":
            add_budgets(step)
        case "remove":
            step.resources = [r for r in step.resources if r["kind"] != "Service"]
        case "render":
            render(step)
        case "crash":
            raise ValueError("boom")  # the crash


def label(step: Step, team: str) -> None:
    for workload in step.workloads:
        metadata = workload.template.setdefault("metadata", {})
        metadata.setdefault("labels", {})["team"] = team
        env = workload.container.setdefault("env", [])
        env.append({"name": "FUNCTION", "value": step.function["metadata"]["name"]})
        for container in workload.containers:
            container["imagePullPolicy"] = "Never"


def annotate_with_answer(step: Step) -> None:
    defaults = step.lookup("v1", "ConfigMap", "defaults")
    if defaults is Missing.ABSENT:
        answer = "absent"
    elif defaults is Missing.UNKNOWN:
        answer = "unknown"
    else:
        answer = defaults["data"]["answer"]
    for workload in step.workloads:
        metadata = workload.template.setdefault("metadata", {})
        metadata.setdefault("annotations", {})["answer"] = answer


def add_budgets(step: Step) -> None:
    for workload in step.workloads:
        selector = workload.resource["spec"]["selector"]
        budget = {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": {"name": step.function["metadata"]["name"]},
            "spec": {"maxUnavailable": 1, "selector": selector},
        }
        step.add(budget)


def render(step: Step) -> None:
    name = step.function["metadata"]["name"]
    container = {"name": "app", "image": step.function["spec"]["image"]}
    deployment = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {
            "replicas": 1,
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {"containers": [container]},
            },
        },
    }
    service = {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name},
        "spec": {"selector": {"app": name}, "ports": [{"port": 80}]},
    }
    step.add(deployment)
    step.add(service)


def status(config: Config, observed: Observed) -> Object:
    metadata = observed.function["metadata"]
    url = f"http://{metadata['name']}.{metadata['namespace']}"
    return observed.usual_status | {"url": url}


plugin = Plugin(
    Description("conformance", "1.0.0", lookups=[LookupRule("v1", "ConfigMap")]),
    config=Config,
    prepare=prepare,
    review=review,
    run=run,
    status=status,
)
