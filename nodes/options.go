package nodes

import (
	"cmp"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/arrayfs/arrayfs/datasets/shaping"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Options are the flags of `arrayfs mount`, whose help says what each means.
// The zero value gives the defaults.
type Options struct {
	Format      string
	Strict      bool
	FollowLinks bool
	Spec        string
	Stack       bool
	Concat      bool
	KeepOrder   bool

	// StopAtEndMarker is --ignore-zeros=false.
	StopAtEndMarker bool

	// These describe the format "raw".
	RawDtype                             string
	SigShape                             []int64
	FileHeader, FrameHeader, FrameFooter int64

	// These shape an array. ROI, Dark, Gain and ExcludedPixels are sources.
	SigDims                         *int
	SyncOffset                      int64
	NavShape                        []int64
	ROI, Dark, Gain, ExcludedPixels string
	Corrections                     string

	IO        string
	IndexDir  string
	CacheSize int64
	// NoIndexes neither uses nor saves an index, so that every header is read and checked.
	NoIndexes bool
	// DiskCacheSize is negative for no disk cache.
	DiskCacheSize int64
	EndpointURL   string
	NoSignRequest bool
	RemoteTimeout time.Duration

	// MountPoint is where the tree will be mounted, as fs.Prepare returns it.
	// Sources keep seeing the directory underneath, and never the mount.
	MountPoint string
	// CheckFirst reads a long stream to its checksum before any of its bytes are served.
	CheckFirst bool
	// TrackFiles makes Tree.Uses work, at the cost of memory for each file that is opened.
	TrackFiles bool
	// Log gets warnings and the causes of failed reads. If nil, they are dropped.
	Log logrus.FieldLogger
	// Progress is called a few times a second while sources are indexed, with
	// the bytes done and the bytes known to need it. It may be nil.
	Progress func(done, total int64)
}

func (o Options) check() error {
	describesRaw := o.RawDtype != "" || o.SigShape != nil || o.FileHeader != 0 || o.FrameHeader != 0 || o.FrameFooter != 0
	switch way := source.IO(cmp.Or(o.IO, string(source.Auto))); {
	case way != source.Auto && way != source.Mmap && way != source.Pread:
		return fault.Usagef("--io is auto, mmap or pread, and not %q", o.IO)
	case o.Stack && o.Concat:
		return fault.Usagef("--stack adds an axis and --concat extends one; pass one of them")
	case describesRaw && o.Format != "raw":
		return fault.Usagef("--raw-dtype, --sig-shape, --file-header, --frame-header and --frame-footer need --format raw")
	case o.CacheSize < 0:
		return fault.Usagef("--cache-size is negative")
	}
	return nil
}

func (o Options) rawLayout() (layout formats.RawLayout, err error) {
	layout = formats.RawLayout{Shape: o.SigShape, FileHeader: o.FileHeader, FrameHeader: o.FrameHeader, FrameFooter: o.FrameFooter}
	if o.RawDtype != "" {
		if layout.Type, err = dtype.Parse(o.RawDtype); err != nil {
			return layout, fault.Usagef("--raw-dtype: %s", err.Error())
		}
	}
	return layout, nil
}

func (o Options) shaping() shaping.Options {
	return shaping.Options{
		Sig: o.SigDims, SyncOffset: o.SyncOffset, NavShape: o.NavShape, ROI: o.ROI,
		Dark: o.Dark, Gain: o.Gain, ExcludedPixels: o.ExcludedPixels, Corrections: o.Corrections,
	}
}
