package source

// A Bounder is a source that reads ahead, or a part of one.
type Bounder interface {
	// Until returns the same source, for a reader that may want nothing from end on.
	Until(end int64) Source
}

// Until tells a remote or decoded source where the member, page or column chunk
// that is about to be read ends. The result has the same size and offsets. Nothing
// past end is read ahead until a reader has gone on past it; of several ends, the
// nearest counts. Any other source is returned as it is. Section calls it.
func Until(src Source, end int64) Source {
	if b, ok := src.(Bounder); ok {
		return b.Until(end)
	}
	return src
}

func (s *section) Until(end int64) Source {
	if _, ok := s.src.(Bounder); !ok || end >= s.size {
		return s
	}
	return &section{Until(s.src, s.off+end), s.name, s.off, s.size}
}

func (d *derived) Until(end int64) Source {
	return &derived{section{src: Until(d.src, end), size: d.size}, d.origin}
}
