package fnsmith

// module answers the host's calls. It speaks JSON and knows nothing of WebAssembly, so native
// tests take the same path as the sandbox.
type module struct {
	description Description
	schema      Object
	code        pluginCode
	// folder holds the plugin's own source, as the compiler has named it.
	folder string
	// mistake is why the plugin cannot work at all. Then there is no code.
	mistake error
}

// pluginCode is a [Plugin], whatever the type of its config.
type pluginCode interface {
	prepare(written []byte) ([]byte, error)
	review(written []byte) (Review, error)
	run(prepared []byte, step *Step) error
	status(prepared []byte, observed Observed) (Object, error)
}

// brokenModule tells of a mistake in `prepare`, since `describe` has no way to fail.
func brokenModule(mistake error) module {
	description := Description{Name: "unknown", Version: "0.0.0", Role: Transform}
	return module{description: description, schema: Object{}, mistake: mistake}
}

// hostDescription is a description with the keys that the SDK fills in.
type hostDescription struct {
	Description
	ConfigSchema Object `json:"configSchema"`
	UsualStatus  bool   `json:"usualStatus"`
}

type hostReview struct {
	Warnings    []hostDiagnostic `json:"warnings,omitempty"`
	Description *hostDescription `json:"description,omitempty"`
}

type hostReport struct {
	Diagnostics []hostDiagnostic `json:"diagnostics,omitempty"`
}

// runInput holds the arguments of `run`, as JSON.
type runInput struct {
	prepared  []byte
	function  []byte
	resources [][]byte
	context   []byte
	lookup    lookupFunc
}

func (m module) describe() *hostDescription {
	return m.complete(m.description)
}

func (m module) complete(description Description) *hostDescription {
	return &hostDescription{Description: description, ConfigSchema: m.schema, UsualStatus: true}
}

func (m module) prepare(config []byte) (prepared []byte, failure *hostDiagnostic) {
	if m.mistake != nil {
		return nil, failureOf(m.mistake)
	}
	failure = m.attempt(func() (err error) {
		prepared, err = m.code.prepare(config)
		return err
	})
	return prepared, failure
}

func (m module) review(config []byte) hostReview {
	// The plugin's review may rely on what its prepare checks.
	if _, failure := m.prepare(config); failure != nil {
		return hostReview{}
	}
	var review Review
	failure := m.attempt(func() (err error) {
		review, err = m.code.review(config)
		return err
	})
	if failure != nil {
		return hostReview{Warnings: []hostDiagnostic{*failure}}
	}
	var answer hostReview
	for _, warning := range review.Warnings {
		answer.Warnings = append(answer.Warnings, hostDiagnostic{warning, severityWarning})
	}
	if review.Description != nil {
		answer.Description = m.complete(*review.Description)
	}
	return answer
}

func (m module) run(input runInput) ([]slot, hostReport) {
	var step Step
	var slots []slot
	failure := m.attempt(func() error {
		if err := step.read(input); err != nil {
			return err
		}
		origins, err := originsOf(step.Resources)
		if err != nil {
			return err
		}
		if err := m.code.run(input.prepared, &step); err != nil {
			return err
		}
		slots, err = origins.slotsFor(step.Resources)
		return err
	})
	if failure != nil {
		step.Deny(failure.Diagnostic)
		// The work is half done, so none of it goes back.
		slots = unchangedSlots(len(input.resources))
	}
	return slots, hostReport{step.diagnostics}
}

func (m module) status(prepared, observedJSON []byte) (statusJSON []byte, failure *hostDiagnostic) {
	failure = m.attempt(func() error {
		var observed Observed
		if err := readJSON(observedJSON, &observed); err != nil {
			return err
		}
		status, err := m.code.status(prepared, observed)
		if err != nil {
			return err
		}
		statusJSON, err = writeObject(status)
		return err
	})
	return statusJSON, failure
}
