package fnsmith

import "reflect"

// Edit lets change work on object as a T, such as a type of k8s.io/api:
//
//	err := fnsmith.Edit(workload.PodSpec(), func(pod *corev1.PodSpec) error {
//		pod.PriorityClassName = "functions"
//		return nil
//	})
//
// Only what change has changed is written back. Fields that T does not know survive, and the empty
// values that T would write, such as `resources: {}`, are not added. After an error, the object is
// as it was.
//
// A list item keeps its unknown fields if it can be recognised: because it is unchanged, or has the
// same `name`, or has no name and the same position in a list of the same length.
func Edit[T any](object Object, change func(*T) error) error {
	var typed T
	if err := object.Decode(&typed); err != nil {
		return err
	}
	before, err := encodeMarked(&typed)
	if err != nil {
		return err
	}
	if err := change(&typed); err != nil {
		return err
	}
	after, err := encodeMarked(&typed)
	if err != nil {
		return err
	}
	mergeObject(object, markedObject(before), markedObject(after))
	return nil
}

// markedObject takes anything but a map, such as [unset], for an empty one.
func markedObject(marked any) Object {
	object, _ := marked.(map[string]any)
	return object
}

// merge gives original with the changes that lead from before to after. Those two are how the
// type saw the value, and come from [encodeMarked].
func merge(original, before, after any) any {
	if reflect.DeepEqual(before, after) {
		return original
	}
	switch after := after.(type) {
	case map[string]any:
		object := asObject(original)
		if object == nil {
			object = Object{}
		}
		mergeObject(object, markedObject(before), after)
		return map[string]any(object)
	case []any:
		beforeList, _ := before.([]any)
		return mergeList(asList(original), beforeList, after)
	default:
		return after
	}
}

func mergeObject(object, before, after Object) {
	for key := range before {
		if _, isKept := after[key]; !isKept {
			delete(object, key)
		}
	}
	for key, value := range after {
		earlier, existed := before[key]
		switch {
		case existed && reflect.DeepEqual(earlier, value):
			continue
		case value == unset{}:
			clearStruct(object, key, markedObject(earlier))
		case value == nil:
			object[key] = nil
		default:
			object[key] = merge(object[key], earlier, value)
		}
	}
}

// clearStruct removes the fields that the type knew under key, and key itself if no others remain.
func clearStruct(object Object, key string, known Object) {
	rest := asObject(object[key])
	for name, value := range known {
		if value != (unset{}) {
			delete(rest, name)
		}
	}
	if len(rest) == 0 {
		delete(object, key)
	} else {
		object[key] = map[string]any(rest)
	}
}

func mergeList(original, before, after []any) []any {
	if len(original) != len(before) {
		// The type has read the list in a way of its own, so its items cannot be traced.
		before = nil
	}
	sources := matchItems(before, after)
	merged := make([]any, len(after))
	for index, item := range after {
		if source, isMatched := sources[index]; isMatched {
			merged[index] = merge(original[source], before[source], item)
		} else {
			merged[index] = withoutUnset(item)
		}
	}
	return merged
}

// matchItems gives, by index in after, the index that an item had in before.
func matchItems(before, after []any) map[int]int {
	sources := map[int]int{}
	isTaken := make([]bool, len(before))
	match := func(isSame func(from, to int) bool) {
		for to := range after {
			for from := range before {
				if _, isMatched := sources[to]; !isMatched && !isTaken[from] && isSame(from, to) {
					sources[to] = from
					isTaken[from] = true
				}
			}
		}
	}
	staysInPlace := func(from, to int) bool { return from == to && len(before) == len(after) }
	isEqual := func(from, to int) bool { return reflect.DeepEqual(before[from], after[to]) }
	hasSameName := func(from, to int) bool { return itemName(before[from]) == itemName(after[to]) }

	// Items that look alike to the type may differ in what it does not know, so position comes first.
	match(func(from, to int) bool { return staysInPlace(from, to) && isEqual(from, to) })
	match(isEqual)
	match(func(from, to int) bool { return itemName(after[to]) != "" && hasSameName(from, to) })
	match(func(from, to int) bool { return staysInPlace(from, to) && hasSameName(from, to) })
	return sources
}

func itemName(item any) string {
	name, _ := markedObject(item)["name"].(string)
	return name
}
