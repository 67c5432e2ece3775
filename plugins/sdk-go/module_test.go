package fnsmith

import (
	"slices"
	"strings"
	"testing"
)

var emptyJSON = []byte("{}")

func moduleOf(plugin Plugin[teamConfig]) module {
	return plugin.module(callersFolder())
}

func runOn(run func(*Step) error, resources ...string) ([]slot, hostReport) {
	input := runInput{prepared: emptyJSON, function: emptyJSON, context: emptyJSON}
	for _, resource := range resources {
		input.resources = append(input.resources, []byte(resource))
	}
	return moduleOf(pluginOf(Transform, run)).run(input)
}

func TestOnlyChangedResourcesAreWritten(t *testing.T) {
	const awkward = `"big":9007199254740993,"list":[],"map":{},"null":null,"text":"<é😀\u0000>"`
	slots, report := runOn(func(step *Step) error {
		step.Resources[1]["z"] = 1
		step.Resources[2]["count"] = 1
		step.Resources = slices.Delete(step.Resources, 0, 1)
		return nil
	}, `{"kind": "Removed"}`, "{"+awkward+"}", `{"kind": "Same", "count": 1}`, `{}`, `{}`)

	expect(t, report.Diagnostics, nil)
	expect(t, slots, []slot{{written: []byte("{" + awkward + `,"z":1}`)}, {index: 2}, {index: 3}, {index: 4}})
}

func TestAResourceThatCannotBeWrittenIsNamed(t *testing.T) {
	slots, report := runOn(func(step *Step) error {
		step.Resources[0]["spec"] = func() {}
		return nil
	}, `{"kind": "Pod", "metadata": {"name": "a"}}`)

	expect(t, slots, []slot{{index: 0}})
	expectJSON(t, report, `{"diagnostics": [{"severity": "error", "reason": "PluginFailed",
		"message": "Pod `+"`a`"+` cannot be written: json: unsupported type: func()"}]}`)
}

func TestRunGetsThePreparedConfig(t *testing.T) {
	plugin := pluginOf(Transform, doNothing)
	plugin.Prepare = func(config *teamConfig) error { config.Team += "!"; return nil }
	plugin.Review = func(config teamConfig) Review { return Review{Warnings: []Diagnostic{{Message: config.Team}}} }
	plugin.Run = func(config teamConfig, step *Step) error { step.Warn(Diagnostic{Message: config.Team}); return nil }

	result := plugin.Test(TestInput{Config: teamConfig{Team: "blue"}})
	expect(t, result.Warnings, []Diagnostic{{Message: "blue"}, {Message: "blue!"}})
}

func TestAReviewsDescriptionIsWhole(t *testing.T) {
	plugin := pluginOf(Transform, doNothing)
	plugin.Review = func(teamConfig) Review {
		return Review{Description: &Description{Name: "a", Version: "1", Role: Render}}
	}

	expectJSON(t, moduleOf(plugin).review(emptyJSON), `{"description": {
		"name": "a", "version": "1", "role": "render", "usualStatus": true,
		"configSchema": {"type": "object", "additionalProperties": false, "properties": {"team": {"type": "string"}}}
	}}`)
	// As a render plugin, it starts without the sample's resources.
	expect(t, plugin.Test(Sample()), TestResult{})
}

func TestOnlyWithIsSentAsListsOfKeys(t *testing.T) {
	description := Description{Name: "a", Version: "1", Role: Transform, OnlyWith: [][]string{{"spec", "a.b"}}}

	expectJSON(t, description, `{"name": "a", "version": "1", "role": "transform", "onlyWith": [["spec", "a.b"]]}`)
}

func TestARefusedConfigIsNotReviewed(t *testing.T) {
	plugin := pluginOf(Transform, doNothing)
	plugin.Prepare = func(*teamConfig) error { return Diagnostic{Message: "no", Field: "team"} }
	plugin.Review = func(teamConfig) Review { panic("unreachable") }

	_, failure := moduleOf(plugin).prepare(emptyJSON)
	expectJSON(t, failure, `{"severity": "error", "message": "no", "field": "team"}`)
	expectJSON(t, moduleOf(plugin).review(emptyJSON), `{}`)
	expectJSON(t, moduleOf(plugin).review([]byte(`{"team": 1}`)), `{}`)
}

func TestStatusIsTheUsualOneUnlessThePluginHasItsOwn(t *testing.T) {
	observed := []byte(`{"usualStatus": {"observedGeneration": 2}, "previous": null, "failure": {"reason": "Why"}}`)
	plugin := pluginOf(Render, doNothing)
	status, _ := moduleOf(plugin).status(emptyJSON, observed)
	expect(t, string(status), `{"observedGeneration":2}`)

	plugin.Status = func(_ teamConfig, observed Observed) (Object, error) {
		observed.UsualStatus["why"] = observed.Failure.Reason
		return observed.UsualStatus, nil
	}
	status, _ = moduleOf(plugin).status(emptyJSON, observed)
	expect(t, string(status), `{"observedGeneration":2,"why":"Why"}`)

	plugin.Status = func(teamConfig, Observed) (Object, error) { return nil, nil }
	status, _ = moduleOf(plugin).status(emptyJSON, observed)
	expect(t, string(status), "null")
}

func TestPanicsOutsideRunAreCaught(t *testing.T) {
	plugin := pluginOf(Render, doNothing)
	plugin.Review = func(teamConfig) Review { panic("boom") }
	plugin.Status = func(teamConfig, Observed) (Object, error) { panic("boom") }
	inReview := moduleOf(plugin).review(emptyJSON).Warnings[0]
	_, inStatus := moduleOf(plugin).status(emptyJSON, emptyJSON)
	plugin.Prepare = func(*teamConfig) error { panic("boom") }
	_, inPrepare := moduleOf(plugin).prepare(emptyJSON)

	for _, failure := range []hostDiagnostic{inReview, *inStatus, *inPrepare} {
		file, _, _ := strings.Cut(failure.Message, ":")
		expect(t, []string{file, failure.Severity, failure.Reason}, []string{"module_test.go", "error", "PluginFailed"})
	}
}

func TestMistakesInRegisteringAreToldAtLoad(t *testing.T) {
	good := pluginOf(Transform, doNothing)
	t.Cleanup(func() { registered = nil })
	for want, plugins := range map[string][]Plugin[teamConfig]{
		"no plugin is registered":                nil,
		"several plugins are registered":         {good, good},
		"the plugin has nothing to run":          {{Description: good.Description}},
		"the plugin's description is incomplete": {{Run: good.Run}},
	} {
		registered = nil
		for _, plugin := range plugins {
			Register(plugin)
		}
		_, failure := registeredModule().prepare(emptyJSON)
		cause, _, _ := strings.Cut(failure.Message, ";")
		expect(t, cause, want)
	}
}

func TestANativeTestChecksTheConfigsKeys(t *testing.T) {
	plugin := Plugin[pod]{Description: Description{Name: "a", Version: "1", Role: Transform}, Run: func(pod, *Step) error { return nil }}
	for config, want := range map[string]string{
		`{}`:                            "the key `containers` is missing",
		`{"containers": [{"name": 1}]}`: "containers[0].name: expected text, but found 1",
		`{"containers": [{"name": "a", "prot": 1}]}`: "containers[0].prot: this key is unknown; the keys are [name port resources]",
	} {
		result := plugin.Test(TestInput{Config: parse(t, config)})
		expect(t, result.Errors[0].Error(), want)
	}
}
