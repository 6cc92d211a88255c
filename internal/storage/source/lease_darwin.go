package source

// macOS has no leases, so replies are always copied and then checked.
type leases struct{}

func (*Local) excludeWriters(*handle) bool { return false }
func (*handle) onReadOnlyFileSystem() bool { return false }
func (*handle) writerWaits() bool          { return false }
func (*handle) endLease()                  {}
func (*leases) close()                     {}
