"""What `run` can do, seen through `fnsmith.testing`."""

import unittest
from datetime import UTC, datetime

from fnsmith import Description, Kind, Missing, NoConfig, Plugin, Refusal, testing


def run(work, role="transform", **given):
    description = Description("test", "1", role=role, kinds=[Kind("a/v1", "A")])
    plugin = Plugin(description, config=NoConfig, run=lambda config, step: work(step))
    return testing.run(plugin, **given)


def ask(question, **given):
    """What `question` gives for the step."""
    answers = []
    run(lambda step: answers.append(question(step)), **given)
    return answers[0]


def with_pods(pod_spec, annotations=None):
    return {
        "kind": "StatefulSet",
        "metadata": {"annotations": annotations},
        "spec": {"template": {"spec": pod_spec}},
    }


def config_map(**metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}


class WorkloadTest(unittest.TestCase):
    def workloads(self, *resources):
        return ask(lambda step: step.workloads, resources=resources)

    def test_only_resources_with_containers_count(self):
        others = [{"spec": None}, {"spec": {"template": "text"}}, with_pods({})]
        (workload,) = self.workloads(*others, *testing.sample_resources())
        self.assertEqual(workload.resource["kind"], "Deployment")

    def test_cron_job(self):
        job = with_pods({"containers": [{"name": "job"}]})
        (workload,) = self.workloads({"kind": "CronJob", "spec": {"jobTemplate": job}})
        self.assertEqual(workload.template, job["spec"]["template"])
        self.assertEqual(workload.container, {"name": "job"})

    def test_container_goes_by_the_annotation(self):
        pod_spec = {"containers": [{"name": "sidecar"}, {"name": "main"}]}
        workloads = self.workloads(
            with_pods(pod_spec, {"fnsmith.dev/container": "main"}),
            with_pods(pod_spec, {"fnsmith.dev/container": "gone"}),
            with_pods(pod_spec),
            with_pods({"containers": []}, {"fnsmith.dev/container": "new"}),
        )
        names = [workload.container["name"] for workload in workloads]
        self.assertEqual(names, ["main", "sidecar", "sidecar", "new"])

    def test_changes_reach_every_container(self):
        def work(step):
            for container in step.workloads[0].containers:
                container["tty"] = True

        resource = with_pods({"containers": [{}], "initContainers": [{}]})
        pod_spec = run(work, resources=[resource]).workloads[0].pod_spec
        changed = [{"tty": True}]
        self.assertEqual(pod_spec, {"containers": changed, "initContainers": changed})
        self.assertEqual(resource["spec"]["template"]["spec"]["containers"], [{}])


class ResourcesTest(unittest.TestCase):
    def test_a_loop_does_not_visit_what_it_adds(self):
        def work(step):
            for workload in step.workloads:
                step.add(workload.resource | {"kind": "Canary"})

        kinds = [resource["kind"] for resource in run(work).resources]
        self.assertEqual(kinds, ["Deployment", "Service", "Canary"])

    def test_add_takes_only_a_dict(self):
        with self.assertRaisesRegex(TypeError, "must be a dict, not `list`"):
            run(lambda step: step.add([]))

    def test_a_misspelt_attribute_is_an_error(self):
        with self.assertRaisesRegex(AttributeError, "resource"):
            run(lambda step: setattr(step, "resource", []))

    def test_a_render_plugin_starts_with_none(self):
        self.assertEqual(ask(lambda step: step.resources, role="render"), [])

    def test_function(self):
        function = {"metadata": {"name": "other"}}
        self.assertEqual(ask(lambda step: step.function, function=function), function)


class LookupTest(unittest.TestCase):
    def lookup(self, name, namespace=None, offline=False):
        objects = [
            config_map(name="a", namespace="openfaas-fn"),
            config_map(name="a", namespace="other"),
            config_map(name="a"),
        ]
        return ask(
            lambda step: step.lookup("v1", "ConfigMap", name, namespace=namespace),
            objects=objects,
            offline=offline,
        )

    def test_namespaces(self):
        self.assertEqual(self.lookup("a")["metadata"]["namespace"], "openfaas-fn")
        self.assertEqual(self.lookup("a", "other")["metadata"]["namespace"], "other")
        self.assertEqual(self.lookup("a", ""), config_map(name="a"))

    def test_absent_and_unknown_differ_and_are_false(self):
        self.assertIs(self.lookup("b"), Missing.ABSENT)
        self.assertIs(self.lookup("b", offline=True), Missing.UNKNOWN)
        self.assertFalse(any(Missing))

    def test_takes_only_strings(self):
        with self.assertRaisesRegex(TypeError, "a lookup takes strings, not None"):
            self.lookup(None)
        with self.assertRaises(UnicodeEncodeError):
            self.lookup("\ud800")


def complain(step):
    step.warn("old", field="spec.image", help="update it")
    step.deny("first")
    step.deny("second", reason="Unpinned")
    raise Refusal("last", field="spec")


class DiagnosticsTest(unittest.TestCase):
    def test_all_are_told(self):
        output = run(complain)
        self.assertEqual(output.warnings, ["spec.image: old; update it"])
        self.assertEqual(output.errors, ["first", "second", "spec: last"])
        self.assertEqual(output.resources, [])
        with self.assertRaisesRegex(AssertionError, "the step failed: .*first"):
            _ = output.workloads

    def test_a_warning_keeps_the_resources(self):
        output = run(lambda step: step.warn("old"))
        self.assertEqual(output.resources, testing.sample_resources())

    def test_only_a_policy_denies_by_default(self):
        reasons = [each.reason for each in run(complain).diagnostics]
        self.assertEqual(reasons, [None, None, "Unpinned", None])
        reasons = [each.reason for each in run(complain, role="policy").diagnostics]
        self.assertEqual(reasons, [None, "PolicyDenied", "Unpinned", "PolicyDenied"])

    def test_a_returned_refusal_does_not_pass(self):
        with self.assertRaisesRegex(TypeError, r"`run` returned Refusal\('no'\)"):
            run(lambda step: Refusal("no"))

    def test_only_a_policy_is_told_the_time(self):
        now = datetime(2031, 2, 3, tzinfo=UTC)
        self.assertEqual(ask(lambda step: step.now, role="policy", now=now), now)
        self.assertIsNone(ask(lambda step: step.now, now=now))
