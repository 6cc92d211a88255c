package remote

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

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
	credentials *renewer // nil if requests are not signed
	endpoint    string   // without secrets; empty for Amazon's
	regions     sync.Map // of the buckets that lie elsewhere
}

func newS3Service(o Options) (*s3Service, error) {
	if u, err := url.Parse(o.EndpointURL); o.EndpointURL != "" && (err != nil || u.Host == "") {
		return nil, fault.Usagef("--endpoint-url needs a URL such as https://s3.example.org")
	}
	connections := new(connections)
	o.OnClose(connections.close)
	client := awshttp.NewBuildableClient().WithTransportOptions(tune, func(t *http.Transport) {
		// The SDK clones the transport, so its connections can be reached only as they are made.
		t.DialContext = connections.dialer(t.DialContext)
	})
	configure := func(ctx context.Context) (aws.Config, error) {
		return config.LoadDefaultConfig(ctx, config.WithDefaultRegion(firstRegion), config.WithLogger(logging.Nop{}), config.WithHTTPClient(client))
	}
	settings, err := configure(context.Background())
	if err != nil {
		return nil, fault.Usagef("cannot read the AWS configuration: %s", Redact(err.Error()))
	}
	service := new(s3Service)
	if !o.NoSignRequest {
		service.credentials = &renewer{load: func(ctx context.Context) (aws.Credentials, error) {
			settings, err := configure(ctx)
			if err != nil {
				return aws.Credentials{}, err
			}
			return settings.Credentials.Retrieve(ctx)
		}}
	}
	service.client = s3.NewFromConfig(settings, func(c *s3.Options) {
		c.Retryer, c.RetryMaxAttempts = aws.NopRetryer{}, 0
		c.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		c.HTTPClient = encodingClient{c.HTTPClient}
		c.APIOptions = append(c.APIOptions, leaveOutAcceptEncoding)
		if c.Credentials = (aws.AnonymousCredentials{}); service.credentials != nil {
			c.Credentials = service.credentials
		}
		if o.EndpointURL != "" {
			c.BaseEndpoint = &o.EndpointURL
		}
		c.UsePathStyle = c.BaseEndpoint != nil
		service.endpoint = Redact(aws.ToString(c.BaseEndpoint))
	})
	return service, nil
}

// leaveOutAcceptEncoding keeps that header out of the signature, as Google's
// front end rewrites it. An encodingClient adds it afterwards.
func leaveOutAcceptEncoding(stack *middleware.Stack) error {
	_, _ = stack.Finalize.Remove("DisableAcceptEncodingGzip") // Not every operation has it.
	return nil
}

// requestKey finds the request in a context.
type requestKey struct{}

type encodingClient struct{ s3.HTTPClient }

func (c encodingClient) Do(r *http.Request) (*http.Response, error) {
	want, _ := r.Context().Value(requestKey{}).(request)
	r.Header.Set("Accept-Encoding", want.acceptEncoding())
	return c.HTTPClient.Do(r)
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

func (a s3Address) origin() string    { return a.service.endpoint + " " + a.bucket }
func (a s3Address) name() string      { return strings.TrimSuffix("s3://"+a.bucket+"/"+a.key, "/") }
func (a s3Address) id() string        { return a.service.endpoint + " " + a.name() }
func (a s3Address) lastingID() string { return a.id() }
func (a s3Address) base() string      { return path.Base(a.name()) }
func (a s3Address) isDir() bool       { return a.key == "" || strings.HasSuffix(a.key, "/") }

func (a s3Address) join(rel string, isDir bool) address {
	a.key = strings.TrimPrefix(joinPath("/"+a.key, rel, isDir), "/")
	return a
}

func (a s3Address) child(part string, isDir bool) address {
	if a.key += part; isDir {
		a.key += "/"
	}
	return a
}

// call runs one operation. It tries again, once each, with the bucket's region
// if the guess was wrong, and with new credentials if they have expired.
func (a s3Address) call(ctx context.Context, operation func(options func(*s3.Options)) error) error {
	for moved, renewed := false, false; ; {
		var used aws.Credentials
		renewer := a.service.credentials
		if renewer != nil {
			var err error
			if used, err = renewer.Retrieve(ctx); err != nil {
				return err
			}
		}
		var guess string
		err := operation(func(o *s3.Options) {
			if region, ok := a.service.regions.Load(a.bucket); ok {
				o.Region = region.(string)
			}
			guess = o.Region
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
		status := s3Status(failed)
		if renewer != nil && !renewed && slices.Contains(expiredCodes, status.detail) {
			renewer.expire(used)
			renewed = true
			continue
		}
		region := failed.Response.Header.Get(regionHeader)
		if !moved && region == "" && (status.code == http.StatusMovedPermanently || slices.Contains(wrongRegionCodes, status.detail)) {
			region = a.askRegion(ctx)
		}
		if moved || region == "" || region == guess {
			return status
		}
		a.service.regions.Store(a.bucket, region)
		moved = true
	}
}

const regionHeader = "X-Amz-Bucket-Region"

// S3's codes for errors that a client can mend.
var (
	expiredCodes     = []string{"ExpiredToken", "TokenRefreshRequired"}
	wrongRegionCodes = []string{"AuthorizationHeaderMalformed", "IllegalLocationConstraintException", "PermanentRedirect"}
)

// askRegion returns the bucket's region, or "". Even a refusal of HeadBucket names it.
func (a s3Address) askRegion(ctx context.Context) string {
	out, err := a.service.client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &a.bucket})
	if err == nil {
		return aws.ToString(out.BucketRegion)
	}
	if failed, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failed.HTTPStatusCode() != 0 {
		return failed.Response.Header.Get(regionHeader)
	}
	return ""
}

// s3Status keeps the error's code only, as its message may quote the request.
func s3Status(failed *smithyhttp.ResponseError) *statusError {
	var code string
	if api, ok := errors.AsType[smithy.APIError](failed); ok && api.ErrorCode() != strings.ReplaceAll(http.StatusText(failed.HTTPStatusCode()), " ", "") {
		code = api.ErrorCode()
	}
	return newStatusError(failed.Response.Response, code,
		"check the credentials, or pass --no-sign-request for a public bucket; without s3:ListBucket, S3 also answers so for an absent key")
}

func (a s3Address) get(ctx context.Context, want request) (*response, error) {
	ctx = context.WithValue(ctx, requestKey{}, want)
	if want.n == 0 && !want.whole {
		// Only a body says what is wrong with a request, and HEAD has none.
		if r, err := a.head(ctx); !hasStatus(err, http.StatusBadRequest) {
			return r, err
		}
	}
	in := &s3.GetObjectInput{Bucket: &a.bucket, Key: &a.key}
	if !want.whole {
		in.Range = aws.String(want.rangeHeader())
	}
	if want.unless != "" {
		in.IfNoneMatch = &want.unless
	}
	var out *s3.GetObjectOutput
	if err := a.call(ctx, func(options func(*s3.Options)) (err error) {
		out, err = a.service.client.GetObject(ctx, in, options)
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
	if err := a.call(ctx, func(options func(*s3.Options)) (err error) {
		out, err = a.service.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &a.bucket, Key: &a.key}, options)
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
