package samples

import "github.com/arrayfs/arrayfs/formats"

// cellCost is about what a cell takes by itself, with what the allocator adds.
const cellCost = 160

// CostOf returns about how much memory a cell holds.
func CostOf(cell formats.Cell) int64 {
	cost := int64(cellCost)
	switch c := cell.(type) {
	case *formats.Numbers:
		if c.Data != nil && c.Array == nil {
			cost += c.Data.Size() + int64(len(c.Nulls))
		}
	case *formats.Blob:
		cost += c.Held
	case *formats.Document:
		cost += c.Held
	case *formats.List:
		for _, item := range c.Items {
			cost += CostOf(item)
		}
	case *formats.Struct:
		for _, f := range c.Fields {
			cost += CostOf(f.Cell)
		}
	}
	return cost
}
