package fnsmith

import "fmt"

// slot is one resource as it goes back to the host.
type slot struct {
	// written is the JSON of a new or changed resource, and nil for an unchanged one.
	written []byte
	// index is an unchanged resource's place in the input.
	index int
}

// origins holds the indexes of a step's input resources, by their JSON.
type origins map[string][]int

func originsOf(resources []Object) (origins, error) {
	found := origins{}
	for index, resource := range resources {
		// The host's own text would not do, as it may order keys and escape text in another way.
		text, err := writeJSON(resource)
		if err != nil {
			return nil, err
		}
		found[string(text)] = append(found[string(text)], index)
	}
	return found, nil
}

// slotsFor uses each input at most once.
func (o origins) slotsFor(resources []Object) ([]slot, error) {
	var slots []slot
	for _, resource := range resources {
		text, err := writeObject(resource)
		if err != nil {
			return nil, fmt.Errorf("%s `%s` cannot be written: %w", resource.Kind(), resource.Name(), err)
		}
		indexes := o[string(text)]
		if len(indexes) == 0 {
			slots = append(slots, slot{written: text})
			continue
		}
		slots = append(slots, slot{index: indexes[0]})
		o[string(text)] = indexes[1:]
	}
	return slots, nil
}

func unchangedSlots(count int) []slot {
	slots := make([]slot, count)
	for index := range slots {
		slots[index].index = index
	}
	return slots
}
