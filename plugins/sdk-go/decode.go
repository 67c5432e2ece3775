package fnsmith

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
)

// readConfig reads a config as it was written. Its error points at the field.
func readConfig(written []byte, target any) error {
	var config any
	if err := readJSON(written, &config); err != nil {
		return err
	}
	if problem := decode(config, "", target); problem != nil {
		return *problem
	}
	return nil
}

// decode reads value, which lies at the path place, into target. It gives nil if all of it fits.
func decode(value any, place string, target any) *Diagnostic {
	pointer := reflect.ValueOf(target)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		panic(fmt.Sprintf("cannot decode into a %T; pass the address of a variable", target))
	}
	whole := part{mustBePlain(value), pointer.Type().Elem(), place}
	err := readJSON(mustWriteJSON(whole.value), target)
	if err == nil {
		return nil
	}
	return whole.explain(err)
}

// part is a plain value, and the type that it is to be read into.
type part struct {
	value  any
	goType reflect.Type
	place  string
}

// explain finds the innermost part that does not fit. The errors of encoding/json leave out list
// indexes and map keys, and those of a type's own UnmarshalJSON name no field at all.
func (p part) explain(err error) *Diagnostic {
	var first *Diagnostic
	for _, inner := range p.parts() {
		target := reflect.New(inner.goType).Interface()
		if err := readJSON(mustWriteJSON(inner.value), target); err != nil {
			// A map's entries come in any order, but the message must be the same each time.
			if problem := inner.explain(err); first == nil || problem.Field < first.Field {
				first = problem
			}
		}
	}
	if first != nil {
		return first
	}
	if mismatch, isMismatch := err.(*json.UnmarshalTypeError); isMismatch && mismatch.Field == "" {
		message := "expected " + describeType(mismatch.Type) + ", but found " + describeValue(p.value)
		return &Diagnostic{Message: message, Field: p.place}
	}
	return &Diagnostic{Message: err.Error(), Field: p.place}
}

// parts gives the items, entries or fields that the type reads one by one.
func (p part) parts() []part {
	goType := withoutPointers(p.goType)
	if reflect.PointerTo(goType).Implements(jsonReader) {
		return nil
	}
	object, _ := p.value.(map[string]any)
	list, _ := p.value.([]any)
	var parts []part
	switch goType.Kind() {
	case reflect.Slice, reflect.Array:
		for index, item := range list {
			parts = append(parts, part{item, goType.Elem(), p.place + "[" + strconv.Itoa(index) + "]"})
		}
	case reflect.Map:
		for key, value := range object {
			parts = append(parts, part{value, goType.Elem(), fieldPath(p.place, key)})
		}
	case reflect.Struct:
		for _, field := range fieldsOf(goType) {
			if value, found := object[field.key]; found && !field.isQuoted {
				parts = append(parts, part{value, field.Type, fieldPath(p.place, field.key)})
			}
		}
	}
	return parts
}

func describeType(goType reflect.Type) string {
	goType = withoutPointers(goType)
	switch jsonTypeOf(goType) {
	case "string":
		return "text"
	case "integer":
		return "a whole number (" + goType.Kind().String() + ")"
	case "number":
		return "a number"
	case "boolean":
		return "true or false"
	case "array":
		return "a list"
	case "object":
		return "a map"
	default:
		return goType.String()
	}
}

func describeValue(value any) string {
	switch value.(type) {
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	default:
		return string(mustWriteJSON(value))
	}
}
