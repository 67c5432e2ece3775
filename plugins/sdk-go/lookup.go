package fnsmith

// Outcome says what a lookup has come to.
type Outcome string

const (
	// Found means that the object exists.
	Found Outcome = "found"
	// Absent means that the cluster has no such object.
	Absent Outcome = "absent"
	// Unknown means that the host cannot tell: offline, the object is not among the inputs.
	Unknown Outcome = "unknown"

	denied Outcome = "denied"
)

// Answer is the answer to a lookup.
type Answer struct {
	Outcome Outcome
	// Object is nil unless it was found. A Secret has its type and key names, never its values.
	Object Object
}

// lookupFunc asks the host. The text is the JSON of what was found, or why it was denied.
type lookupFunc func(apiVersion, kind, namespace, name string) (outcome Outcome, text []byte)

// Lookup reads one object in the Function's namespace. The Function is rendered again whenever the
// answer changes. If the plugin has no grant, or the operator no permission, the error is a
// [Diagnostic] with the reason LookupDenied.
func (s *Step) Lookup(apiVersion, kind, name string) (Answer, error) {
	return s.LookupIn(apiVersion, kind, name, s.Function.Namespace())
}

// LookupIn is [Step.Lookup] in any namespace. That is empty for a cluster-scoped kind.
func (s *Step) LookupIn(apiVersion, kind, name, namespace string) (Answer, error) {
	outcome, text := s.lookup(apiVersion, kind, namespace, name)
	if outcome == denied {
		return Answer{}, Diagnostic{Message: string(text), Reason: reasonLookupDenied}
	}
	answer := Answer{Outcome: outcome}
	if outcome != Found {
		return answer, nil
	}
	err := readJSON(text, &answer.Object)
	return answer, err
}
