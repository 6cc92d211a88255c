package datasets

import (
	"cmp"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/arrayfs/arrayfs/datasets/shaping"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/raw"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Options are the flags of `arrayfs mount`, whose help says what each means.
// The zero value gives the defaults.
type Options struct {
	Format      string
	Spec        string
	Config      string
	Lazy        bool
	Strict      bool
	FollowLinks bool
	// StopAtEndMarker is --ignore-zeros=false.
	StopAtEndMarker bool
	IO              string

	Join    JoinOptions
	Samples SampleOptions
	Raw     RawOptions
	Shape   ShapeOptions
	Cache   CacheOptions
	Remote  RemoteOptions

	// MountPoint is the real path at which the tree will be mounted.
	// Sources keep seeing the directory underneath, and never the mount.
	MountPoint string
	// Log gets warnings and the causes of failed reads. If nil, they are dropped.
	Log logrus.FieldLogger `json:"-"`
	// Progress is called a few times a second while sources are indexed, with
	// the bytes done and the bytes known to need it. It may be nil.
	Progress func(done, total int64) `json:"-"`

	command CommandOptions
}

// JoinOptions make one array of several.
type JoinOptions struct{ Stack, Concat, KeepOrder bool }

// SampleOptions name samples, and add fields to them.
type SampleOptions struct{ Key, Join, JoinOn string }

// RawOptions describe a file of the format "raw".
type RawOptions struct {
	Dtype                                string
	SigShape                             []int64
	FileHeader, FrameHeader, FrameFooter int64
}

// ShapeOptions arrange, select and correct the frames of an array.
type ShapeOptions = shaping.Options

// CacheOptions say what is kept in memory and on disk. A size of 0 gives the default.
type CacheOptions struct {
	Size, DiskSize int64
	// NoDisk keeps no blocks on disk.
	NoDisk   bool
	IndexDir string
	// NoIndexes neither uses nor saves an index, so that every header is read and checked.
	NoIndexes bool
}

// RemoteOptions say how to reach sources that are URLs.
type RemoteOptions struct {
	EndpointURL   string
	NoSignRequest bool
	RequestPayer  bool
	HeaderFile    string
	Timeout       time.Duration
}

// CommandOptions are the options that only arrayfs's own commands set.
type CommandOptions struct {
	// CheckFirst reads a long stream to its checksum before any of its bytes are served.
	CheckFirst bool
	// TrackFiles makes Opener.Uses work, at the cost of memory for each file that is opened.
	TrackFiles bool
	// PortableIndexes builds indexes that are valid on any machine, for Opener.SaveIndexes.
	PortableIndexes bool
	// AllShards overrides Options.Lazy, for a command that needs every shard.
	AllShards bool
	// Glance reads little of remote sources, for a summary: the first shard, and of a long tar the start.
	Glance bool
}

// CommandOptionsOf returns the part of o that is hidden from users of package nodes.
func CommandOptionsOf(o *Options) *CommandOptions { return &o.command }

func (o Options) check() error {
	describesRaw := o.Raw.Dtype != "" || o.Raw.SigShape != nil || o.Raw.FileHeader != 0 || o.Raw.FrameHeader != 0 || o.Raw.FrameFooter != 0
	switch way := source.IO(cmp.Or(o.IO, string(source.Auto))); {
	case way != source.Auto && way != source.Mmap && way != source.Pread:
		return fault.Usagef("--io is auto, mmap or pread, and not %q", o.IO)
	case o.Samples.JoinOn != "" && o.Samples.Join == "":
		return fault.Usagef("--join-on names a column of the table that --join names; pass both")
	case o.Join.Stack && o.Join.Concat:
		return fault.Usagef("--stack adds an axis and --concat extends one; pass one of them")
	case describesRaw && o.Format != raw.Format.Name:
		return fault.Usagef("--raw-dtype, --sig-shape, --file-header, --frame-header and --frame-footer need --format raw")
	case o.Remote.RequestPayer && o.Remote.NoSignRequest:
		return fault.Usagef("--request-payer needs credentials, to say who pays; leave out --no-sign-request")
	case o.Cache.Size < 0 || o.Cache.DiskSize < 0:
		return fault.Usagef("--cache-size or --disk-cache-size is negative")
	case o.command.PortableIndexes && (o.Cache.IndexDir == "" || remote.IsURL(o.Cache.IndexDir)):
		return fault.Usagef("--index-dir must name a local directory; copy it to a URL afterwards")
	}
	return nil
}

func (o RawOptions) layout() (layout formats.RawLayout, err error) {
	layout = formats.RawLayout{Shape: o.SigShape, FileHeader: o.FileHeader, FrameHeader: o.FrameHeader, FrameFooter: o.FrameFooter}
	if o.Dtype != "" {
		if layout.Type, err = dtype.Parse(o.Dtype); err != nil {
			return layout, fault.Usagef("--raw-dtype: %s", err.Error())
		}
	}
	return layout, nil
}
