package source

import (
	"context"
	"crypto/sha256"
	"fmt"
)

// Parts is one file that is stored as several, end to end. It has the first one's name.
type Parts struct {
	concat
	key     string
	traits  Traits
	failure LastFailure
}

// JoinParts joins one or more files.
func JoinParts(files []Source) *Parts {
	p := &Parts{concat: *Concat(files[0].Name(), files...).(*concat)}
	p.traits = p.concat.Traits()
	p.traits.Nesting = TraitsOf(files[0]).Nesting
	keys := sha256.New()
	for _, file := range files {
		key := KeyOf(file)
		if key == "" {
			return p
		}
		fmt.Fprintf(keys, "%q", key)
	}
	p.key = fmt.Sprintf("%s[parts %x]", KeyOf(files[0]), keys.Sum(nil))
	return p
}

// Starts returns where each part begins. Nobody may change it.
func (p *Parts) Starts() []int64 { return p.starts[:len(p.parts)] }

// Key implements Keyed.
func (p *Parts) Key() string { return p.key }

// Traits implements Described.
func (p *Parts) Traits() Traits {
	traits := p.traits
	traits.Failure = p.failure.Load()
	return traits
}

// ReadAt implements Source.
func (p *Parts) ReadAt(ctx context.Context, b []byte, off int64) (int, error) {
	return ReadLent(ctx, p, b, off)
}

// Lend implements Lender.
func (p *Parts) Lend(ctx context.Context, loan *Loan, off, n int64) error {
	err := p.concat.Lend(ctx, loan, off, n)
	if ctx.Err() != nil {
		return err // One reader's leaving is no failure of the source.
	}
	return p.failure.Note(err)
}
