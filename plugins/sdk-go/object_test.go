package fnsmith

import "testing"

func TestReadingChangesNothing(t *testing.T) {
	const text = `{"kind": "Pod", "metadata": {"name": "a"}, "big": 9007199254740993, "half": 0.5}`
	object := parse(t, text)

	expect(t, object.Kind()+"/"+object.Name(), "Pod/a")
	expect(t, object.Get("spec", "missing"), nil)
	expect(t, object.Text("kind", "below"), "")
	expect(t, object.Text("big"), "")
	expect(t, object.Objects("spec", "containers"), nil)
	expect(t, Object(nil).Name(), "")
	big, found := object.Int("big")
	expect(t, []any{big, found}, []any{int64(9007199254740993), true})
	_, found = object.Int("half")
	expect(t, found, false)
	expectJSON(t, object, text)
}

func TestMapAndAppendCreateWhatIsMissingOrNull(t *testing.T) {
	object := parse(t, `{"a": null, "list": null}`)
	object.Map("a", "b")["c"] = 1
	object.Append("list", 1, 2)
	object.Append("new", "x")
	object.Append("nothing")
	expectJSON(t, object, `{"a": {"b": {"c": 1}}, "list": [1, 2], "new": ["x"]}`)
}

func TestMapAndAppendReplaceNothingElse(t *testing.T) {
	object := parse(t, `{"labels": {"a.b": "text"}}`)
	expectPanic(t, "`labels[\"a.b\"]` is \"text\", not a map", func() { object.Map("labels", "a.b") })
	expectPanic(t, "`labels` is a map, not a list", func() { object.Append("labels", 1) })
}

func TestHelpersReachIntoGoValues(t *testing.T) {
	object := Object{
		"labels":     map[string]string{"a": "1"},
		"args":       []string{"x"},
		"containers": []container{{Name: "main"}},
		"role":       Policy,
		"count":      int32(3),
	}
	expect(t, object.Text("labels", "a"), "1")
	expect(t, object.Text("role"), "policy")
	count, _ := object.Int("count")
	expect(t, count, 3)

	object.Map("labels")["b"] = "2"
	object.Append("args", "y")
	object.Objects("containers")[0]["image"] = "i"
	expectJSON(t, object, `{"labels": {"a": "1", "b": "2"}, "args": ["x", "y"],
		"containers": [{"name": "main", "image": "i"}], "role": "policy", "count": 3}`)
}

func TestAppendKeepsSharedListsApart(t *testing.T) {
	shared := make([]any, 0, 4)
	first, second := Object{"list": shared}, Object{"list": shared}
	first.Append("list", 1)
	second.Append("list", 2)
	expectJSON(t, first, `{"list": [1]}`)
}

func TestDecodeNamesTheField(t *testing.T) {
	for spec, want := range map[string]string{
		`{"containers": [{}, {"name": 1}]}`:       "spec.containers[1].name: expected text, but found 1",
		`{"labels": {"z": 1, "a.b": []}}`:         "spec.labels.z: expected text, but found 1",
		`{"labels": {"a.b": []}}`:                 `spec.labels["a.b"]: expected text, but found a list`,
		`{"containers": {}}`:                      "spec.containers: expected a list, but found a map",
		`{"containers": [{"port": 99999999999}]}`: "spec.containers[0].port: expected a whole number (int32), but found 99999999999",
	} {
		err := Object{"spec": parse(t, spec)}.Decode(&pod{}, "spec")
		expect(t, err.Error(), want)
	}
}

func TestDecodeNeedsAPointer(t *testing.T) {
	expectPanic(t, "cannot decode into a fnsmith.pod; pass the address of a variable", func() { _ = Object{}.Decode(pod{}) })
}
