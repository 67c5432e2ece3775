package fnsmith

import (
	"encoding/json"
	"errors"
	"reflect"
)

// maxDepth is far beyond what the host reads. It ends the copying of a map that holds itself.
const maxDepth = 256

// plain gives a deep copy of value that holds only what [readJSON] makes.
func plain(value any) (any, error) {
	return plainAt(value, 0)
}

func mustBePlain(value any) any {
	copied, err := plain(value)
	if err != nil {
		panic(err)
	}
	return copied
}

func plainAt(value any, depth int) (any, error) {
	if depth > maxDepth {
		return nil, errors.New("a value is nested too deeply; check that it does not hold itself")
	}
	switch value := value.(type) {
	case nil, bool, string, json.Number:
		return value, nil
	case Object:
		return plainObject(value, depth)
	case map[string]any:
		return plainObject(value, depth)
	case []any:
		return plainList(value, depth)
	}
	marked, err := encodeMarked(value)
	return withoutUnset(marked), err
}

func plainObject(object Object, depth int) (any, error) {
	if object == nil {
		return nil, nil
	}
	copied := make(map[string]any, len(object))
	for key, value := range object {
		var err error
		if copied[key], err = plainAt(value, depth+1); err != nil {
			return nil, err
		}
	}
	return copied, nil
}

func plainList(list []any, depth int) (any, error) {
	if list == nil {
		return nil, nil
	}
	copied := make([]any, len(list))
	for index, item := range list {
		var err error
		if copied[index], err = plainAt(item, depth+1); err != nil {
			return nil, err
		}
	}
	return copied, nil
}

// unset stands for an empty struct that encoding/json writes in spite of `omitempty`, such as
// `resources: {}` or `targetPort: 0`. A pointer to an empty struct, as in `emptyDir: {}`, is set.
type unset struct{}

// encodeMarked gives value as plain JSON, but with [unset] for empty structs and without nil fields.
func encodeMarked(value any) (any, error) {
	text, err := writeJSON(value)
	if err != nil {
		return nil, err
	}
	var encoded any
	if err := readJSON(text, &encoded); err != nil {
		return nil, err
	}
	markUnset(reflect.ValueOf(value), encoded)
	return encoded, nil
}

// markUnset walks a Go value and its JSON side by side.
func markUnset(value reflect.Value, encoded any) {
	if !value.IsValid() || reflect.PointerTo(value.Type()).Implements(jsonWriter) {
		return
	}
	object, _ := encoded.(map[string]any)
	list, _ := encoded.([]any)
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		markUnset(value.Elem(), encoded)
	case reflect.Slice, reflect.Array:
		for index, item := range list {
			markUnset(value.Index(index), item)
		}
	case reflect.Map:
		for entry := value.MapRange(); entry.Next(); {
			markUnset(entry.Value(), object[entry.Key().String()])
		}
	case reflect.Struct:
		markUnsetFields(value, object)
	}
}

func markUnsetFields(value reflect.Value, object map[string]any) {
	for _, field := range fieldsOf(value.Type()) {
		encoded, isWritten := object[field.key]
		fieldValue, err := value.FieldByIndexErr(field.Index)
		switch {
		case !isWritten || err != nil:
			continue
		case field.isOmitted && fieldValue.Kind() == reflect.Struct && fieldValue.IsZero():
			object[field.key] = unset{}
		case encoded == nil && fieldValue.IsZero():
			delete(object, field.key)
		default:
			markUnset(fieldValue, encoded)
		}
	}
}

// withoutUnset removes the marks in place.
func withoutUnset(marked any) any {
	switch marked := marked.(type) {
	case map[string]any:
		for key, value := range marked {
			if withoutUnset(value) == (unset{}) {
				delete(marked, key)
			}
		}
	case []any:
		for _, item := range marked {
			withoutUnset(item)
		}
	}
	return marked
}
