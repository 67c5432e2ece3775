package fnsmith

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
)

// schemaOf derives the JSON Schema of a config.
func schemaOf(configType reflect.Type) (Object, error) {
	builder := schemaBuilder{open: map[reflect.Type]bool{}, names: map[reflect.Type]string{}, definitions: Object{}}
	schema, err := builder.schema(configType)
	if err != nil {
		return nil, err
	}
	if len(builder.definitions) > 0 {
		schema["$defs"] = builder.definitions
	}
	return schema, nil
}

// schemaBuilder writes types out in place, except for those that contain themselves.
type schemaBuilder struct {
	// open holds the types whose schema is being built.
	open map[reflect.Type]bool
	// names holds the keys in definitions of the types that contain themselves.
	names       map[reflect.Type]string
	definitions Object
}

func (b schemaBuilder) schema(goType reflect.Type) (Object, error) {
	if goType.Kind() == reflect.Pointer {
		schema, err := b.schema(goType.Elem())
		return orNull(schema), err
	}
	if b.open[goType] && b.names[goType] == "" {
		b.names[goType] = "type" + strconv.Itoa(len(b.names)+1)
	}
	if b.names[goType] == "" {
		b.open[goType] = true
		schema, err := b.inPlace(goType)
		delete(b.open, goType)
		if err != nil || b.names[goType] == "" {
			return schema, err
		}
		b.definitions[b.names[goType]] = schema
	}
	return Object{"$ref": "#/$defs/" + b.names[goType]}, nil
}

func orNull(schema Object) Object {
	if name, hasOneType := schema["type"].(string); hasOneType {
		schema["type"] = []string{name, "null"}
	} else if schema["$ref"] != nil {
		// With anyOf, the host could not point at the mistake inside the value.
		return Object{"if": Object{"type": "null"}, "else": schema}
	}
	return schema
}

func (b schemaBuilder) inPlace(goType reflect.Type) (Object, error) {
	if goType.Kind() == reflect.Interface || reflect.PointerTo(goType).Implements(jsonReader) {
		return Object{}, nil
	}
	name := jsonTypeOf(goType)
	schema := Object{"type": name}
	var err error
	switch {
	case name == "":
		err = fmt.Errorf("the config's type has a %s, which JSON cannot hold; tag that field with `json:\"-\"`", goType)
	case name == "array":
		schema["items"], err = b.schema(goType.Elem())
	case name == "object" && goType.Kind() == reflect.Map:
		schema["additionalProperties"], err = b.schema(goType.Elem())
	case name == "object":
		err = b.addFields(schema, goType)
	case name == "integer" && reflect.Zero(goType).CanUint():
		schema["minimum"] = 0
	}
	return schema, err
}

func (b schemaBuilder) addFields(schema Object, structType reflect.Type) error {
	properties := Object{}
	for _, field := range fieldsOf(structType) {
		property, err := b.schema(field.Type)
		if err != nil {
			return err
		}
		if field.isQuoted {
			property = Object{"type": "string"}
		}
		if description := field.Tag.Get("description"); description != "" {
			property["description"] = description
		}
		properties[field.key] = property
		if field.isRequired() {
			schema.Append("required", field.key)
		}
	}
	schema["properties"] = properties
	schema["additionalProperties"] = false
	return nil
}

// jsonTypeOf gives JSON Schema's name for a type, or "" if there is none.
func jsonTypeOf(goType reflect.Type) string {
	isBytes := goType.Kind() == reflect.Slice && goType.Elem().Kind() == reflect.Uint8
	if isBytes || reflect.PointerTo(goType).Implements(textReader) {
		return "string"
	}
	zero := reflect.Zero(goType)
	if zero.CanInt() || zero.CanUint() {
		return "integer"
	}
	if zero.CanFloat() || goType == reflect.TypeFor[json.Number]() {
		return "number"
	}
	switch goType.Kind() {
	case reflect.Bool:
		return "boolean"
	case reflect.String:
		return "string"
	case reflect.Slice, reflect.Array:
		return "array"
	case reflect.Map, reflect.Struct:
		return "object"
	default:
		return ""
	}
}
