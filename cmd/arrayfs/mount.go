package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"github.com/arrayfs/arrayfs/cmd/internal/export"
	"github.com/arrayfs/arrayfs/cmd/internal/mountlog"
	"github.com/arrayfs/arrayfs/datasets"
	fuse "github.com/arrayfs/arrayfs/fs"
	"github.com/arrayfs/arrayfs/internal/mounts"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/nodes"
)

// A mountJob is one `arrayfs mount`.
type mountJob struct {
	tree       *nodes.Options
	mount      fuse.Options
	overlay    string
	foreground bool
	quiet      bool
}

func newMount() *cobra.Command {
	job := mountJob{mount: fuse.Options{Dedicated: true}}
	cmd := &cobra.Command{
		Use:   "mount [flags] SOURCE... MOUNTPOINT",
		Short: "Show sources as files in a directory",
		Long: `Mount returns once the sources are indexed and served. It makes MOUNTPOINT if that
is missing. End the mount with arrayfs unmount, umount or fusermount3 -u.`,
		Example: `  arrayfs mount 'shards/train-*.tar' /tmp/train
  arrayfs mount train='train-*.tfrecord' val=val.tfrecord /tmp/data
  arrayfs mount --dark dark.npy --nav-shape 256x256 scan.mib /tmp/scan`,
		Args: needs(2, "a SOURCE and a MOUNTPOINT"),
		RunE: func(cmd *cobra.Command, args []string) error {
			parent := awaitingParent()
			if parent == nil && !job.foreground {
				return startDaemon(job.quiet)
			}
			return job.serve(cmd.Context(), args[:len(args)-1], args[len(args)-1], parent)
		},
	}
	f := cmd.Flags()
	f.BoolVarP(&job.foreground, "foreground", "f", false, "stay in the foreground until a signal or an unmount")
	f.BoolVarP(&job.quiet, "quiet", "q", false, "say nothing but warnings and errors")
	f.StringVar(&job.mount.LogFile, "log-file", "", "append the causes of errors to `FILE` (default: one in the user's cache directory)")
	f.BoolVar(&job.mount.AllowOther, "allow-other", false, "let other users in, as far as each file's mode allows")
	f.BoolVar(&job.mount.NoExec, "noexec", false, "keep files from being run")
	addOwnerFlags(cmd, &job.mount.Ownership)
	addOverlayFlag(cmd, &job.overlay)
	job.tree = addSourceFlags(cmd)
	return cmd
}

// serve opens the sources, mounts them and waits for the unmount. parent is nil in the foreground.
func (job mountJob) serve(ctx context.Context, sources []string, mountPoint string, parent *parentPipe) error {
	// A bad mount point should show before a long indexing.
	_, lookErr := os.Lstat(mountPoint)
	point, err := mounts.Prepare(mountPoint)
	if err != nil {
		return err
	}
	log := newLog()
	setQuiet(log, job.quiet)
	server, logFile, err := job.start(ctx, sources, point, log, parent != nil)
	if err != nil {
		if errors.Is(lookErr, os.ErrNotExist) {
			os.Remove(point)
		}
		return err
	}
	if parent != nil {
		log.SetOutput(io.Discard)
		setQuiet(log, false)
		if err := parent.detach(logFile.File, fmt.Sprintf("mounted at %s; the log is %s", point, logFile.Name())); err != nil {
			return errors.Join(err, server.Unmount())
		}
	}
	log.Infof("mounted at %s", point)
	defer finishSaving(server.tree)
	return server.wait()
}

// A watchedServer is a mount that a signal ends.
type watchedServer struct {
	*fuse.Server
	tree    *nodes.Tree
	signals chan os.Signal
}

func (job mountJob) start(ctx context.Context, sources []string, point string, log *logrus.Logger, needsLog bool) (server watchedServer, logFile *mountlog.Log, err error) {
	named := job.mount.LogFile
	if err := export.CheckNotForgotten(named, sources); err != nil {
		return server, nil, fmt.Errorf("--log-file: %w", err)
	}
	if job.mount.Overlay, err = openOverlay(job.overlay, point, sources); err != nil {
		return server, nil, err
	}
	hook := new(fileHook)
	if named != "" || needsLog {
		log.AddHook(hook)
	}
	job.tree.MountPoint, datasets.CommandOptionsOf(job.tree).TrackFiles = point, named != ""
	tree, err := openTree(ctx, sources, *job.tree, log)
	if err != nil {
		return server, nil, err
	}
	if named != "" { // Only the open tree can tell that the log is none of its files.
		if err := export.CheckNoSource(named, node.TreeOf(tree).Inputs); err != nil {
			return server, nil, fmt.Errorf("--log-file: %w", err)
		}
		node.TreeOf(tree).Inputs.StopTracking()
	}
	if named != "" || needsLog {
		if logFile, err = openLog(named, point); err != nil {
			return server, nil, err
		}
		job.mount.LogFile = logFile.Name()
		hook.attach(logFile)
	}
	// Until here a signal may just end the process. From here it must unmount.
	server.signals = make(chan os.Signal, 1)
	signal.Notify(server.signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(server.signals, syscall.SIGHUP)
	}
	server.tree = tree
	server.Server, err = fuse.Mount(tree, point, job.mount)
	workers.AllowForWaiting()
	return server, logFile, err
}

// finishSaving gives the last blocks of a remote tree a moment to reach the disk cache.
func finishSaving(tree *nodes.Tree) {
	if node.TreeOf(tree).Remote {
		ctx, closed := context.WithTimeout(context.Background(), time.Second)
		go func() {
			defer closed()
			tree.Close()
		}()
		<-ctx.Done()
	}
}

// wait returns when the mount is gone. After a signal it does not wait for
// files that are still open: they fail once the process ends.
func (s watchedServer) wait() error {
	select {
	case <-s.Done():
		return nil
	case <-s.signals:
		return s.Unmount()
	}
}
