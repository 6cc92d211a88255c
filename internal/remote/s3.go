package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// firstRegion is asked when none is configured, and names the right one.
const firstRegion = "us-east-1"

type s3Service struct {
	client      *s3.Client
	credentials aws.CredentialsProvider // nil if requests are not signed
	endpoint    string                  // without secrets; empty for Amazon's
	regions     sync.Map                // of the buckets that lie elsewhere
	// hadCredentials makes a failure to get them worth another attempt.
	hadCredentials atomic.Bool
}

func newS3Service(o Options) (*s3Service, error) {
	if u, err := url.Parse(o.EndpointURL); o.EndpointURL != "" && (err != nil || u.Host == "") {
		return nil, fault.Usagef("--endpoint-url needs a URL such as https://s3.example.org")
	}
	settings, err := config.LoadDefaultConfig(context.Background(), config.WithDefaultRegion(firstRegion), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(tune)))
	if err != nil {
		return nil, fault.Usagef("cannot read the AWS configuration: %s", Redact(err.Error()))
	}
	service := &s3Service{credentials: settings.Credentials}
	service.client = s3.NewFromConfig(settings, func(c *s3.Options) {
		c.Retryer, c.RetryMaxAttempts = aws.NopRetryer{}, 0
		c.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		if o.NoSignRequest {
			c.Credentials, service.credentials = aws.AnonymousCredentials{}, nil
		}
		if o.EndpointURL != "" {
			c.BaseEndpoint = &o.EndpointURL
		}
		c.UsePathStyle = c.BaseEndpoint != nil
		service.endpoint = Redact(aws.ToString(c.BaseEndpoint))
	})
	return service, nil
}

// An s3Address is a key, taken as it is written, or a prefix that ends in a slash.
type s3Address struct {
	service     *s3Service
	bucket, key string
}

func (s *s3Service) parse(rest string) (address, error) {
	bucket, key, _ := strings.Cut(rest, "/")
	if bucket == "" || strings.ContainsAny(bucket, "@:*?[ ") {
		return nil, fault.Usagef("%s: write s3://BUCKET/KEY, with credentials in the environment or an AWS profile", Redact("s3://"+rest))
	}
	a := s3Address{s, bucket, key}
	if slices.Contains(strings.Split(key, "/"), "..") {
		return s3Address{s, bucket, ""}.join(key, a.isDir()), nil
	}
	return a, nil
}

func (a s3Address) origin() string { return a.service.endpoint + " " + a.bucket }
func (a s3Address) name() string   { return strings.TrimSuffix("s3://"+a.bucket+"/"+a.key, "/") }
func (a s3Address) id() string     { return a.service.endpoint + " " + a.name() }
func (a s3Address) base() string   { return path.Base(a.name()) }
func (a s3Address) isDir() bool    { return a.key == "" || strings.HasSuffix(a.key, "/") }

func (a s3Address) join(rel string, isDir bool) address {
	a.key = strings.TrimPrefix(joinPath("/"+a.key, rel, isDir), "/")
	return a
}

// call runs one operation in the bucket's region, which a wrong guess reveals.
func (a s3Address) call(ctx context.Context, operation func(inRegion func(*s3.Options)) error) error {
	if provider := a.service.credentials; provider != nil {
		switch _, err := provider.Retrieve(ctx); {
		case err == nil:
			a.service.hadCredentials.Store(true)
		case a.service.hadCredentials.Load():
			return fmt.Errorf("cannot renew the AWS credentials: %w", err)
		default:
			return permanent{fmt.Errorf("found no AWS credentials; set AWS_PROFILE or AWS_ACCESS_KEY_ID, or pass --no-sign-request for a public bucket (%w)", err)}
		}
	}
	for moved := false; ; moved = true {
		var used string
		err := operation(func(o *s3.Options) {
			if region, ok := a.service.regions.Load(a.bucket); ok {
				o.Region = region.(string)
			}
			used = o.Region
		})
		failed, ok := errors.AsType[*smithyhttp.ResponseError](err)
		if !ok {
			if err != nil {
				return permanent{err} // No request was made.
			}
			return nil
		}
		if failed.HTTPStatusCode() < http.StatusMultipleChoices {
			return withoutURL(failed.Err)
		}
		region := failed.Response.Header.Get("X-Amz-Bucket-Region")
		if moved || region == "" || region == used {
			return s3Status(failed)
		}
		a.service.regions.Store(a.bucket, region)
	}
}

// s3Status keeps the error's code only, as its message may quote the request.
func s3Status(failed *smithyhttp.ResponseError) error {
	var code string
	if api, ok := errors.AsType[smithy.APIError](failed); ok && api.ErrorCode() != strings.ReplaceAll(http.StatusText(failed.HTTPStatusCode()), " ", "") {
		code = api.ErrorCode()
	}
	return newStatusError(failed.Response.Response, code,
		"check the credentials, or pass --no-sign-request for a public bucket; without s3:ListBucket, S3 also answers so for an absent key")
}

func (a s3Address) get(ctx context.Context, want request) (*response, error) {
	if want.n == 0 {
		return a.head(ctx)
	}
	in := &s3.GetObjectInput{Bucket: &a.bucket, Key: &a.key, Range: aws.String(want.rangeHeader())}
	if want.unless != "" {
		in.IfNoneMatch = &want.unless
	}
	var out *s3.GetObjectOutput
	if err := a.call(ctx, func(inRegion func(*s3.Options)) (err error) {
		out, err = a.service.client.GetObject(ctx, in, inRegion)
		return err
	}); err != nil {
		return nil, err
	}
	if isFolder(out.ContentType) {
		drain(out.Body)
		return nil, permanent{errDirectory}
	}
	return newResponse(rawResponse(out.ResultMetadata), out.Body)
}

func (a s3Address) head(ctx context.Context) (*response, error) {
	var out *s3.HeadObjectOutput
	if err := a.call(ctx, func(inRegion func(*s3.Options)) (err error) {
		out, err = a.service.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &a.bucket, Key: &a.key}, inRegion)
		return err
	}); err != nil {
		return nil, err
	}
	if isFolder(out.ContentType) {
		return nil, permanent{errDirectory}
	}
	r, err := newResponse(rawResponse(out.ResultMetadata), http.NoBody)
	if err == nil {
		r.NoRanges = false
	}
	return r, err
}

// isFolder recognises the empty objects that some tools leave for directories.
func isFolder(contentType *string) bool {
	kind, _, _ := strings.Cut(aws.ToString(contentType), ";")
	return kind == "application/x-directory" || kind == "httpd/unix-directory"
}

func rawResponse(m middleware.Metadata) *http.Response {
	return awsmiddleware.GetRawResponse(m).(*smithyhttp.Response).Response
}

func (a s3Address) list(ctx context.Context, prefix, token string, limit int32) (page, error) {
	in := &s3.ListObjectsV2Input{Prefix: aws.String(a.key + prefix), MaxKeys: &limit}
	if token != "" {
		in.ContinuationToken = &token
	}
	return a.page(ctx, in)
}

// listAfter makes one attempt at the names that follow a key.
func (a s3Address) listAfter(ctx context.Context, key string) (page, error) {
	return a.page(ctx, &s3.ListObjectsV2Input{Prefix: &a.key, StartAfter: &key, MaxKeys: aws.Int32(pageSize)})
}

func (a s3Address) page(ctx context.Context, in *s3.ListObjectsV2Input) (page, error) {
	in.Bucket, in.Delimiter = &a.bucket, aws.String("/")
	var out *s3.ListObjectsV2Output
	if err := a.call(ctx, func(inRegion func(*s3.Options)) (err error) {
		out, err = a.service.client.ListObjectsV2(ctx, in, inRegion)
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
	for _, o := range out.Contents {
		listed := item{name: strings.TrimPrefix(aws.ToString(o.Key), a.key)}
		if bareETag(aws.ToString(o.ETag)) != "" && aws.ToInt64(o.Size) > 0 {
			listed.version = &version{Size: *o.Size, ETag: *o.ETag, Modified: aws.ToTime(o.LastModified).Truncate(time.Second)}
		}
		p.items = append(p.items, listed)
	}
	for _, sub := range out.CommonPrefixes {
		p.items = append(p.items, item{name: strings.TrimSuffix(strings.TrimPrefix(aws.ToString(sub.Prefix), a.key), "/"), isDir: true})
	}
	return p, nil
}
