package fs

func (*Overlay) mount(string, string, Options) error { return errLinuxOnly }
