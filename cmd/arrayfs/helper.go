package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/arrayfs/arrayfs/internal/mounts"
)

// mount(8) runs this program as its helper, in one of two ways:
//
//	mount.arrayfs SOURCE DIR [-sfnv] [-o OPTIONS] [-t TYPE]   a link, also named mount.fuse.arrayfs
//	arrayfs SOURCE DIR -o OPTIONS                             through mount.fuse3
func calledByMount(argv []string) bool {
	return strings.HasPrefix(filepath.Base(argv[0]), "mount.") || len(argv) == 5 && argv[3] == "-o"
}

// restorePath lets us find fusermount3 and ffmpeg, although mount(8) takes PATH away.
func restorePath() {
	if os.Getenv("PATH") == "" {
		os.Setenv("PATH", "/usr/local/bin:/usr/bin:/bin")
	}
}

// genericOptions are for mount(8) or systemd, or change nothing on a file
// system that is nosuid and nodev, and ro without an overlay. mount(8) passes rw by default.
var genericOptions = strings.Fields(`defaults ro rw suid nosuid dev nodev exec auto noauto nofail _netdev comment
	user nouser users owner group atime noatime diratime nodiratime relatime norelatime strictatime nostrictatime
	lazytime nolazytime sync async dirsync iversion noiversion mand nomand silent loud default_permissions nonempty`)

// helperArgs turns a mount helper's arguments into those of `arrayfs mount`.
// It returns none where there is nothing to do.
func helperArgs(args []string) ([]string, error) {
	f := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.SetOutput(io.Discard)
	options := f.StringArrayP("options", "o", nil, "")
	sloppy := f.BoolP("sloppy", "s", false, "")
	fake := f.BoolP("fake", "f", false, "")
	verbose := f.BoolP("verbose", "v", false, "")
	f.BoolP("no-mtab", "n", false, "")
	f.StringP("type", "t", "", "")
	if err := f.Parse(args); err != nil || f.NArg() != 2 {
		return nil, errors.New("usage: mount -t arrayfs SOURCE DIR [-o OPTION,...]")
	}

	command, sources := []string{"mount", fmt.Sprint("--quiet=", !*verbose)}, []string{f.Arg(0)}
	flags := newMount().Flags()
	for _, option := range splitOptions(strings.Join(*options, ",")) {
		name, value, hasValue := strings.Cut(option, "=")
		switch flag := flags.Lookup(strings.ReplaceAll(name, "_", "-")); {
		case name == "source":
			sources = append(sources, value)
		case flag != nil && hasValue:
			command = append(command, "--"+flag.Name+"="+value)
		case flag != nil && flag.NoOptDefVal == "":
			return nil, fmt.Errorf("the option %s needs a value: write %[1]s=VALUE", name)
		case flag != nil:
			command = append(command, "--"+flag.Name)
		case name == "remount":
			return nil, errors.New("a mount's options cannot be changed; unmount it and mount again")
		case !*sloppy && !slices.Contains(genericOptions, name) && !strings.HasPrefix(strings.ToLower(name), "x-"):
			return nil, fmt.Errorf("unknown option %q; the options are the flags of `arrayfs mount --help`, without the dashes", name)
		}
	}
	// `mount -a` skips what is mounted, but does not know the table's name for several sources, or for an overlay.
	if old, ok := mounts.At(f.Arg(1)); *fake || ok && (len(sources) > 1 || old.Overlaid) && !old.Dead() &&
		old.Status().Source == mounts.Name(sources) {
		return nil, nil
	}
	return slices.Concat(command, []string{"--"}, sources, []string{f.Arg(1)}), nil
}

// optionForm ends an option at a comma, unless that is in double quotes or
// comes before a digit, as in the shape 64,64.
var optionForm = regexp.MustCompile(`(?:"[^"]*"|,\d|[^,])+`)

func splitOptions(list string) []string {
	options := optionForm.FindAllString(list, -1)
	for i := range options {
		options[i] = strings.ReplaceAll(options[i], `"`, "")
	}
	return options
}
