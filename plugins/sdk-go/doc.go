// Package fnsmith is for writing fnsmith plugins in Go.
//
// A plugin is one step in making a Function's Kubernetes resources. It has no clock, files, network
// or memory of earlier calls. This one labels the pods:
//
//	type Config struct {
//		Team string `json:"team"`
//	}
//
//	func run(config Config, step *fnsmith.Step) error {
//		for _, workload := range step.Workloads() {
//			workload.Template().Map("metadata", "labels")["team"] = config.Team
//		}
//		return nil
//	}
//
//	func init() {
//		fnsmith.Register(fnsmith.Plugin[Config]{
//			Description: fnsmith.Description{Name: "team-label", Version: "1.0.0", Role: fnsmith.Transform},
//			Run:         run,
//		})
//	}
//
//	func main() {}
//
// Start at [Plugin] and [Step]. Resources are plain [Object] values; to work with the types of
// k8s.io/api instead, see [Edit] and [Step.Add]. [Plugin.Test] runs a plugin under `go test`.
//
// A ConfigMap holds 1 MiB, and Go's runtime takes most of that. A module that imports large
// packages, such as k8s.io/api, goes to a registry instead.
package fnsmith
