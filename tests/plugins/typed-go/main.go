// This plugin works with the types of k8s.io/api. It lets a function's pods run on a tainted pool
// of nodes, and gives them a disruption budget.
package main

import (
	"fnsmith.dev/sdk/fnsmith"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Config is the `config` of plugin.yaml.
type Config struct {
	Pool string `json:"pool" description:"The value of the nodes' pool taint."`
}

var plugin = fnsmith.Plugin[Config]{
	Description: fnsmith.Description{Name: "typed-go", Version: "1.0.0", Role: fnsmith.Transform},
	Run:         run,
}

func run(config Config, step *fnsmith.Step) error {
	for _, workload := range step.Workloads() {
		if err := allowPool(workload, config.Pool); err != nil {
			return err
		}
		var selector metav1.LabelSelector
		if err := workload.Resource().Decode(&selector, "spec", "selector"); err != nil {
			return err
		}
		step.Add(budget(workload.Resource().Name(), &selector))
	}
	return nil
}

func allowPool(workload fnsmith.Workload, pool string) error {
	containerName := workload.Container().Text("name")
	return fnsmith.Edit(workload.PodSpec(), func(pod *corev1.PodSpec) error {
		toleration := corev1.Toleration{Key: "pool", Value: pool, Effect: corev1.TaintEffectNoSchedule}
		pod.Tolerations = append(pod.Tolerations, toleration)
		for index := range pod.Containers {
			container := &pod.Containers[index]
			if container.Name == containerName {
				container.Env = append(container.Env, corev1.EnvVar{Name: "POOL", Value: pool})
			}
		}
		return nil
	})
}

func budget(name string, selector *metav1.LabelSelector) policyv1.PodDisruptionBudget {
	one := intstr.FromInt32(1)
	return policyv1.PodDisruptionBudget{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{MaxUnavailable: &one, Selector: selector},
	}
}

func init() {
	fnsmith.Register(plugin)
}

func main() {}
