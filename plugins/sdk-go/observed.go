package fnsmith

// Observed is what the operator saw and did. A render plugin turns it into the Function's status.
type Observed struct {
	// UsualStatus is a ready-made status, with observedGeneration and the conditions that kubectl
	// wait, Argo CD and Flux understand. Add to it and return it.
	UsualStatus Object `json:"usualStatus"`
	// Function is the Function, as Run gets it.
	Function Object `json:"function"`
	// Generation is its metadata.generation.
	Generation int64 `json:"generation"`
	// Previous is its status so far.
	Previous Object `json:"previous"`
	// Now is the time in RFC 3339. Use it only for what has changed, or the status never settles.
	Now string `json:"now"`
	// Children are its live children, with their status.
	Children []Object `json:"children"`
	// Lookups name the objects that its steps found: apiVersion, kind, namespace, name and generation.
	Lookups []Object `json:"lookups"`
	// Failure is why it is not deployed as written, or its pods have not come within their deadline.
	Failure *Cause `json:"failure"`
	// Waiting is what the operator waits for, its pods included.
	Waiting *Cause `json:"waiting"`
	// Unready is why it is not ready, although nothing has failed and nothing is waited for.
	Unready *Cause `json:"unready"`
	// Idle is set while all its workloads are scaled to zero.
	Idle *Cause `json:"idle"`
	// Suspended is why the operator leaves its children alone.
	Suspended *Cause `json:"suspended"`
	// Drift is drift that is reported and not repaired.
	Drift *Cause `json:"drift"`
	// Warnings are up to 8 of its warnings.
	Warnings []string `json:"warnings"`
}

// Cause says why a Function is in some state.
type Cause struct {
	// Reason is one CamelCase word.
	Reason string `json:"reason"`
	// Message is for people.
	Message string `json:"message"`
}
