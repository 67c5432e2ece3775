// The conformance plugin does the same jobs in every language, so that one set of cases tests each SDK.
package main

import (
	"slices"

	"fnsmith.dev/sdk/fnsmith"
)

// Config is the `config` of plugin.yaml.
type Config struct {
	Job  string `json:"job"`
	Team string `json:"team,omitempty"`
}

var description = fnsmith.Description{
	Name:    "conformance",
	Version: "1.0.0",
	Role:    fnsmith.Transform,
	Lookups: []fnsmith.LookupRule{{APIVersion: "v1", Kind: "ConfigMap"}},
}

var plugin = fnsmith.Plugin[Config]{
	Description: description,
	Prepare:     prepare,
	Review:      review,
	Run:         run,
	Status:      status,
}

func prepare(config *Config) error {
	if config.Team == "nobody" {
		return fnsmith.Diagnostic{Message: "`nobody` is no team", Field: "team", Help: "name a team"}
	}
	if config.Team == "" {
		config.Team = "platform"
	}
	return nil
}

func review(config Config) fnsmith.Review {
	forJob := description
	switch config.Job {
	case "render":
		forJob.Role = fnsmith.Render
		forJob.Kinds = []fnsmith.Kind{{APIVersion: "example.com/v1", Kind: "WebApp"}}
	case "policy":
		forJob.Role = fnsmith.Policy
	default:
		return fnsmith.Review{}
	}
	return fnsmith.Review{Description: &forJob}
}

func run(config Config, step *fnsmith.Step) error {
	switch config.Job {
	case "label":
		label(config.Team, step)
	case "lookup":
		return lookup(step)
	case "warn":
		step.Warn(fnsmith.Diagnostic{Message: "the image has no digest", Field: "spec.image", Help: "pin it"})
	case "deny", "policy":
		step.Deny(fnsmith.Diagnostic{Message: "the tag can change", Field: "spec.image", Help: "pin it"})
		step.Deny(fnsmith.Diagnostic{Message: "it has no owner"})
	case "add":
		addBudgets(step)
	case "remove":
		step.Resources = slices.DeleteFunc(step.Resources, isService)
	case "render":
		render(step)
	case "crash":
		panic("boom") // the crash
	}
	return nil
}

func label(team string, step *fnsmith.Step) {
	for _, workload := range step.Workloads() {
		workload.Template().Map("metadata", "labels")["team"] = team
		workload.Container().Append("env", fnsmith.Object{"name": "FUNCTION", "value": step.Function.Name()})
		for _, container := range workload.Containers() {
			container["imagePullPolicy"] = "Never"
		}
	}
}

func lookup(step *fnsmith.Step) error {
	defaults, err := step.Lookup("v1", "ConfigMap", "defaults")
	if err != nil {
		return err
	}
	var answer string
	switch defaults.Outcome {
	case fnsmith.Found:
		answer = defaults.Object.Text("data", "answer")
	case fnsmith.Absent:
		answer = "absent"
	case fnsmith.Unknown:
		answer = "unknown"
	}
	for _, workload := range step.Workloads() {
		workload.Template().Map("metadata", "annotations")["answer"] = answer
	}
	return nil
}

func addBudgets(step *fnsmith.Step) {
	for _, workload := range step.Workloads() {
		step.Add(fnsmith.Object{
			"apiVersion": "policy/v1",
			"kind":       "PodDisruptionBudget",
			"metadata":   fnsmith.Object{"name": step.Function.Name()},
			"spec":       fnsmith.Object{"maxUnavailable": 1, "selector": workload.Resource().Get("spec", "selector")},
		})
	}
}

func isService(resource fnsmith.Object) bool {
	return resource.Kind() == "Service"
}

func render(step *fnsmith.Step) {
	name := step.Function.Name()
	labels := map[string]string{"app": name}
	container := fnsmith.Object{"name": "app", "image": step.Function.Get("spec", "image")}
	step.Add(fnsmith.Object{
		"apiVersion": "apps/v1",
		"kind":       "Deployment",
		"metadata":   fnsmith.Object{"name": name},
		"spec": fnsmith.Object{
			"replicas": 1,
			"selector": fnsmith.Object{"matchLabels": labels},
			"template": fnsmith.Object{
				"metadata": fnsmith.Object{"labels": labels},
				"spec":     fnsmith.Object{"containers": []fnsmith.Object{container}},
			},
		},
	})
	step.Add(fnsmith.Object{
		"apiVersion": "v1",
		"kind":       "Service",
		"metadata":   fnsmith.Object{"name": name},
		"spec":       fnsmith.Object{"selector": labels, "ports": []fnsmith.Object{{"port": 80}}},
	})
}

func status(_ Config, observed fnsmith.Observed) (fnsmith.Object, error) {
	status := observed.UsualStatus
	status["url"] = "http://" + observed.Function.Name() + "." + observed.Function.Namespace()
	return status, nil
}

func init() {
	fnsmith.Register(plugin)
}

func main() {}
