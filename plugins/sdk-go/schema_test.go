package fnsmith

import (
	"encoding/json"
	"net/netip"
	"reflect"
	"testing"
)

func expectSchema[Config any](t *testing.T, want string) {
	t.Helper()
	schema, err := schemaOf(reflect.TypeFor[Config]())
	expect(t, err, nil)
	expectJSON(t, schema, want)
}

func TestSchemaFollowsTheTags(t *testing.T) {
	type common struct {
		Team  string `json:"team" description:"Who owns it."`
		Count string `json:"count"`
	}
	type config struct {
		common
		Count   *uint              `json:"count"`
		Zones   []toleration       `json:"zones,omitempty"`
		Shares  map[string]float64 `json:"shares,omitzero"`
		Quoted  int                `json:"quoted,string,omitempty"`
		Enabled bool
		Skipped func() `json:"-"`
	}
	expectSchema[config](t, `{
		"type": "object", "additionalProperties": false, "required": ["Enabled", "team"],
		"properties": {
			"team": {"type": "string", "description": "Who owns it."},
			"count": {"type": ["integer", "null"], "minimum": 0},
			"zones": {"type": "array", "items":
				{"type": "object", "additionalProperties": false, "properties": {"key": {"type": "string"}}}},
			"shares": {"type": "object", "additionalProperties": {"type": "number"}},
			"quoted": {"type": "string"},
			"Enabled": {"type": "boolean"}
		}
	}`)
}

func TestSchemaOfTypesWithAFormOfTheirOwn(t *testing.T) {
	expectSchema[struct{}](t, `{"type": "object", "additionalProperties": false, "properties": {}}`)
	expectSchema[Object](t, `{"type": "object", "additionalProperties": {}}`)
	expectSchema[json.RawMessage](t, `{}`)
	expectSchema[json.Number](t, `{"type": "number"}`)
	expectSchema[netip.Addr](t, `{"type": "string"}`)
	expectSchema[[]byte](t, `{"type": "string"}`)
}

func TestSchemaOfATypeThatContainsItself(t *testing.T) {
	type rule struct {
		Not *rule `json:"not"`
	}
	expectSchema[rule](t, `{"$ref": "#/$defs/type1", "$defs": {"type1": {
		"type": "object", "additionalProperties": false,
		"properties": {"not": {"if": {"type": "null"}, "else": {"$ref": "#/$defs/type1"}}}
	}}}`)
}

func TestSchemaRefusesWhatJSONCannotHold(t *testing.T) {
	_, err := schemaOf(reflect.TypeFor[struct{ Done *chan int }]())
	expect(t, err.Error(), "the config's type has a chan int, which JSON cannot hold; tag that field with `json:\"-\"`")
}
