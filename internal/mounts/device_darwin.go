package mounts

import "errors"

// ErrLinuxOnly is why nothing can be mounted here.
var ErrLinuxOnly = errors.New("mounting needs Linux; `arrayfs ls`, `cat`, `info` and `export` work here")

func checkDevice() error { return ErrLinuxOnly }
