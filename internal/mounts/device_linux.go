package mounts

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// Device is what a server talks to the kernel through.
	Device = "/dev/fuse"
	// WithoutFUSE ends the messages that say why nothing can be mounted.
	WithoutFUSE = "`arrayfs ls`, `cat` and `export` work without FUSE"
)

// OpenDevice keeps the device out of Go's poller, since go-fuse reads it blocking.
func OpenDevice() (*os.File, error) {
	fd, err := unix.Open(Device, unix.O_RDWR|unix.O_CLOEXEC, 0)
	switch {
	case err == nil:
		return os.NewFile(uintptr(fd), Device), nil
	case errors.Is(err, os.ErrNotExist) || errors.Is(err, unix.ENODEV):
		return nil, fmt.Errorf("there is no %s; run `modprobe fuse`, or start the container with `--device /dev/fuse --cap-add SYS_ADMIN`. %s", Device, WithoutFUSE)
	}
	return nil, fmt.Errorf("open %s: %w; have root run `chmod 666 %[1]s`, or start the container with `--device /dev/fuse`. %[3]s", Device, err, WithoutFUSE)
}

func checkDevice() error {
	device, err := OpenDevice()
	if err != nil {
		return err
	}
	return device.Close()
}
