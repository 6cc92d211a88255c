package fs

import "errors"

// An ownMount needs Linux.
type ownMount struct{}

func openOwnMount(string, uint32) ownMount    { return ownMount{} }
func (ownMount) close()                       {}
func (ownMount) lookUp(string) error          { return errors.ErrUnsupported }
func (ownMount) willNeed(string, int64) error { return errors.ErrUnsupported }
func (ownMount) dontNeed(string) error        { return errors.ErrUnsupported }

func asBystander(func() error) error { return errors.ErrUnsupported }
