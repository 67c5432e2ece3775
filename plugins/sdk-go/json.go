package fnsmith

import (
	"bytes"
	"encoding/json"
	"strings"
)

// readJSON keeps numbers as they are written, since a float64 would round large integers.
func readJSON(text []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(target)
}

// writeJSON leaves <, > and & alone, since their escapes would count against the output limit.
func writeJSON(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}

// mustWriteJSON is for values that are plain, or of the SDK's own types.
func mustWriteJSON(value any) []byte {
	text, err := writeJSON(value)
	if err != nil {
		panic(err)
	}
	return text
}

// writeObject writes an object that may hold any Go value.
func writeObject(object Object) ([]byte, error) {
	value, err := plain(object)
	if err != nil {
		return nil, err
	}
	return writeJSON(value)
}

// fieldPath gives the path of key in the map at parent, quoted where it has to be.
func fieldPath(parent, key string) string {
	const unquoted = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	switch {
	case key == "" || strings.Trim(key, unquoted) != "":
		return parent + "[" + string(mustWriteJSON(key)) + "]"
	case parent == "":
		return key
	default:
		return parent + "." + key
	}
}
