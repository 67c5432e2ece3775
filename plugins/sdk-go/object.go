package fnsmith

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Object is a JSON object: a Kubernetes object, or a part of one.
//
// As it comes from the host, it holds map[string]any, []any, string, bool, nil, and json.Number,
// which keeps every digit. You may put in whatever encoding/json can write, such as an int, a
// map[string]string or a type of k8s.io/api. A method that has to reach into such a value for
// a change puts a plain copy in its place.
//
// A path is a list of keys, as in Text("metadata", "labels", "team"). Reading is safe on a nil
// Object, and never changes the JSON.
type Object map[string]any

// Kind gives `kind`, such as Deployment.
func (o Object) Kind() string {
	return o.Text("kind")
}

// Name gives `metadata.name`.
func (o Object) Name() string {
	return o.Text("metadata", "name")
}

// Namespace gives `metadata.namespace`.
func (o Object) Namespace() string {
	return o.Text("metadata", "namespace")
}

// Get gives the value at path, or nil if there is none.
func (o Object) Get(path ...string) any {
	var value any = o
	for _, key := range path {
		value = asObject(value)[key]
	}
	return value
}

// Text gives the string at path, or "" if there is none.
func (o Object) Text(path ...string) string {
	text, _ := mustBePlain(o.Get(path...)).(string)
	return text
}

// Int gives the whole number at path, and whether there is one.
func (o Object) Int(path ...string) (int64, bool) {
	number, _ := mustBePlain(o.Get(path...)).(json.Number)
	whole, err := number.Int64()
	if err != nil {
		return 0, false
	}
	return whole, true
}

// Map gives the object at path, to be changed in place. It creates what is missing or null, so a
// policy should use [Object.Get] instead. It panics if something else is in the way.
func (o Object) Map(path ...string) Object {
	place := ""
	for _, key := range path {
		place = fieldPath(place, key)
		child := asObject(o[key])
		if child == nil {
			mustBeMissing(o[key], place, "a map")
			child = Object{}
		}
		o[key] = map[string]any(child)
		o = child
	}
	return o
}

// Objects gives the objects in the list at path, to be changed in place; none, if there is no list.
func (o Object) Objects(path ...string) []Object {
	list := asList(o.Get(path...))
	if len(list) == 0 {
		return nil
	}
	var objects []Object
	for index, item := range list {
		if object := asObject(item); object != nil {
			list[index] = map[string]any(object)
			objects = append(objects, object)
		}
	}
	last := len(path) - 1
	o.Map(path[:last]...)[path[last]] = list
	return objects
}

// Append adds items to the list under key, which it creates if that is missing or null.
// It panics if something else is there.
func (o Object) Append(key string, items ...any) {
	if len(items) == 0 {
		return
	}
	list := asList(o[key])
	if list == nil {
		mustBeMissing(o[key], key, "a list")
	}
	// Without spare capacity, two objects that share a list cannot overwrite each other's items.
	o[key] = append(list[:len(list):len(list)], items...)
}

// Decode reads the value at path into target, a pointer, as encoding/json does. Keys that the
// target does not know are ignored. The error names the field that does not fit.
// For the Function's spec, [Step.DecodeSpec] also shows the line to its owner.
func (o Object) Decode(target any, path ...string) error {
	place := ""
	for _, key := range path {
		place = fieldPath(place, key)
	}
	if problem := decode(o.Get(path...), place, target); problem != nil {
		// It is no Diagnostic, because the host would look for that one's field in the Function.
		return errors.New(problem.Error())
	}
	return nil
}

// asObject gives value itself if it is a plain map, a copy if it is another Go value that is
// written as an object, and otherwise nil.
func asObject(value any) Object {
	switch value := value.(type) {
	case Object:
		return value
	case map[string]any:
		return value
	}
	object, _ := mustBePlain(value).(map[string]any)
	return object
}

// asList is like asObject. The items of a []Object are not copied.
func asList(value any) []any {
	switch value := value.(type) {
	case []any:
		return value
	case []Object:
		list := make([]any, len(value))
		for index, item := range value {
			list[index] = item
		}
		return list
	}
	list, _ := mustBePlain(value).([]any)
	return list
}

func mustBeMissing(value any, place, wanted string) {
	if found := mustBePlain(value); found != nil {
		panic(fmt.Sprintf("`%s` is %s, not %s", place, describeValue(found), wanted))
	}
}
