package fnsmith

import (
	"errors"
	"reflect"
)

// Plugin is one step of the pipeline. Description and Run are required.
//
// Config is the type of `config` in plugin.yaml: usually a struct, or struct{} for none. The host
// checks the config against it, so unknown keys are errors. A field is named by its `json` tag,
// and is required unless it is a pointer or has `omitempty` or `omitzero`. A `description` tag
// is shown by `fnsmith plugin inspect`.
//
// A function refuses its input by returning a [Diagnostic]. Any other error, and a panic, count as
// a failure of the plugin itself.
type Plugin[Config any] struct {
	Description Description
	// Prepare checks and completes the config, once, at load. The result is saved as JSON, so Run
	// and Status see only the fields that encoding/json writes.
	Prepare func(config *Config) error
	// Review is called at load with the config as it was written, if Prepare has accepted that.
	Review func(config Config) Review
	// Run does the work for one Function. After an error, nothing of that Function is written.
	Run func(config Config, step *Step) error
	// Status gives a render plugin's Function its whole status, or nil for none.
	// Without it, that is [Observed.UsualStatus].
	Status func(config Config, observed Observed) (Object, error)
}

// Register makes plugin the one that this module runs. Call it from `init`, as `main` never runs.
func Register[Config any](plugin Plugin[Config]) {
	registered = append(registered, plugin.module(callersFolder()))
}

var registered []module

// registeredModule is what the host's calls go to.
func registeredModule() module {
	switch len(registered) {
	case 0:
		return brokenModule(errors.New("no plugin is registered; call fnsmith.Register in `func init()`, as `main` never runs"))
	case 1:
		return registered[0]
	default:
		return brokenModule(errors.New("several plugins are registered; call fnsmith.Register only once"))
	}
}

func (p Plugin[Config]) module(folder string) module {
	if p.Run == nil {
		return brokenModule(errors.New("the plugin has nothing to run; set Run in fnsmith.Plugin"))
	}
	if p.Description.Name == "" || p.Description.Version == "" || p.Description.Role == "" {
		return brokenModule(errors.New("the plugin's description is incomplete; set Name, Version and Role"))
	}
	schema, err := schemaOf(reflect.TypeFor[Config]())
	if err != nil {
		return brokenModule(err)
	}
	return module{description: p.Description, schema: schema, code: p, folder: folder}
}

// The methods below implement [pluginCode].

func (p Plugin[Config]) prepare(written []byte) ([]byte, error) {
	var config Config
	if err := readConfig(written, &config); err != nil {
		return nil, err
	}
	if p.Prepare != nil {
		if err := p.Prepare(&config); err != nil {
			return nil, err
		}
	}
	return writeJSON(&config)
}

func (p Plugin[Config]) review(written []byte) (Review, error) {
	if p.Review == nil {
		return Review{}, nil
	}
	var config Config
	if err := readConfig(written, &config); err != nil {
		return Review{}, err
	}
	return p.Review(config), nil
}

func (p Plugin[Config]) run(prepared []byte, step *Step) error {
	var config Config
	if err := readJSON(prepared, &config); err != nil {
		return err
	}
	return p.Run(config, step)
}

func (p Plugin[Config]) status(prepared []byte, observed Observed) (Object, error) {
	if p.Status == nil {
		return observed.UsualStatus, nil
	}
	var config Config
	if err := readJSON(prepared, &config); err != nil {
		return nil, err
	}
	return p.Status(config, observed)
}
