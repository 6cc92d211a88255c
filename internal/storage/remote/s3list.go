package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

func (a s3Address) list(try *attempt, prefix, token string, limit int32) (page, error) {
	in := &s3.ListObjectsV2Input{Prefix: aws.String(a.key + prefix), Delimiter: new("/"), MaxKeys: &limit}
	if token != "" {
		in.ContinuationToken = &token
	}
	return a.page(try, in)
}

// listBelow makes one attempt at a page of the keys at every depth.
func (a s3Address) listBelow(ctx context.Context, token string) (page, error) {
	in := &s3.ListObjectsV2Input{Prefix: &a.key, MaxKeys: aws.Int32(pageSize)}
	if token != "" {
		in.ContinuationToken = &token
	}
	return a.page(ctx, in)
}

// listAfter makes one attempt at the names that follow a key.
func (a s3Address) listAfter(ctx context.Context, key string) (page, error) {
	return a.page(ctx, &s3.ListObjectsV2Input{Prefix: &a.key, Delimiter: new("/"), StartAfter: &key, MaxKeys: aws.Int32(pageSize)})
}

func (a s3Address) page(ctx context.Context, in *s3.ListObjectsV2Input) (page, error) {
	// XML cannot hold every character that a key can.
	in.Bucket, in.EncodingType = &a.bucket, types.EncodingTypeUrl
	var out *s3.ListObjectsV2Output
	if err := a.call(ctx, func(options func(*s3.Options)) (err error) {
		out, err = a.service.client.ListObjectsV2(ctx, in, options)
		return err
	}); err != nil {
		return page{}, err
	}
	var p page
	if aws.ToBool(out.IsTruncated) {
		if p.next = aws.ToString(out.NextContinuationToken); p.next == "" {
			return page{}, permanent{errors.New("the server cut a listing short and gave no way to go on")}
		}
	}
	var malformed error
	partOf := func(listed *string) string {
		key := aws.ToString(listed)
		if out.EncodingType == types.EncodingTypeUrl { // Not every service obliges.
			var err error
			key, err = url.QueryUnescape(key)
			malformed = cmp.Or(malformed, err)
		}
		return strings.TrimPrefix(key, a.key)
	}
	seen := serverTime(rawResponse(out.ResultMetadata).Header)
	for _, o := range out.Contents {
		listed, modified := item{part: partOf(o.Key)}, aws.ToTime(o.LastModified).Truncate(time.Second)
		if bareETag(aws.ToString(o.ETag)) != "" && aws.ToInt64(o.Size) > 0 {
			listed.version = &version{Size: *o.Size, ETag: *o.ETag, Modified: modified, Seen: seen}
		}
		if p.items = append(p.items, listed); modified.After(p.newest) {
			p.newest = modified
		}
	}
	for _, sub := range out.CommonPrefixes {
		p.items = append(p.items, item{part: strings.TrimSuffix(partOf(sub.Prefix), "/"), isDir: true})
	}
	if malformed != nil {
		return page{}, permanent{fmt.Errorf("the server listed a key that is not URL-encoded: %w", malformed)}
	}
	return p, nil
}
