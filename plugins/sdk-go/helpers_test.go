package fnsmith

import (
	"fmt"
	"reflect"
	"testing"
)

func parse(t *testing.T, text string) Object {
	t.Helper()
	var object Object
	if err := readJSON([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %#v\nwant %#v", got, want)
	}
}

// expectJSON ignores spaces and the order of keys.
func expectJSON(t *testing.T, got any, want string) {
	t.Helper()
	gotObject := parse(t, string(mustWriteJSON(got)))
	expect(t, string(mustWriteJSON(gotObject)), string(mustWriteJSON(parse(t, want))))
}

func expectPanic(t *testing.T, want string, work func()) {
	t.Helper()
	defer func() {
		t.Helper()
		expect(t, fmt.Sprint(recover()), want)
	}()
	work()
}

type teamConfig struct {
	Team string `json:"team,omitempty"`
}

func pluginOf(role Role, run func(step *Step) error) Plugin[teamConfig] {
	return Plugin[teamConfig]{
		Description: Description{Name: "test", Version: "1.0.0", Role: role},
		Run:         func(_ teamConfig, step *Step) error { return run(step) },
	}
}

func doNothing(*Step) error { return nil }
