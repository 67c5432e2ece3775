package fnsmith

// Role is a plugin's place in the pipeline.
type Role string

const (
	// Render runs first, makes the resources and writes the Function's status.
	Render Role = "render"
	// Transform adds, changes and removes resources.
	Transform Role = "transform"
	// Policy runs last, and may only warn or deny.
	Policy Role = "policy"
)

// Description is what a plugin says about itself.
type Description struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Role    Role   `json:"role"`
	// Kinds are the Function kinds that it serves; all, if empty. A render plugin must name one.
	Kinds []Kind `json:"kinds,omitempty"`
	// Lookups are what it wants to read. `lookups` in plugin.yaml must grant them.
	Lookups []LookupRule `json:"lookups,omitempty"`
	// OnlyWith, if it is set, has it called only for a Function that has one of these fields.
	// Each is a list of keys, such as {"spec", "constraints"}.
	OnlyWith [][]string `json:"onlyWith,omitempty"`
}

// Kind is one version of one kind of Function, such as openfaas.com/v1 Function.
type Kind struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// LookupRule is a set of objects that a plugin wants to look up.
type LookupRule struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Namespace is empty for the Function's own. "*" is any, and covers cluster-scoped kinds.
	Namespace string `json:"namespace,omitempty"`
}

// Review is what a plugin has to say about a config that it has accepted.
type Review struct {
	// Warnings are shown when the plugin is loaded. Their fields are paths in the config.
	Warnings []Diagnostic
	// Description, if it is set, takes the place of the plugin's own for this config.
	Description *Description
}
