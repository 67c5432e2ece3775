package fnsmith

import "strings"

// Diagnostic is a message for whoever wrote the Function or the config: the place, the cause and
// the remedy. Returned as an error, it refuses them.
type Diagnostic struct {
	// Message says what is wrong, with the offending value.
	Message string `json:"message"`
	// Field is a path in the Function, such as `spec.image` or `spec.labels["a.b/c"]`.
	// In Prepare and Review, it is a path in the config.
	Field string `json:"field,omitempty"`
	// Help says what to do about it.
	Help string `json:"help,omitempty"`
	// Reason is one CamelCase word for an error's condition and event. The default is
	// InvalidFunction, and in a policy PolicyDenied.
	Reason string `json:"reason,omitempty"`
}

// Error gives the text "FIELD: MESSAGE; HELP".
func (d Diagnostic) Error() string {
	text := d.Message
	if d.Field != "" {
		text = d.Field + ": " + text
	}
	if d.Help != "" {
		text += "; " + d.Help
	}
	return text
}

const (
	severityError   = "error"
	severityWarning = "warning"

	reasonInvalidFunction = "InvalidFunction"
	reasonLookupDenied    = "LookupDenied"
	reasonPluginFailed    = "PluginFailed"
	reasonPolicyDenied    = "PolicyDenied"
)

type hostDiagnostic struct {
	Diagnostic
	Severity string `json:"severity"`
}

// failureOf is nil if err is.
func failureOf(err error) *hostDiagnostic {
	if err == nil {
		return nil
	}
	return &hostDiagnostic{diagnosticOf(err), severityError}
}

// diagnosticOf takes any error but a refusal for a failure of the plugin.
func diagnosticOf(err error) Diagnostic {
	refusal, found := findRefusal(err)
	if !found {
		return Diagnostic{Message: err.Error(), Reason: reasonPluginFailed}
	}
	// This keeps the words that fmt.Errorf or errors.Join has put around it.
	if before, after, found := strings.Cut(err.Error(), refusal.Error()); found {
		refusal.Message = before + refusal.Message + after
	}
	return refusal
}

// findRefusal does the work of errors.As, which would make every module larger.
func findRefusal(err error) (Diagnostic, bool) {
	switch err := err.(type) {
	case Diagnostic:
		return err, true
	case *Diagnostic:
		return *err, true
	case interface{ Unwrap() error }:
		return findRefusal(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range err.Unwrap() {
			if refusal, found := findRefusal(inner); found {
				return refusal, true
			}
		}
	}
	return Diagnostic{}, false
}
