package fnsmith

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// A type that implements one of these has a JSON form of its own.
var (
	jsonWriter = reflect.TypeFor[json.Marshaler]()
	jsonReader = reflect.TypeFor[json.Unmarshaler]()
	textReader = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// field is a struct's field as encoding/json sees it. Its Index starts at the outermost struct.
type field struct {
	reflect.StructField
	key string
	// isOmitted is for `omitempty` and `omitzero`, and the fields of an embedded pointer.
	isOmitted bool
	// isQuoted is for the option `string`.
	isQuoted bool
}

// isRequired says whether a config must have this field.
func (f field) isRequired() bool {
	return !f.isOmitted && f.Type.Kind() != reflect.Pointer
}

// embedded is a struct whose fields count as those of the struct around it.
type embedded struct {
	structType reflect.Type
	index      []int
	isOptional bool
}

// fieldsOf includes the fields of embedded structs. Of two with the same key, the outer one counts.
func fieldsOf(structType reflect.Type) []field {
	var fields []field
	keys := map[string]bool{}
	visited := map[reflect.Type]bool{}
	for queue := []embedded{{structType: structType}}; len(queue) > 0; queue = queue[1:] {
		outer := queue[0]
		if visited[outer.structType] {
			continue
		}
		visited[outer.structType] = true
		for position := range outer.structType.NumField() {
			found := readField(outer, position)
			inner := withoutPointers(found.Type)
			embedsStruct := found.Anonymous && inner.Kind() == reflect.Struct
			if found.Tag.Get("json") == "-" || !(found.IsExported() || embedsStruct) {
				continue
			}
			if embedsStruct && found.key == "" {
				queue = append(queue, embedded{inner, found.Index, outer.isOptional || inner != found.Type})
				continue
			}
			if found.key == "" {
				found.key = found.Name
			}
			if !keys[found.key] {
				keys[found.key] = true
				fields = append(fields, found)
			}
		}
	}
	return fields
}

// readField leaves the key empty if the tag names none.
func readField(outer embedded, position int) field {
	found := field{StructField: outer.structType.Field(position)}
	found.Index = append(slices.Clone(outer.index), position)
	tag := strings.Split(found.Tag.Get("json"), ",")
	found.key = tag[0]
	options := tag[1:]
	found.isOmitted = outer.isOptional || slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero")
	found.isQuoted = slices.Contains(options, "string")
	return found
}

func withoutPointers(goType reflect.Type) reflect.Type {
	for goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	return goType
}
