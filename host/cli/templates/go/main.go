// `go doc -all fnsmith.dev/sdk/fnsmith` shows what else a plugin can do.
package main

import "fnsmith.dev/sdk/fnsmith"

// Config is the `config` of plugin.yaml.
type Config struct {
	Team string `json:"team" description:"The value of the pods' team label."`
}

var plugin = fnsmith.Plugin[Config]{
	Description: fnsmith.Description{Name: "PLUGIN_NAME", Version: "0.1.0", Role: fnsmith.Transform},
	Run:         run,
}

func run(config Config, step *fnsmith.Step) error {
	for _, workload := range step.Workloads() {
		labels := workload.Template().Map("metadata", "labels")
		labels["team"] = config.Team
	}
	return nil
}

func init() {
	fnsmith.Register(plugin)
}

// Go needs a main function, but fnsmith never runs it.
func main() {}
