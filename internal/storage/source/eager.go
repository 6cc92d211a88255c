package source

import "context"

type eagerKey struct{}

// Eager marks a context as that of opening a file of which all will be read,
// such as a chunk. A remote directory then fetches it with the request that finds it.
func Eager(ctx context.Context) context.Context {
	return context.WithValue(ctx, eagerKey{}, true)
}

// IsEager reports whether a context comes from Eager.
func IsEager(ctx context.Context) bool { return ctx.Value(eagerKey{}) != nil }
