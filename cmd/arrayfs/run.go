package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	fuse "github.com/arrayfs/arrayfs/fs"
	"github.com/arrayfs/arrayfs/internal/mounts"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/nodes"
)

// `arrayfs run` is three processes, since a Go program can only give a new
// namespace to a child:
//
//	supervisor  owns the mount point, and relays signals through a pipe
//	server      this program again, in the namespace: serves the mount
//	command     the server's child
//
// Whichever of the first two is killed, the other cleans up.
const (
	// mountVariable tells the server, and then the command, where the mount is.
	mountVariable = "ARRAYFS_MOUNT"
	// serverVariable holds the server's isolation and its end of the pipe.
	serverVariable = "_ARRAYFS_RUN"
	placeholder    = "{}"
)

// An isolation is how a mount is kept from other processes.
type isolation int

const (
	ownDirectory isolation = iota // through fusermount3, in the machine's mount table
	mountNamespace
	userNamespace
)

func newRun() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] SOURCE... -- COMMAND [ARGUMENT...]",
		Short: "Mount sources for one command",
		Long: `Run mounts the sources, runs COMMAND, and takes the mount away when it ends. Each {}
in an ARGUMENT becomes the mount point, which is also in $ARRAYFS_MOUNT. Signals go
to COMMAND, and its exit status is passed on. It needs neither root nor fusermount3.
It refuses a damaged source, unless given --strict=false.`,
		Example: `  arrayfs run 's3://bucket/train-*.tar' -- python train.py --data {}/samples
  srun arrayfs run --index-dir /shared/indexes scan.tar.gz -- ./analyse {}`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash < 1 || dash == len(args) {
				return errors.New("run needs a SOURCE, then --, then a COMMAND")
			}
			return nil
		},
	}
	var overlay string
	addOverlayFlag(cmd, &overlay)
	options := addSourceFlags(cmd)
	// Nobody may be watching a batch job, which would run on what is left of a damaged source.
	strict := cmd.Flags().Lookup("strict")
	strict.DefValue = "true"
	_ = strict.Value.Set(strict.DefValue)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		sources, words := args[:cmd.ArgsLenAtDash()], args[cmd.ArgsLenAtDash():]
		var how isolation
		var pipe int
		if _, err := fmt.Sscan(os.Getenv(serverVariable), &how, &pipe); err != nil {
			return supervise(words[0], overlay != "")
		}
		os.Unsetenv(serverVariable)
		syscall.CloseOnExec(pipe)
		options.MountPoint = os.Getenv(mountVariable)
		return serveCommand(cmd.Context(), sources, *options, overlay, words, how, os.NewFile(uintptr(pipe), "the pipe from arrayfs run"))
	}
	return cmd
}

// supervise makes the mount point, starts the server and waits for it.
func supervise(program string, overlaid bool) error {
	// A mistyped command should show before a long indexing.
	if _, err := exec.LookPath(program); err != nil && !errors.Is(err, exec.ErrDot) {
		return cannotRun(program, errors.Unwrap(err))
	}
	signals := catch(relayed)
	made, err := os.MkdirTemp("", "arrayfs-run-")
	if err != nil {
		return fmt.Errorf("%w: %w; set TMPDIR to a directory that you can write", fuse.ErrCannotMount, err)
	}
	defer removeMountPoint(made)
	point, err := mounts.Prepare(made)
	if err != nil {
		return err
	}
	serverEnd, relay, err := os.Pipe()
	if err != nil {
		return err
	}
	defer relay.Close()
	// Not ExtraFiles: they would replace descriptors that the command is to inherit.
	inherited, err := syscall.Dup(int(serverEnd.Fd()))
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	server, err := startIsolated(overlaid, func(how isolation) *exec.Cmd {
		env := append(os.Environ(), mountVariable+"="+point, fmt.Sprint(serverVariable, "=", how, inherited))
		return &exec.Cmd{Path: self, Args: os.Args, Env: env, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	})
	if err != nil {
		return err
	}
	go sendSignals(signals, relay)
	return statusOfChild(server.Wait())
}

func removeMountPoint(point string) {
	var err error
	if left, ok := mounts.At(point); ok {
		err = left.Unmount(true)
	}
	if err = errors.Join(err, os.Remove(point)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		newLog().Warn(err)
	}
}

// serveCommand mounts the sources, runs the command and waits for it.
func serveCommand(ctx context.Context, sources []string, options nodes.Options, overlay string, words []string, how isolation, relay *os.File) error {
	point := options.MountPoint
	defer removeMountPoint(point)
	caught, signals := catch(relayed), receiveSignals(relay)
	served := make(chan error, 1)
	var tree *nodes.Tree
	go func() {
		var err error
		tree, err = mountIsolated(ctx, sources, options, overlay, how)
		served <- err
	}()
	select {
	case s := <-signals:
		return exitStatus(exitSignalled + int(s))
	case err := <-served:
		if err != nil {
			return err
		}
	}
	defer finishSaving(tree)
	// The program's own name is left as it is. A process that starts a program
	// from the mount that it serves can deadlock.
	args := slices.Clone(words[1:])
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], placeholder, point)
	}
	command := exec.Command(words[0], args...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if errors.Is(command.Err, exec.ErrDot) { // the user's PATH asks for it
		command.Err = nil
	}
	if err := startCommand(command, how); err != nil {
		return cannotRun(words[0], err)
	}
	go passSignals(command.Process, signals, caught)
	return statusOfChild(command.Wait())
}

func mountIsolated(ctx context.Context, sources []string, options nodes.Options, overlayDir string, how isolation) (*nodes.Tree, error) {
	if err := keepMountsInside(how); err != nil {
		return nil, err
	}
	overlay, err := openOverlay(overlayDir, options.MountPoint, sources)
	if err != nil {
		return nil, err
	}
	tree, err := openTree(ctx, sources, options, newLog())
	if err == nil {
		_, err = fuse.Mount(tree, options.MountPoint, fuse.Options{Overlay: overlay, Dedicated: true})
		workers.AllowForWaiting()
	}
	return tree, err
}

func cannotRun(program string, cause error) error {
	fmt.Fprintln(os.Stderr, "arrayfs:", printable(fmt.Sprintf("cannot run %s: %v", program, cause)))
	if errors.Is(cause, exec.ErrNotFound) || errors.Is(cause, fs.ErrNotExist) {
		return exitStatus(exitNotFound)
	}
	return exitStatus(exitCannotRun)
}
