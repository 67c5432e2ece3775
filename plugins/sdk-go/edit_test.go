package fnsmith

import (
	"errors"
	"slices"
	"testing"
)

// These types are tagged as those of k8s.io/api are.
type (
	pod struct {
		Containers  []container       `json:"containers"`
		Tolerations []toleration      `json:"tolerations,omitempty"`
		Labels      map[string]string `json:"labels,omitempty"`
		HostNetwork bool              `json:"hostNetwork,omitempty"`
		Replicas    *int              `json:"replicas,omitempty"`
		EmptyDir    *struct{}         `json:"emptyDir,omitempty"`
	}
	container struct {
		Name      string    `json:"name"`
		Port      int32     `json:"port,omitempty"`
		Resources resources `json:"resources,omitempty"`
	}
	resources struct {
		Limits map[string]string `json:"limits,omitempty"`
	}
	toleration struct {
		Key string `json:"key,omitempty"`
	}
)

func TestEditWritesBackOnlyChanges(t *testing.T) {
	cases := map[string]struct {
		before string
		change func(*pod)
		after  string
	}{
		"no change": {
			`{"x": 9007199254740993, "labels": {}, "hostNetwork": false, "replicas": null}`,
			func(*pod) {},
			`{"x": 9007199254740993, "labels": {}, "hostNetwork": false, "replicas": null}`,
		},
		"removed fields": {
			`{"x": 1, "hostNetwork": true, "labels": {"a": "1", "b": "2"}}`,
			func(p *pod) { p.HostNetwork = false; delete(p.Labels, "a") },
			`{"x": 1, "labels": {"b": "2"}}`,
		},
		"pointers to zero values are set": {
			`{}`,
			func(p *pod) { p.Replicas = new(int); p.EmptyDir = &struct{}{} },
			`{"replicas": 0, "emptyDir": {}}`,
		},
		"named items move and change": {
			`{"containers": [{"name": "a", "x": 1}, {"name": "b", "x": 2}]}`,
			func(p *pod) {
				p.Containers[0].Port = 80
				p.Containers = slices.Insert(p.Containers, 0, container{Name: "new"})
			},
			`{"containers": [{"name": "new"}, {"name": "a", "x": 1, "port": 80}, {"name": "b", "x": 2}]}`,
		},
		"another name is another item": {
			`{"containers": [{"name": "a", "x": 1}]}`,
			func(p *pod) { p.Containers[0].Name = "b" },
			`{"containers": [{"name": "b"}]}`,
		},
		"equal items move": {
			`{"tolerations": [{"key": "a", "x": 1}, {"key": "b", "x": 2}]}`,
			func(p *pod) { slices.Reverse(p.Tolerations) },
			`{"tolerations": [{"key": "b", "x": 2}, {"key": "a", "x": 1}]}`,
		},
		"items that look alike stay in place": {
			`{"tolerations": [{"key": "a", "x": 1}, {"key": "a", "x": 2}]}`,
			func(p *pod) { p.Tolerations[0].Key = "b" },
			`{"tolerations": [{"key": "b", "x": 1}, {"key": "a", "x": 2}]}`,
		},
		"position means nothing in a list of another length": {
			`{"tolerations": [{"key": "a", "x": 1}, {"key": "b", "x": 2}]}`,
			func(p *pod) { p.Tolerations = []toleration{{Key: "c"}} },
			`{"tolerations": [{"key": "c"}]}`,
		},
		"a struct is filled": {
			`{"containers": [{"name": "a", "resources": {"x": 1}}]}`,
			func(p *pod) { p.Containers[0].Resources.Limits = map[string]string{"cpu": "1"} },
			`{"containers": [{"name": "a", "resources": {"x": 1, "limits": {"cpu": "1"}}}]}`,
		},
		"structs are emptied": {
			`{"containers": [{"name": "a", "resources": {"x": 1, "limits": {"cpu": "1"}}},
				{"name": "b", "resources": {"limits": {"cpu": "1"}}}]}`,
			func(p *pod) { p.Containers[0].Resources.Limits = nil; p.Containers[1].Resources.Limits = nil },
			`{"containers": [{"name": "a", "resources": {"x": 1}}, {"name": "b"}]}`,
		},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			object := parse(t, test.before)
			err := Edit(object, func(p *pod) error { test.change(p); return nil })
			expect(t, err, nil)
			expectJSON(t, object, test.after)
		})
	}
}

func TestEditKeepsEarlierPartsOfTheObjectLive(t *testing.T) {
	object := parse(t, `{"containers": [{"name": "a"}]}`)
	first := object.Objects("containers")[0]
	err := Edit(object, func(p *pod) error { p.Containers[0].Port = 80; return nil })
	first["image"] = "i"
	expect(t, err, nil)
	expectJSON(t, object, `{"containers": [{"name": "a", "port": 80, "image": "i"}]}`)
}

func TestAFailedEditChangesNothing(t *testing.T) {
	object, failure := Object{}, errors.New("no")
	err := Edit(object, func(p *pod) error { p.HostNetwork = true; return failure })
	expect(t, err, failure)
	expectJSON(t, object, `{}`)
}
