package fnsmith

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// sampleTime is what a policy is told, unless a test sets another time.
const sampleTime = "2025-01-01T00:00:00Z"

// TestInput is the input of [Plugin.Test]. [Sample] gives one to start from.
type TestInput struct {
	// Config is the `config` of plugin.yaml, as an [Object] or as the plugin's own type.
	Config any
	// Function is the Function to render.
	Function Object
	// Resources are what earlier steps have made. A render plugin does not get them.
	Resources []Object
	// Objects are what lookups find. Any other object is absent.
	Objects []Object
	// Offline makes any other object unknown instead.
	Offline bool
	// Now is the time that a policy is told, in RFC 3339. The default is 2025-01-01T00:00:00Z.
	Now string
}

// TestResult is what a plugin has made and said.
type TestResult struct {
	// Resources are the resources after the step.
	Resources []Object
	// Errors has the refusals of the config or the Function, and any failure of the plugin.
	Errors []Diagnostic
	// Warnings has those about the config, and then those about the Function.
	Warnings []Diagnostic
}

// Workloads gives the resources that have a pod template.
func (r TestResult) Workloads() []Workload {
	return workloadsAmong(r.Resources)
}

// Test prepares the config and runs the step natively, for `go test`. It leaves input unchanged.
// `fnsmith plugin test` runs a plugin in the real pipeline, which also checks plugin.yaml.
func (p Plugin[Config]) Test(input TestInput) TestResult {
	return p.module(callersFolder()).test(input, reflect.TypeFor[Config]())
}

func (m module) test(input TestInput, configType reflect.Type) TestResult {
	var result TestResult
	config := mustBePlain(input.Config)
	if config == nil {
		config = map[string]any{}
	}
	if problem := checkKeys(part{value: config, goType: configType}); problem != nil && m.mistake == nil {
		result.Errors = append(result.Errors, *problem)
		return result
	}
	prepared, failure := m.prepare(mustWriteJSON(config))
	if failure != nil {
		result.record(*failure)
		return result
	}
	review := m.review(mustWriteJSON(config))
	result.record(review.Warnings...)
	role := m.description.Role
	if review.Description != nil {
		role = review.Description.Role
	}

	arguments := input.arguments(prepared, role)
	slots, report := m.run(arguments)
	result.record(report.Diagnostics...)
	for _, slot := range slots {
		text := slot.written
		if text == nil {
			text = arguments.resources[slot.index]
		}
		var resource Object
		if err := readJSON(text, &resource); err != nil {
			panic(err)
		}
		result.Resources = append(result.Resources, resource)
	}
	return result
}

func (r *TestResult) record(diagnostics ...hostDiagnostic) {
	for _, diagnostic := range diagnostics {
		if diagnostic.Severity == severityError {
			r.Errors = append(r.Errors, diagnostic.Diagnostic)
		} else {
			r.Warnings = append(r.Warnings, diagnostic.Diagnostic)
		}
	}
}

// arguments gives what the host would pass to a plugin of this role.
func (t TestInput) arguments(prepared []byte, role Role) runInput {
	context := Object{}
	if role == Policy {
		context["now"] = cmp.Or(t.Now, sampleTime)
	}
	input := runInput{prepared: prepared, context: mustWriteJSON(context), lookup: t.lookup}
	input.function = mustWriteJSON(mustBePlain(t.Function))
	if role != Render {
		for _, resource := range t.Resources {
			input.resources = append(input.resources, mustWriteJSON(mustBePlain(resource)))
		}
	}
	return input
}

func (t TestInput) lookup(apiVersion, kind, namespace, name string) (Outcome, []byte) {
	for _, object := range t.Objects {
		isOfKind := object.Text("apiVersion") == apiVersion && object.Kind() == kind
		if isOfKind && object.Namespace() == namespace && object.Name() == name {
			return Found, mustWriteJSON(mustBePlain(object))
		}
	}
	if t.Offline {
		return Unknown, nil
	}
	return Absent, nil
}

// checkKeys finds an unknown or missing key in a config, as the host does with the schema.
func checkKeys(config part) *Diagnostic {
	goType := withoutPointers(config.goType)
	object, isObject := config.value.(map[string]any)
	if isObject && goType.Kind() == reflect.Struct && !reflect.PointerTo(goType).Implements(jsonReader) {
		var known []string
		for _, field := range fieldsOf(goType) {
			known = append(known, field.key)
			if _, isSet := object[field.key]; field.isRequired() && !isSet {
				return &Diagnostic{Message: fmt.Sprintf("the key `%s` is missing", field.key), Field: config.place}
			}
		}
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if !slices.Contains(known, key) {
				help := fmt.Sprintf("the keys are %v", known)
				return &Diagnostic{Message: "this key is unknown", Field: fieldPath(config.place, key), Help: help}
			}
		}
	}
	for _, inner := range config.parts() {
		if problem := checkKeys(inner); problem != nil {
			return problem
		}
	}
	return nil
}
