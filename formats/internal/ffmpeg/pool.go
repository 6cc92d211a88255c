package ffmpeg

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/arrayfs/arrayfs/internal/resources/workers"
)

// maxThreads is where ffmpeg's decoders stop gaining.
const maxThreads = 16

// idleTime is how long a decoder waits for its reader to come back.
var idleTime = 10 * time.Second

// processes is shared by every mount of this process, as the cores are.
var processes = newPool(min(max(2*workers.Cores, 8), maxProcesses))

// A pool bounds the processes that exist. Its lock also guards every decoder's
// position and state.
type pool struct {
	sync.Mutex
	// changed wakes those who wait for a place, a decoder or a piece.
	changed sync.Cond
	limit   int
	taken   int
	// decoders has the one that rested longest first.
	decoders []*decoder
}

// A decoder is a process that stays between reads. One goroutine at a time,
// which has set busy, works it.
type decoder struct {
	stream *Stream
	next   int64 // the piece that it gives next
	busy   bool
	rested time.Time
	// waiters counts the readers that wait for it while another works it.
	waiters int
	gone    chan struct{}

	process *Process
	read    ReadPiece
}

func newPool(limit int) *pool {
	p := &pool{limit: limit}
	p.changed.L = p
	return p
}

// enter waits for a place, and returns how many threads its process may use.
func (p *pool) enter(ctx context.Context) (threads int, err error) {
	p.Lock()
	defer p.Unlock()
	for p.taken == p.limit {
		if p.makeRoom(ctx); ctx.Err() != nil {
			return 0, ctx.Err()
		}
	}
	return p.take(), nil
}

// retire ends a decoder once it has rested for a time, or its tree is closed.
func (p *pool) retire(ctx context.Context, d *decoder, after time.Duration) {
	for {
		select {
		case <-d.gone:
			return
		case <-time.After(after / 4):
		case <-ctx.Done():
		}
		p.Lock()
		for ctx.Err() != nil && d.busy && slices.Contains(p.decoders, d) {
			p.changed.Wait()
		}
		if !d.busy && (ctx.Err() != nil || time.Since(d.rested) >= after) {
			p.end(d)
		}
		p.Unlock()
		if ctx.Err() != nil {
			<-d.gone
		}
	}
}

func (p *pool) leave() {
	p.Lock()
	defer p.Unlock()
	p.taken--
	p.changed.Broadcast()
}

// The methods below need the lock, and those that wait give it up meanwhile.

// take gives each further busy process a smaller share of the cores.
func (p *pool) take() (threads int) {
	p.taken++
	working := p.taken
	for _, d := range p.decoders {
		if !d.busy {
			working--
		}
	}
	return min(workers.Cores/working+1, maxThreads)
}

// makeRoom ends the decoder that rested longest, or else waits for any change.
func (p *pool) makeRoom(ctx context.Context) {
	if i := slices.IndexFunc(p.decoders, func(d *decoder) bool { return !d.busy }); i >= 0 {
		p.end(p.decoders[i])
		return
	}
	p.wait(ctx)
}

// wait returns after any change, or when ctx ends.
func (p *pool) wait(ctx context.Context) {
	defer context.AfterFunc(ctx, func() {
		p.Lock()
		defer p.Unlock()
		p.changed.Broadcast()
	})()
	p.changed.Wait()
}

// rest keeps a decoder for the next read, if it has more to give.
func (p *pool) rest(d *decoder) {
	if d.process == nil || d.next == d.stream.pieces() {
		p.end(d)
		return
	}
	d.busy, d.rested = false, time.Now()
	p.remove(d)
	p.decoders = append(p.decoders, d)
	p.changed.Broadcast()
}

func (p *pool) remove(d *decoder) {
	p.decoders = slices.DeleteFunc(p.decoders, func(other *decoder) bool { return other == d })
}

// end frees a decoder's place once its process is gone.
func (p *pool) end(d *decoder) {
	d.busy = true
	p.remove(d)
	p.Unlock()
	if d.process != nil {
		_ = d.process.stop(0) // It is killed, which says nothing.
	}
	d.stream.Clip.release()
	p.Lock()
	close(d.gone)
	p.taken--
	p.changed.Broadcast()
}
