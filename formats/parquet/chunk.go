package parquet

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sort"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// A page's header is short, unless its statistics hold whole values.
	usualHeaderSize = 512
	maxHeaderSize   = 64 << 20
)

// A chunk is the pages of one leaf in one row group: perhaps a dictionary, then
// data pages. An offset index tells which page holds a row. Without one the
// headers are walked as far as a reader has asked, and for a list, whose
// headers count items and not rows, the pages are decoded too.
type chunk struct {
	chunkMeta
	file  *file
	leaf  *leaf
	rows  int64
	owner cache.Owner // of decoded pages, by their offset

	index lazy.Value[offsetIndex]

	mu sync.Mutex
	// pages has the data pages found so far, and then where to look for the next.
	pages        []location
	valuesWalked int64
}

func (c *chunk) start() int64 {
	if c.dictionaryAt > 0 && (c.dictionaryAt < c.dataAt || c.dataAt == 0) {
		return c.dictionaryAt
	}
	return c.dataAt
}

func (c *chunk) explain(err error, at int64) error {
	if err == nil {
		return nil
	}
	return c.file.explain(err, at, fmt.Sprintf("page of column %q", c.leaf.name))
}

// A found page is one of a chunk's data pages.
type found struct {
	location
	number int
	rows   int64
	// mayGoOn is set where its last row may go on in the next page.
	mayGoOn bool
	// startsRow is set where it must not begin inside a row.
	startsRow bool
}

// find returns the first page, from the given number on, that ends past a row.
// A page in which no row starts ends where it starts.
func (c *chunk) find(ctx context.Context, from int, row int64) (found, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pages == nil {
		c.pages = []location{{at: c.start()}}
	}
	for len(c.pages)-1 <= from || c.pages[len(c.pages)-1].firstRow <= row {
		if err := c.walk(ctx); err != nil {
			return found{}, err
		}
	}
	i := from + sort.Search(len(c.pages)-1-from, func(i int) bool { return c.pages[from+i+1].firstRow > row })
	isLast := i+2 == len(c.pages) && c.valuesWalked == c.values
	return found{location: c.pages[i], number: i, rows: c.pages[i+1].firstRow - c.pages[i].firstRow, mayGoOn: c.leaf.maxRep > 0 && !isLast}, nil
}

// check refuses a chunk by what the footer says of it.
func (c *chunk) check() error {
	var err error
	switch {
	case c.isSecret:
		err = fault.Unsupportedf("it is encrypted; write a plain copy with the key")
	case c.path != "" && path.Base(c.path) != c.file.base:
		err = fault.Unsupportedf("it lies in another file, %.200q; mount that instead", c.path)
	case c.physical != c.leaf.physical || c.values < c.rows || c.leaf.maxRep == 0 && c.values != c.rows:
		err = fmt.Errorf("its chunk has %d values of type %d, for %d rows of type %d", c.values, c.physical, c.rows, c.leaf.physical)
	}
	return c.explain(err, c.start())
}

// walk steps over one page.
func (c *chunk) walk(ctx context.Context) error {
	next := c.pages[len(c.pages)-1]
	if c.valuesWalked >= c.values {
		return c.explain(fmt.Errorf("its chunk ends after %d of %d rows", next.firstRow, c.rows), next.at)
	}
	h, err := c.header(ctx, next.at)
	if err != nil {
		return err
	}
	after := location{next.at + h.size + h.storedSize, next.firstRow + h.count}
	if h.kind != dataPage && h.kind != dataPageV2 {
		if h.kind != dictionaryPage && h.count > 0 || h.kind == dictionaryPage && next.at != c.start() {
			return c.explain(fmt.Errorf("type %d does not belong here", h.kind), next.at)
		}
		c.pages[len(c.pages)-1].at = after.at
		return nil
	}
	if c.leaf.maxRep > 0 {
		p, err := c.page(ctx, next.at, false)
		if err != nil {
			return err
		}
		if next.firstRow == 0 && p.start(0).entry != 0 {
			return c.explain(errLevels, next.at)
		}
		after.firstRow = next.firstRow + p.rows()
	}
	walked := c.valuesWalked + h.count
	if walked > c.values || after.firstRow > c.rows || walked == c.values && after.firstRow != c.rows {
		return c.explain(fmt.Errorf("it ends at row %d and value %d, in a chunk of %d and %d", after.firstRow, walked, c.rows, c.values), next.at)
	}
	c.pages, c.valuesWalked = append(c.pages, after), walked
	return nil
}

func (c *chunk) header(ctx context.Context, at int64) (h pageHeader, err error) {
	src := c.file.src
	for size := int64(usualHeaderSize); ; size *= 8 {
		left := max(src.Size()-at, 1)
		data, err := source.Read(ctx, src, at, min(size, left, maxHeaderSize))
		if err != nil {
			return h, err
		}
		h, err = parsePageHeader(data)
		switch {
		case errors.Is(err, errShort) && size < min(left, maxHeaderSize):
			continue
		case err != nil:
			err = fmt.Errorf("its header: %w", err)
		case min(h.count, h.storedSize, h.plainSize, h.defSize, h.repSize) < 0 || h.storedSize > left-h.size:
			err = errors.New("its header states impossible sizes")
		case h.count > maxPageValues || max(h.plainSize, h.storedSize) > maxPageSize:
			err = errPageTooLarge
		}
		// A page that is stored as it is has one size, so the sizes outrank its flag.
		h.isUncompressed = h.isUncompressed && h.plainSize == h.storedSize && !c.file.compressesAll
		return h, c.explain(err, at)
	}
}

// page returns the dictionary or the data page at an offset.
func (c *chunk) page(ctx context.Context, at int64, isDictionary bool) (*page, error) {
	key := cache.Key{Owner: c.owner, Index: at}
	if isDictionary {
		key.Index = -1
	}
	p, err := cache.Value(ctx, c.file.Cache, key, func(ctx context.Context) (*page, int64, error) {
		p, cost, err := c.decode(ctx, at, isDictionary)
		if errors.Is(err, fault.ErrDamaged) { // Else each of its rows would decode it again.
			return &page{damage: err}, pageCost, nil
		}
		return p, cost, err
	})
	if err != nil {
		return nil, err
	}
	return p, p.damage
}

func (c *chunk) decode(ctx context.Context, at int64, isDictionary bool) (*page, int64, error) {
	h, err := c.header(ctx, at)
	if err != nil {
		return nil, 0, err
	}
	if isData := h.kind == dataPage || h.kind == dataPageV2; isDictionary && h.kind != dictionaryPage || !isDictionary && (!isData || h.count > c.values) {
		return nil, 0, c.explain(fmt.Errorf("type %d with %d values does not belong here", h.kind, h.count), at)
	}
	return (&body{c, at, h}).decode(ctx)
}

// eachPage visits the dictionary and the data pages in order.
func (c *chunk) eachPage(ctx context.Context, visit func(*page) error) error {
	if err := c.check(); err != nil {
		return err
	}
	for at, seen := c.start(), int64(0); seen < c.values; {
		h, err := c.header(ctx, at)
		if err != nil {
			return err
		}
		if isDictionary := h.kind == dictionaryPage && at == c.start(); isDictionary || h.count > 0 {
			p, err := c.page(ctx, at, isDictionary)
			if err == nil {
				err = visit(p)
			}
			if err != nil {
				return err
			}
			if !isDictionary {
				seen += h.count
			}
		}
		at += h.size + h.storedSize
	}
	return nil
}

// read fills r with the entries of a row.
func (c *chunk) read(ctx context.Context, r *run, row int64) error {
	if err := c.check(); err != nil {
		return err
	}
	index, err := c.index.Get(ctx, c.readIndex)
	if err != nil {
		return err
	}
	if index == nil {
		return c.readFrom(ctx, c.find, r, row)
	}
	if err = c.readFrom(ctx, index.find, r, row); !errors.Is(err, fault.ErrDamaged) {
		return err
	}
	// It may be the index that is wrong.
	if again := c.readFrom(ctx, c.find, r, row); !errors.Is(again, fault.ErrDamaged) {
		return again
	}
	return err
}

func (c *chunk) readFrom(ctx context.Context, find func(ctx context.Context, from int, row int64) (found, error), r *run, row int64) error {
	*r = run{leaf: c.leaf, shown: c.leaf.shown}
	for number, isFirst := 0, true; ; isFirst = false {
		f, err := find(ctx, number, row)
		if err != nil {
			return err
		}
		p, err := c.page(ctx, f.at, false)
		if err != nil {
			return err
		}
		if p.rows() != f.rows || f.startsRow && p.start(0).entry != 0 {
			return c.explain(fmt.Errorf("it does not hold the %d whole rows that it should", f.rows), f.at)
		}
		from, to := cursor{}, p.start(0)
		if isFirst {
			from, to = p.start(row-f.firstRow), p.start(row-f.firstRow+1)
		}
		if err := r.add(ctx, pageRef{c, f.at, false}, p, from, to); err != nil {
			return err
		}
		if !f.mayGoOn || int(to.entry) < p.entries {
			return nil
		}
		number = f.number + 1
	}
}
