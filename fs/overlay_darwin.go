package fs

import "errors"

// Mounting needs Linux, and Mount says so before it would call this.
func (*Overlay) mount(string, string, Options) error { return errors.ErrUnsupported }
