package value

// Flatten returns the items of nested lists in C order, and their shape. What is
// no list is one item of no axes. Lists of unequal lengths or depths are not regular.
func Flatten(v Value) (items []Value, shape []int64, isRegular bool) {
	for list, isList := v.(List); isList; list, isList = list[0].(List) {
		if shape = append(shape, int64(len(list))); len(list) == 0 {
			break
		}
	}
	items, isRegular = appendItems(nil, v, shape)
	return items, shape, isRegular
}

func appendItems(items []Value, v Value, shape []int64) (_ []Value, ok bool) {
	list, isList := v.(List)
	if len(shape) == 0 {
		return append(items, v), !isList
	}
	ok = isList && int64(len(list)) == shape[0]
	for i := 0; i < len(list) && ok; i++ {
		items, ok = appendItems(items, list[i], shape[1:])
	}
	return items, ok
}
