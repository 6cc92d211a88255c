package s3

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

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/rest"
)

func (b *bucket) List(ctx context.Context, q backend.Query) (backend.Page, error) {
	// XML cannot hold every character that a key can.
	in := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: new(q.Dir + q.Prefix), MaxKeys: new(int32(q.Limit)), EncodingType: types.EncodingTypeUrl}
	in.RequestPayer = b.service.payer
	if !q.Deep {
		in.Delimiter = new("/")
	}
	if q.After != "" {
		in.StartAfter = &q.After
	}
	if q.Token != "" {
		in.ContinuationToken = &q.Token
	}
	var out *s3.ListObjectsV2Output
	if err := b.call(ctx, func(options func(*s3.Options)) (err error) {
		out, err = b.service.client.ListObjectsV2(ctx, in, options)
		return err
	}); err != nil {
		return backend.Page{}, err
	}
	var p backend.Page
	if aws.ToBool(out.IsTruncated) {
		if p.Next = aws.ToString(out.NextContinuationToken); p.Next == "" {
			return backend.Page{}, backend.Permanent(errors.New("the server cut a listing short and gave no way to go on"))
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
		return strings.TrimPrefix(key, q.Dir)
	}
	seen := rest.ServerTime(rawResponse(out.ResultMetadata).Header)
	for _, o := range out.Contents {
		listed, modified := backend.Item{Part: partOf(o.Key)}, aws.ToTime(o.LastModified).Truncate(time.Second)
		if backend.BareETag(aws.ToString(o.ETag)) != "" && aws.ToInt64(o.Size) > 0 {
			listed.Version = &backend.Version{Size: *o.Size, ETag: *o.ETag, Modified: modified, Seen: seen}
		}
		if p.Items = append(p.Items, listed); modified.After(p.Newest) {
			p.Newest = modified
		}
	}
	for _, sub := range out.CommonPrefixes {
		p.Items = append(p.Items, backend.Item{Part: strings.TrimSuffix(partOf(sub.Prefix), "/"), IsDir: true})
	}
	if malformed != nil {
		return backend.Page{}, backend.Permanent(fmt.Errorf("the server listed a key that is not URL-encoded: %w", malformed))
	}
	return p, nil
}
