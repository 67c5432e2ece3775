package main

import (
	"encoding/json"
	"strings"
	"testing"

	"fnsmith.dev/sdk/fnsmith"
)

func parse(t *testing.T, text string) fnsmith.Object {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var object fnsmith.Object
	if err := decoder.Decode(&object); err != nil {
		t.Fatal(err)
	}
	return object
}

func expectJSON(t *testing.T, got fnsmith.Object, want string) {
	t.Helper()
	gotText, _ := json.Marshal(got)
	wantText, _ := json.Marshal(parse(t, want))
	if string(gotText) != string(wantText) {
		t.Errorf("\n got %s\nwant %s", gotText, wantText)
	}
}

// withPod gives the sample with another pod spec, in which `echo` is the function's container.
func withPod(t *testing.T, podSpec string) fnsmith.TestInput {
	input := fnsmith.Sample()
	input.Config = Config{Pool: "gpu"}
	deployment := input.Resources[0]
	deployment.Map("metadata", "annotations")["fnsmith.dev/container"] = "echo"
	deployment.Map("spec", "template")["spec"] = parse(t, podSpec)
	return input
}

func TestUnknownFieldsSurviveAndNoEmptyOnesAppear(t *testing.T) {
	result := plugin.Test(withPod(t, `{
		"futureCount": 9007199254740993,
		"tolerations": [{"key": "old", "futureEffect": null}],
		"containers": [
			{"name": "proxy", "futureList": [], "resources": {"limits": {"cpu": "1000m"}}},
			{"name": "echo", "futureMap": {}, "env": [{"name": "A", "futureSource": "é"}]}
		]
	}`))

	if len(result.Errors) > 0 {
		t.Fatal(result.Errors)
	}
	expectJSON(t, result.Workloads()[0].PodSpec(), `{
		"futureCount": 9007199254740993,
		"tolerations": [{"key": "old", "futureEffect": null}, {"key": "pool", "value": "gpu", "effect": "NoSchedule"}],
		"containers": [
			{"name": "proxy", "futureList": [], "resources": {"limits": {"cpu": "1000m"}}},
			{"name": "echo", "futureMap": {}, "env": [{"name": "A", "futureSource": "é"}, {"name": "POOL", "value": "gpu"}]}
		]
	}`)
}

func TestTheBudgetHasNoEmptyStatus(t *testing.T) {
	result := plugin.Test(withPod(t, `{"containers": [{"name": "echo"}]}`))

	if len(result.Errors) > 0 {
		t.Fatal(result.Errors)
	}
	expectJSON(t, result.Resources[2], `{
		"apiVersion": "policy/v1",
		"kind": "PodDisruptionBudget",
		"metadata": {"name": "echo"},
		"spec": {"maxUnavailable": 1, "selector": {"matchLabels": {"faas_function": "echo"}}}
	}`)
}

func TestABadQuantityIsNamed(t *testing.T) {
	result := plugin.Test(withPod(t, `{"containers": [{"name": "echo", "resources": {"limits": {"cpu": "lots"}}}]}`))

	const want = "containers[0].resources.limits.cpu: quantities must match"
	if len(result.Errors) != 1 || !strings.HasPrefix(result.Errors[0].Message, want) {
		t.Errorf("the errors are %v, want one that starts with %q", result.Errors, want)
	}
}
