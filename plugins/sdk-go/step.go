package fnsmith

import "fmt"

// Step is one plugin's turn at one Function.
type Step struct {
	// Function has no status, and its metadata only name, namespace, labels and annotations.
	// Changes to it are ignored.
	Function Object
	// Resources are the resources so far; none, for a render plugin. Change them in place, and
	// remove one by leaving it out, as with slices.DeleteFunc. The host sets namespace and owner.
	Resources []Object
	// Now is the time in RFC 3339. Only a policy is told, since what the other steps make must not
	// change by itself.
	Now string

	isPolicy    bool
	lookup      lookupFunc
	diagnostics []hostDiagnostic
}

func (s *Step) read(input runInput) error {
	var context Object
	if err := readJSON(input.context, &context); err != nil {
		return err
	}
	s.Now = context.Text("now")
	s.isPolicy = s.Now != ""
	s.lookup = input.lookup
	s.Resources = make([]Object, len(input.resources))
	for index, text := range input.resources {
		if err := readJSON(text, &s.Resources[index]); err != nil {
			return err
		}
	}
	return readJSON(input.function, &s.Function)
}

// DecodeSpec reads the Function's spec into target, a pointer to a struct. Its error refuses the
// Function, and points at the field.
func (s *Step) DecodeSpec(target any) error {
	problem := decode(s.Function.Get("spec"), "spec", target)
	if problem == nil {
		return nil
	}
	problem.Reason = reasonInvalidFunction
	return *problem
}

// Workloads gives the resources that have a pod template.
func (s *Step) Workloads() []Workload {
	return workloadsAmong(s.Resources)
}

// Add adds a copy of resource, and returns that copy for further changes. The resource is an
// [Object] or anything else that encoding/json writes as an object, such as a type of k8s.io/api.
// Add panics if it is not, or has no apiVersion or kind.
func (s *Step) Add(resource any) Object {
	object := asObject(mustBePlain(resource))
	if object.Text("apiVersion") == "" || object.Kind() == "" {
		panic(fmt.Sprintf("the %T to add has no apiVersion or kind; set both, which k8s.io/api types keep in TypeMeta", resource))
	}
	s.Resources = append(s.Resources, object)
	return object
}

// Warn tells the Function's owner of something. The Function is still deployed.
func (s *Step) Warn(warning Diagnostic) {
	s.diagnostics = append(s.diagnostics, hostDiagnostic{warning, severityWarning})
}

// Deny refuses the Function and carries on, so that several errors can be told at once.
// To stop, return the [Diagnostic] instead.
func (s *Step) Deny(refusal Diagnostic) {
	if s.isPolicy && refusal.Reason == "" {
		refusal.Reason = reasonPolicyDenied
	}
	s.diagnostics = append(s.diagnostics, hostDiagnostic{refusal, severityError})
}
