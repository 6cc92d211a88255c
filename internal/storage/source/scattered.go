package source

import "context"

type scatteredKey struct{}

// Scattered marks a context as that of reads which lie far apart, as in a
// shuffle. A format then calls Prefetch with each range before it reads that,
// so that neither the kernel nor a remote source fetches the bytes around it.
func Scattered(ctx context.Context) context.Context {
	return context.WithValue(ctx, scatteredKey{}, true)
}

// IsScattered reports whether a context comes from Scattered.
func IsScattered(ctx context.Context) bool { return ctx.Value(scatteredKey{}) != nil }
