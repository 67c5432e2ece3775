package main

import (
	"testing"

	"fnsmith.dev/sdk/fnsmith"
)

func TestPodsGetTheLabel(t *testing.T) {
	input := fnsmith.Sample()
	input.Config = Config{Team: "blue"}

	result := plugin.Test(input)

	if len(result.Errors) > 0 {
		t.Fatal(result.Errors)
	}
	team := result.Workloads()[0].Template().Text("metadata", "labels", "team")
	if team != "blue" {
		t.Errorf("the team is %q, want blue", team)
	}
}
