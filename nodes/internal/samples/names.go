package samples

import (
	"context"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
)

// Names gives each sample its NAME in flat/: the last part of its key if those
// all differ, and else its index. A nil *Names always gives the index.
type Names struct {
	// Distinct is set where the keys are known to give different names.
	Distinct bool
	index    lazy.Value[*nameIndex]
}

// maxName leaves room for a field within the 255 bytes of a file's name.
const maxName = 220

// A nameIndex holds a word for each sample: the top of its name's hash, then
// its index. The words are sorted. It is nil if the names cannot be used.
type nameIndex struct {
	words []uint64
	mask  uint64 // of the index
}

func keyName(ctx context.Context, set Set, i int64) (string, error) {
	key, _, err := set.Key(ctx, i)
	return strings.ReplaceAll(lastPart(key), ".", "_"), err
}

func lastPart(key string) string { return key[strings.LastIndexByte(key, '/')+1:] }

// NameOf returns a sample's NAME. Unless the names are known to be distinct, its
// first call reads every key.
func NameOf(ctx context.Context, set Set, i int64) (string, error) {
	names := set.Describe().Names
	if names == nil {
		return node.Number(i), nil
	}
	if !names.Distinct {
		if index, err := names.indexOf(ctx, set); index == nil {
			return node.Number(i), err
		}
	}
	return keyName(ctx, set, i)
}

// FindName undoes NameOf.
func FindName(ctx context.Context, set Set, name string) (i int64, found bool, err error) {
	names := set.Describe().Names
	if names != nil && names.Distinct {
		if _, made := names.index.Peek(); !made {
			if i, found, err = bisectNames(ctx, set, name); found || err != nil {
				return i, found, err
			}
		}
	}
	index, err := names.indexOf(ctx, set)
	if index == nil {
		i, found = node.ParseNumber(name)
		return i, found && i < set.Describe().Count, err
	}
	hash := xxhash.Sum64String(name) &^ index.mask
	at, _ := slices.BinarySearch(index.words, hash)
	for ; at < len(index.words) && index.words[at]&^index.mask == hash; at++ {
		i = int64(index.words[at] & index.mask)
		if own, err := keyName(ctx, set, i); err != nil || own == name {
			return i, true, err
		}
	}
	return 0, false, nil
}

// bisectNames spares the pass over all keys where they ascend, as most writers
// number them (the benchmark million_labels). A name that it misses may still exist.
func bisectNames(ctx context.Context, set Set, name string) (i int64, found bool, err error) {
	low, high := int64(0), set.Describe().Count
	// A key is often its sample's index.
	if i, err = strconv.ParseInt(name, 10, 64); err != nil || i < low || i >= high {
		i = high / 2
	}
	for ; low < high; i = low + (high-low)/2 {
		switch own, err := keyName(ctx, set, i); {
		case err != nil || own == name:
			return i, err == nil, err
		case own < name:
			low = i + 1
		default:
			high = i
		}
	}
	return 0, false, nil
}

func (n *Names) indexOf(ctx context.Context, set Set) (*nameIndex, error) {
	if n == nil {
		return nil, nil
	}
	if index, made := n.index.Peek(); made {
		return index, nil
	}
	return n.index.Get(ctx, func(ctx context.Context) (*nameIndex, error) { return n.build(ctx, set) })
}

func (n *Names) build(ctx context.Context, set Set) (*nameIndex, error) {
	count := set.Describe().Count
	if err := checkRoom(count); err != nil {
		return nil, err
	}
	index := &nameIndex{words: make([]uint64, count), mask: 1<<bits.Len64(uint64(count)) - 1}
	var unfit atomic.Bool
	err := All(set).Scan(ctx, "the keys", func(_, i int64) error {
		name, err := keyName(ctx, set, i)
		if name == "" || len(name) > maxName || strings.IndexByte(name, 0) >= 0 {
			unfit.Store(true)
		}
		index.words[i] = xxhash.Sum64String(name)&^index.mask | uint64(i)
		return err
	})
	if err != nil {
		return nil, err
	}
	if slices.Sort(index.words); n.Distinct {
		return index, nil
	}
	if repeats, err := index.repeats(ctx, set); err != nil || repeats || unfit.Load() {
		set.Describe().Env.Log.Infof("%s: its keys do not make distinct file names, so the files in flat/ are numbered", set.Describe().Name)
		return nil, err
	}
	return index, nil
}

// repeats reports whether two samples have one name.
func (x *nameIndex) repeats(ctx context.Context, set Set) (bool, error) {
	var seen []string // the names of the run of equal hashes
	for at, word := range x.words {
		if at == 0 || (word^x.words[at-1])&^x.mask != 0 {
			seen = seen[:0]
			if at+1 == len(x.words) || (word^x.words[at+1])&^x.mask != 0 {
				continue
			}
		}
		name, err := keyName(ctx, set, int64(word&x.mask))
		if err != nil || slices.Contains(seen, name) {
			return true, err
		}
		seen = append(seen, name)
	}
	return false, nil
}
