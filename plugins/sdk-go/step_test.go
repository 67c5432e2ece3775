package fnsmith

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestWorkloadsAndTheirContainers(t *testing.T) {
	workloads := workloadsAmong([]Object{
		parse(t, `{"kind": "Service", "spec": {}}`),
		parse(t, `{"kind": "CronJob", "metadata": {"annotations": {"fnsmith.dev/container": "main"}},
			"spec": {"jobTemplate": {"spec": {"template": {"spec":
			{"initContainers": [{"name": "init"}], "containers": [{"name": "proxy"}, {"name": "main"}]}}}}}}`),
		parse(t, `{"kind": "Deployment", "spec": {"template": {"spec": {"containers": [{"name": "a"}, {"name": "b"}]}}}}`),
	})
	expect(t, len(workloads), 2)
	expect(t, workloads[0].Container().Text("name"), "main")
	expect(t, workloads[0].Containers(), []Object{{"name": "proxy"}, {"name": "main"}, {"name": "init"}})
	expect(t, workloads[1].Container().Text("name"), "a")
}

func TestAddCopiesAndLeavesOutUnsetFields(t *testing.T) {
	var step Step
	labels := Object{"a": "1"}
	added := step.Add(Object{"apiVersion": "v1", "kind": "Pod", "labels": labels, "null": nil,
		"pods": map[string]pod{"empty": {}, "full": {Containers: []container{{Name: "a"}}}}})
	labels["late"] = "2"
	added["more"] = true
	expectJSON(t, step.Resources[0], `{"apiVersion": "v1", "kind": "Pod", "labels": {"a": "1"}, "null": null,
		"pods": {"empty": {}, "full": {"containers": [{"name": "a"}]}}, "more": true}`)
}

func TestAddRefusesWhatIsNoResource(t *testing.T) {
	var step Step
	expectPanic(t, "the fnsmith.pod to add has no apiVersion or kind; set both, which k8s.io/api types keep in TypeMeta",
		func() { step.Add(pod{}) })
	circle := Object{}
	circle["self"] = circle
	expectPanic(t, "a value is nested too deeply; check that it does not hold itself", func() { step.Add(circle) })
}

func TestLookupOutcomes(t *testing.T) {
	input := Sample()
	input.Objects = []Object{
		parse(t, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "openfaas-fn"}}`),
		parse(t, `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "b"}}`),
	}
	var answers []Answer
	plugin := pluginOf(Transform, func(step *Step) error {
		own, ownErr := step.Lookup("v1", "ConfigMap", "a")
		clusterWide, clusterErr := step.LookupIn("v1", "Namespace", "b", "")
		other, otherErr := step.LookupIn("v1", "ConfigMap", "a", "other")
		answers = []Answer{own, clusterWide, other}
		return errors.Join(ownErr, clusterErr, otherErr)
	})

	expect(t, plugin.Test(input).Errors, nil)
	expect(t, answers, []Answer{{Found, input.Objects[0]}, {Found, input.Objects[1]}, {Outcome: Absent}})
	input.Offline = true
	plugin.Test(input)
	expect(t, answers[2], Answer{Outcome: Unknown})
}

func TestADeniedLookupIsAnError(t *testing.T) {
	step := Step{lookup: func(_, _, _, _ string) (Outcome, []byte) { return denied, []byte("no grant") }}
	_, err := step.Lookup("v1", "Secret", "a")
	expect(t, diagnosticOf(err), Diagnostic{Message: "no grant", Reason: "LookupDenied"})
}

func TestOnlyAPolicysRefusalsArePolicyDenied(t *testing.T) {
	refusal := Diagnostic{Message: "no", Field: "spec.image", Help: "pin it"}
	denial := Diagnostic{Message: "no", Field: "spec.image", Help: "pin it", Reason: "PolicyDenied"}
	cases := []struct {
		role Role
		err  error
		want Diagnostic
	}{
		{Transform, refusal, refusal},
		{Transform, errors.Join(nil, refusal), refusal},
		{Transform, fmt.Errorf("rule 1: %w", Diagnostic{Message: "no", Field: "spec"}), Diagnostic{Message: "rule 1: no", Field: "spec"}},
		{Policy, refusal, denial},
		{Policy, &refusal, denial},
		{Policy, Diagnostic{Message: "no", Reason: "Own"}, Diagnostic{Message: "no", Reason: "Own"}},
		{Policy, errors.New("broken"), Diagnostic{Message: "broken", Reason: "PluginFailed"}},
	}
	for _, test := range cases {
		result := pluginOf(test.role, func(*Step) error { return test.err }).Test(Sample())
		expect(t, result.Errors, []Diagnostic{test.want})
	}
}

func TestDenyCarriesOn(t *testing.T) {
	result := pluginOf(Policy, func(step *Step) error {
		step.Deny(Diagnostic{Message: "first"})
		step.Warn(Diagnostic{Message: step.Now})
		step.Deny(Diagnostic{Message: "second", Reason: "Own"})
		return nil
	}).Test(Sample())
	expect(t, result.Errors, []Diagnostic{{Message: "first", Reason: "PolicyDenied"}, {Message: "second", Reason: "Own"}})
	expect(t, result.Warnings, []Diagnostic{{Message: "2025-01-01T00:00:00Z"}})
}

func TestDecodeSpecPointsAtTheFunction(t *testing.T) {
	result := pluginOf(Policy, func(step *Step) error {
		var spec struct {
			Image bool `json:"image"`
		}
		return step.DecodeSpec(&spec)
	}).Test(Sample())
	message := `expected true or false, but found "registry.example/echo:1.0"`
	expect(t, result.Errors, []Diagnostic{{Message: message, Field: "spec.image", Reason: "InvalidFunction"}})
}

// nextLine gives the place of the line after the call.
func nextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", strings.TrimPrefix(file, folderOf(file)), line+1)
}

func TestAPanicIsPlacedInThePluginsOwnCode(t *testing.T) {
	var place string
	cases := map[string]func(step *Step){
		"boom": func(*Step) {
			place = nextLine()
			panic("boom")
		},
		"strings: negative Repeat count": func(step *Step) {
			place = nextLine()
			step.Now = strings.Repeat("a", -len(step.Resources))
		},
		"`kind` is \"Function\", not a map": func(step *Step) {
			place = nextLine()
			step.Function.Map("kind")
		},
	}
	for message, crash := range cases {
		result := pluginOf(Policy, func(step *Step) error { crash(step); return nil }).Test(Sample())
		expect(t, result.Errors, []Diagnostic{{Message: place + ": panic: " + message, Reason: "PluginFailed"}})
	}
}
