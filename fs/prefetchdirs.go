package fs

import (
	"cmp"
	"context"
	"path"
	"sync"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
)

// A reader of samples/ needs no listing, and waits for three round trips a file:
// for its directory, its name and its bytes. So while one goes through numbered
// directories in order, the names that it reads are looked up and read in the
// next ones, on several threads (the benchmarks tfrecord and tar_on_s3).

// windowShare is the part of the cache that such a window may fill.
const windowShare = 8

// noteField learns that a thread has read a file, which may lie in a numbered directory.
func (p *prefetcher) noteField(file uint32, size int64, reader uint32) {
	parent, number, name := p.server.table.fieldOf(file)
	if name == "" || !p.server.onLinux() {
		return
	}
	tree := p.server.tree
	if r := p.runs.observe(parent, field{name, size, number}, min(windowBytes, tree.Cache.Budget()/windowShare)); r != nil {
		tree.Workers.Offer(workers.Disk, func(ctx context.Context) { p.follow(ctx, r, reader) })
	}
}

// follow does whatever may take long before the kernel is asked, since no signal frees a reader that waits
// for a name or a page of our asking. It does so in order, so that the source sees one reader and works ahead of it.
func (p *prefetcher) follow(ctx context.Context, r *run, reader uint32) {
	var entering sync.WaitGroup
	defer entering.Wait()
	p.runs.work(ctx, r, func(whileRead context.Context, job dirJob) {
		if files := p.findFiles(whileRead, r.parent, job); len(files) > 0 {
			entering.Go(func() { _ = asBystander(func() error { return p.enter(ctx, files, reader) }) })
		}
	})
}

// An unseenFile is a candidate that the kernel may not know yet, and so has no slot.
type unseenFile struct {
	candidate
	who identity
}

// enter has the kernel look files up and read them.
func (p *prefetcher) enter(ctx context.Context, files []unseenFile, reader uint32) error {
	table, mount := p.server.table, openOwnMount(p.server.point, reader)
	defer mount.close()
	for _, f := range files {
		if err := cmp.Or(ctx.Err(), mount.lookUp(f.path)); err != nil {
			return err
		}
		table.slot(table.slotOf(f.who)).prefetch.Store(uint32(queued))
		if err := mount.willNeed(f.path, f.size); err != nil {
			return err
		}
	}
	return nil
}

// findFiles returns the short files of a job, prepared. What fails here fails again when it is read.
func (p *prefetcher) findFiles(ctx context.Context, parent uint32, job dirJob) (files []unseenFile) {
	top, who, known := p.server.table.dirAt(parent)
	topPath, hasPath := p.server.table.dirPath(parent)
	for number := job.from; known && hasPath && number < job.to && ctx.Err() == nil; number++ {
		dirName := node.Number(number)
		child, err := find(ctx, top, dirName)
		dir, isDir := child.node.(node.Dir)
		if err != nil || !isDir {
			break
		}
		for _, name := range job.names {
			leaf, err := find(ctx, dir, name)
			file, isFile := leaf.node.(node.File)
			c := candidate{file: file, size: leaf.attr.Size, path: path.Join(topPath, dirName, name)}
			if err == nil && isFile && c.size < longFile && c.prepare(ctx, p.server.tree.Runtime) == nil {
				files = append(files, unseenFile{c, who.child(dirName, child.attr).child(name, leaf.attr)})
			}
		}
	}
	return files
}

func find(ctx context.Context, dir node.Dir, name string) (found, error) {
	n, err := dir.Lookup(ctx, name)
	if err != nil {
		return found{}, err
	}
	return stat(ctx, n)
}
