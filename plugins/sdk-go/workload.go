package fnsmith

// containerAnnotation, on a workload, names the function's own container.
const containerAnnotation = "fnsmith.dev/container"

// Workload is a resource with a pod template: a Deployment, a StatefulSet, a CronJob or the like.
// Its methods give parts of the resource itself, to be changed in place.
type Workload struct {
	resource Object
}

func workloadsAmong(resources []Object) []Workload {
	var workloads []Workload
	for _, resource := range resources {
		containers := resource.Get(append(templatePath(resource), "spec", "containers")...)
		if asList(containers) != nil {
			workloads = append(workloads, Workload{resource})
		}
	}
	return workloads
}

func templatePath(resource Object) []string {
	if resource.Kind() == "CronJob" {
		return []string{"spec", "jobTemplate", "spec", "template"}
	}
	return []string{"spec", "template"}
}

// Resource gives the whole object.
func (w Workload) Resource() Object {
	return w.resource
}

// Template gives the pod template, with `metadata` and `spec`.
func (w Workload) Template() Object {
	return w.resource.Map(templatePath(w.resource)...)
}

// PodSpec gives the pod template's `spec`.
func (w Workload) PodSpec() Object {
	return w.Template().Map("spec")
}

// Container gives the function's own container: the one that the workload's annotation
// fnsmith.dev/container names, or else the first. If there is none at all, it adds one.
func (w Workload) Container() Object {
	name := w.resource.Text("metadata", "annotations", containerAnnotation)
	containers := w.PodSpec().Objects("containers")
	for _, container := range containers {
		if container.Text("name") == name {
			return container
		}
	}
	if len(containers) > 0 {
		return containers[0]
	}
	container := Object{"name": name}
	w.PodSpec().Append("containers", container)
	return container
}

// Containers gives every container: init containers, sidecars and the function's own.
func (w Workload) Containers() []Object {
	pod := w.PodSpec()
	return append(pod.Objects("containers"), pod.Objects("initContainers")...)
}
