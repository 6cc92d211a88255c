package main

import (
	"errors"
	"math"
	"path"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/arrayfs/arrayfs/internal/storage/remote"
	"github.com/arrayfs/arrayfs/nodes"
	"github.com/arrayfs/arrayfs/tiles"
)

const sourcesHelp = `A SOURCE is a file, a directory, a URL (https://, s3://, gs://, az:// or hf://), a
quoted glob, a brace range ('train-{000..146}.tar'), a path inside a dataset
(scan.h5.d/entry/data), or NAME=SOURCE for a split. Several archives or record files
are one dataset. Add .d to a folder to open the dataset that it holds.`

// addSourceFlags adds the flags that say how to read sources, and returns where they go.
func addSourceFlags(cmd *cobra.Command) *nodes.Options {
	o := new(nodes.Options)
	cmd.Long += "\n\n" + sourcesHelp
	var groups flagGroups
	f := groups.start("Opening sources")
	f.StringVar(&o.Format, "format", "", "read the sources as the format `NAME`, whatever their content")
	f.StringVar(&o.Config, "config", "", "open the config `NAME` of a Hugging Face dataset")
	f.BoolVar(&o.Lazy, "lazy", false, "read only the first shard at once, and each other when it is needed")
	f.BoolVar(&o.Strict, "strict", false, "refuse a source that is truncated or damaged")
	f.VarPF(negatedFlag{&o.StopAtEndMarker}, "ignore-zeros", "", "read on past a tar's end marker, as where tars are joined by cat").NoOptDefVal = "true"
	f.BoolVar(&o.FollowLinks, "follow-links", false, "let a dataset's links lead outside its directory")

	f = groups.start("Fields of samples")
	f.StringVar(&o.Spec, "spec", "", "keep, reshape and cast the features that the JSON `FILE` names")
	f.StringVar(&o.Samples.Key, "key", "", "name each record by its `FIELD`, less the extension")
	f.StringVar(&o.Samples.Join, "join", "", "add the columns of a CSV, JSON Lines or Parquet `TABLE` to the samples as fields")
	f.StringVar(&o.Samples.JoinOn, "join-on", "", "the `COLUMN` of that table that holds the keys (default: the first)")

	f = groups.start("Joining arrays")
	f.BoolVar(&o.Join.Stack, "stack", false, "make equal arrays or images one array with a new first axis")
	f.BoolVar(&o.Join.Concat, "concat", false, "join arrays along their first axis")
	f.BoolVar(&o.Join.KeepOrder, "keep-order", false, "stack or join sources in a shell's order, even with f10 before f2")

	f = groups.start("Raw frames (with --format raw)")
	f.StringVar(&o.Raw.Dtype, "raw-dtype", "", "the NumPy `TYPE` of a pixel, such as '>u2'")
	f.Var(shapeFlag(&o.Raw.SigShape), "sig-shape", "a frame's `SHAPE`, such as 256,256")
	f.Int64Var(&o.Raw.FileHeader, "file-header", 0, "`BYTES` to skip at the start")
	f.Int64Var(&o.Raw.FrameHeader, "frame-header", 0, "`BYTES` to skip before each frame")
	f.Int64Var(&o.Raw.FrameFooter, "frame-footer", 0, "`BYTES` to skip after each frame")

	f = groups.start("Arranging frames")
	f.Var(parsedFlag[*int]{&o.Shape.Sig, parseOptional}, "sig-dims", "the last `N` axes are a frame")
	f.Int64Var(&o.Shape.SyncOffset, "sync-offset", 0, "position i shows stored frame i+`K`")
	f.Var(shapeFlag(&o.Shape.NavShape), "nav-shape", "arrange the frames as a scan of this `SHAPE`, such as 64x64")
	f.StringVar(&o.Shape.ROI, "roi", "", "keep the positions where the array `MASK` is true")

	f = groups.start("Correcting frames")
	f.StringVar(&o.Shape.Dark, "dark", "", "subtract the mean frame of this `SOURCE`")
	f.StringVar(&o.Shape.Gain, "gain", "", "then multiply by the mean frame of this `SOURCE`")
	f.StringVar(&o.Shape.ExcludedPixels, "excluded-pixels", "", "then give pixels where `MASK` is true the mean of their neighbours")
	f.Var(parsedFlag[*float64]{&o.Shape.ExcludedValue, parseOptionalFloat}, "excluded-value", "give those pixels the number `V` instead, such as 0 or nan")
	f.StringVar(&o.Shape.Corrections, "corrections", "", "with `auto`, take the dark, gain and mask from the format's companion files")

	f = groups.start("Caches and I/O")
	f.StringVar(&o.IO, "io", "auto", "the `WAY` to read local files: mmap, pread, or auto for pread on network file systems")
	f.StringVar(&o.Cache.IndexDir, "index-dir", "", "keep indexes in `DIR`, or find them at a URL (default: the user's cache directory)")
	f.Var(sizeFlag(func(size int64) { o.Cache.Size = max(size, 1) }), "cache-size", "the `SIZE` of memory for decoded data (default: 1GiB, at most a quarter of the memory)")
	f.Var(sizeFlag(func(size int64) { o.Cache.DiskSize, o.Cache.NoDisk = size, size == 0 }), "disk-cache-size", "the `SIZE` of disk for remote and decompressed blocks (default: 10GiB)")

	f = groups.start("Remote sources")
	f.StringVar(&o.Remote.EndpointURL, "endpoint-url", "", "the `URL` of an S3 server other than Amazon's")
	f.BoolVar(&o.Remote.NoSignRequest, "no-sign-request", false, "read a public bucket or container with no credentials")
	f.BoolVar(&o.Remote.RequestPayer, "request-payer", false, "agree to pay for reading a bucket that charges its readers")
	f.StringVar(&o.Remote.HeaderFile, "header-file", "", "send the 'Name: value' lines of `FILE` to the hosts of http(s) sources, as credentials")
	f.DurationVar(&o.Remote.Timeout, "remote-timeout", remote.DefaultTimeout, "the `TIME` after which a failing request is given up")

	groups.addTo(cmd)
	return o
}

// A parsedFlag is a flag with its own syntax and no default to show.
type parsedFlag[T any] struct {
	to    *T
	parse func(string) (T, error)
}

func (parsedFlag[T]) String() string { return "" }
func (parsedFlag[T]) Type() string   { return "value" }

func (f parsedFlag[T]) Set(text string) (err error) {
	*f.to, err = f.parse(text)
	return err
}

func shapeFlag(to *[]int64) parsedFlag[[]int64] { return parsedFlag[[]int64]{to, tiles.ParseShape} }

func parseOptional(text string) (*int, error) {
	n, err := strconv.Atoi(text)
	return &n, err
}

func parseOptionalFloat(text string) (*float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	return &x, err
}

// A sizeFlag is called with a number of bytes, and has no default to show.
type sizeFlag func(int64)

func (sizeFlag) String() string { return "" }
func (sizeFlag) Type() string   { return "value" }

func (set sizeFlag) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	if err != nil || size > math.MaxInt64 {
		return errors.New("write a size as 512MiB, 2GB or a number of bytes")
	}
	set(int64(size))
	return nil
}

// addPathFlag adds --path, and returns a function that gives it as io/fs spells it.
func addPathFlag(cmd *cobra.Command, usage string) func() string {
	text := cmd.Flags().String("path", "", usage)
	return func() string { return path.Clean("./" + *text) }
}

// A negatedFlag is true by default, and sets an option whose zero value is that default.
type negatedFlag struct{ off *bool }

func (f negatedFlag) Type() string   { return "bool" }
func (f negatedFlag) String() string { return strconv.FormatBool(!*f.off) }

func (f negatedFlag) Set(text string) error {
	on, err := strconv.ParseBool(text)
	*f.off = !on
	return err
}
