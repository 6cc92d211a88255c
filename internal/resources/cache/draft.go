package cache

import "context"

// A Draft is memory of the cache that no reader sees yet. It serves a block that
// arrives bit by bit, and may be given up, where Bytes would need a copy.
type Draft struct {
	cache *Cache
	entry *Entry // nil once it is published or discarded
}

// Draft returns size bytes with any content, for key. It never waits for room.
func (c *Cache) Draft(key Key, size int) (*Draft, error) {
	e := newEntry(key)
	e.ready = true
	if err := c.memory.allocate(withPriority(context.Background(), inherits), e, size); err != nil {
		return nil, err
	}
	return &Draft{c, e}, nil
}

// Bytes returns the memory to fill.
func (d *Draft) Bytes() []byte { return d.entry.data }

// Publish ends the draft and returns the entry under its key, which is another
// if that came first. The caller releases it.
func (d *Draft) Publish() *Entry {
	e := d.entry
	for s := d.cache.shard(e.key); !s.publish(e); {
		if other, _ := s.join(context.Background(), e.key); other != nil {
			d.Discard()
			return other
		}
	}
	d.entry = nil
	return e
}

// Discard gives the memory back. It does nothing to a draft that is nil or has ended.
func (d *Draft) Discard() {
	if d != nil && d.entry != nil {
		d.entry.discard()
		d.entry = nil
	}
}
