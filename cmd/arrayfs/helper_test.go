package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestHelperArgs(t *testing.T) {
	for options, want := range map[string]string{
		"rw,noauto,user=ann,x-systemd.automount,X-mount.mkdir,_netdev,dev,suid": "-- a dir",
		"allow_other,noexec,strict=false":                                       "--allow-other --noexec --strict=false -- a dir",
		"nav-shape=64,64,sig_dims=2,,sync-offset=-1":                            "--nav-shape=64,64 --sig-dims=2 --sync-offset=-1 -- a dir",
		`dark="x,y=z.npy",source=val=b.tar`:                                     "--dark=x,y=z.npy -- a val=b.tar dir",
	} {
		args, err := helperArgs([]string{"a", "dir", "-n", "-o", options})
		if got := strings.Join(args, " "); err != nil || got != "mount --quiet=true "+want {
			t.Errorf("%s: got %q, %v", options, got, err)
		}
	}
}

func TestEveryFlagIsAnOption(t *testing.T) {
	newMount().Flags().VisitAll(func(flag *pflag.Flag) {
		args, err := helperArgs([]string{"a", "dir", "-o", flag.Name + "=1"})
		if err != nil || !slices.Contains(args, "--"+flag.Name+"=1") || slices.Contains(genericOptions, flag.Name) {
			t.Errorf("%s: got %q, %v", flag.Name, args, err)
		}
	})
}
