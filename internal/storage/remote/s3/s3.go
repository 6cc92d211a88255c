// Package s3 reads s3:// URLs, from Amazon or from a service that speaks its protocol.
package s3

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/credential"
	"github.com/arrayfs/arrayfs/internal/storage/remote/rest"
)

// firstRegion is asked when none is configured, and names the right one.
const firstRegion = "us-east-1"

type service struct {
	client      *s3.Client
	credentials *credential.Renewer[aws.Credentials] // nil if requests are not signed
	endpoint    string                               // without secrets; empty for Amazon's
	payer       types.RequestPayer
	regions     sync.Map // of the buckets that lie elsewhere
}

// New reads the AWS configuration.
func New(o backend.Options) (backend.Service, error) {
	if u, err := url.Parse(o.EndpointURL); o.EndpointURL != "" && (err != nil || u.Host == "") {
		return nil, fault.Usagef("--endpoint-url needs a URL such as https://s3.example.org")
	}
	connections := new(connections)
	o.OnClose(connections.close)
	client := awshttp.NewBuildableClient().WithTransportOptions(rest.Tune, func(t *http.Transport) {
		// The SDK clones the transport, so its connections can be reached only as they are made.
		t.DialContext = connections.dialer(t.DialContext)
	})
	configure := func(ctx context.Context) (aws.Config, error) {
		return config.LoadDefaultConfig(ctx, config.WithDefaultRegion(firstRegion), config.WithLogger(logging.Nop{}), config.WithHTTPClient(client))
	}
	settings, err := configure(context.Background())
	if err != nil {
		return nil, fault.Usagef("cannot read the AWS configuration: %s", backend.Redact(err.Error()))
	}
	s := new(service)
	if o.RequestPayer {
		s.payer = types.RequestPayerRequester
	}
	if !o.NoSignRequest {
		s.credentials = newRenewer(configure)
	}
	s.client = s3.NewFromConfig(settings, func(c *s3.Options) {
		c.Retryer, c.RetryMaxAttempts = aws.NopRetryer{}, 0
		c.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		c.HTTPClient = encodingClient{c.HTTPClient}
		c.APIOptions = append(c.APIOptions, leaveOutAcceptEncoding)
		if c.Credentials = (aws.AnonymousCredentials{}); s.credentials != nil {
			c.Credentials = aws.CredentialsProviderFunc(s.credentials.Get)
		}
		if o.EndpointURL != "" {
			c.BaseEndpoint = &o.EndpointURL
		}
		c.UsePathStyle = c.BaseEndpoint != nil
		s.endpoint = backend.Redact(aws.ToString(c.BaseEndpoint))
	})
	return s, nil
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
	want, _ := r.Context().Value(requestKey{}).(backend.Range)
	r.Header.Set("Accept-Encoding", rest.AcceptEncoding(want))
	return c.HTTPClient.Do(r)
}

// A bucket's keys are taken as they are written.
type bucket struct {
	service    *service
	name, root string
}

func (s *service) Parse(location string) (backend.Store, string, error) {
	_, path, _ := strings.Cut(location, "://")
	name, key, _ := strings.Cut(path, "/")
	if name == "" || strings.ContainsAny(name, "@:*?[ ") {
		return nil, "", fault.Usagef("%s: write s3://BUCKET/KEY, with credentials in the environment or an AWS profile", backend.Redact(location))
	}
	return &bucket{s, name, "s3://" + name}, key, nil
}

func (b *bucket) Traits() backend.Traits {
	return backend.Traits{Root: b.root, Endpoint: b.service.endpoint, ListsAfter: true}
}

// call runs one operation. It tries again, once each, with the bucket's region
// if the guess was wrong, and with new credentials if they have expired.
func (b *bucket) call(ctx context.Context, operation func(options func(*s3.Options)) error) error {
	for moved, renewed := false, false; ; {
		var used aws.Credentials
		renewer := b.service.credentials
		if renewer != nil {
			var err error
			if used, err = renewer.Get(ctx); err != nil {
				return err
			}
		}
		var guess string
		err := operation(func(o *s3.Options) {
			if region, ok := b.service.regions.Load(b.name); ok {
				o.Region = region.(string)
			}
			guess = o.Region
		})
		failed, ok := errors.AsType[*smithyhttp.ResponseError](err)
		if !ok {
			if err != nil {
				return backend.Permanent(err) // No request was made.
			}
			return nil
		}
		if failed.HTTPStatusCode() < http.StatusMultipleChoices {
			return rest.WithoutURL(failed.Err)
		}
		code := errorCode(failed)
		if renewer != nil && !renewed && slices.Contains(expiredCodes, code) {
			renewer.Expire(ctx, used)
			renewed = true
			continue
		}
		region := failed.Response.Header.Get(regionHeader)
		if !moved && region == "" && (failed.HTTPStatusCode() == http.StatusMovedPermanently || slices.Contains(wrongRegionCodes, code)) {
			region = b.askRegion(ctx)
		}
		if moved || region == "" || region == guess {
			return statusError(failed.Response.Response, code)
		}
		b.service.regions.Store(b.name, region)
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
func (b *bucket) askRegion(ctx context.Context) string {
	out, err := b.service.client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &b.name})
	if err == nil {
		return aws.ToString(out.BucketRegion)
	}
	if failed, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failed.HTTPStatusCode() != 0 {
		return failed.Response.Header.Get(regionHeader)
	}
	return ""
}

// errorCode returns S3's word for an error, if that says more than its status.
// The error's message is left out, as it may quote the request.
func errorCode(failed *smithyhttp.ResponseError) string {
	if api, ok := errors.AsType[smithy.APIError](failed); ok && api.ErrorCode() != strings.ReplaceAll(http.StatusText(failed.HTTPStatusCode()), " ", "") {
		return api.ErrorCode()
	}
	return ""
}

func statusError(r *http.Response, code string) error {
	err := rest.StatusError(r, code, "check the credentials, or pass --no-sign-request for a public bucket or --request-payer for one that charges its readers; without s3:ListBucket, S3 also answers so for an absent key")
	switch code {
	case "NoSuchBucket":
		err.Kind = backend.NoStore
	case "RequestTimeout":
		err.Kind = backend.Busy
	}
	return err
}

func (b *bucket) ReadRange(ctx context.Context, key string, want backend.Range) (*backend.Response, error) {
	ctx = context.WithValue(ctx, requestKey{}, want)
	in := &s3.GetObjectInput{Bucket: &b.name, Key: &key, RequestPayer: b.service.payer}
	if !want.Whole {
		in.Range = aws.String(rest.RangeHeader(want))
	}
	if want.Unless != "" {
		in.IfNoneMatch = &want.Unless
	}
	var out *s3.GetObjectOutput
	if err := b.call(ctx, func(options func(*s3.Options)) (err error) {
		out, err = b.service.client.GetObject(ctx, in, options)
		return err
	}); err != nil {
		return nil, err
	}
	if isFolder(out.ContentType) {
		rest.Drain(out.Body)
		return nil, backend.ErrDirectory
	}
	return rest.NewResponse(rawResponse(out.ResultMetadata), out.Body)
}

func (b *bucket) Stat(ctx context.Context, key string) (backend.Version, error) {
	var out *s3.HeadObjectOutput
	switch err := b.call(ctx, func(options func(*s3.Options)) (err error) {
		out, err = b.service.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: &key, RequestPayer: b.service.payer}, options)
		return err
	}); {
	case backend.Is(err, backend.Refused): // Only a body says what is wrong with a request, and HEAD has none.
		return backend.StatByReading(ctx, b, key)
	case err != nil:
		return backend.Version{}, err
	case isFolder(out.ContentType):
		return backend.Version{}, backend.ErrDirectory
	}
	r, err := rest.NewResponse(rawResponse(out.ResultMetadata), http.NoBody)
	if err != nil {
		return backend.Version{}, err
	} else if r.Transcoded {
		return backend.StatByReading(ctx, b, key)
	}
	r.NoRanges = false
	return r.Version, nil
}

// isFolder recognises the empty objects that some tools leave for directories.
func isFolder(contentType *string) bool {
	kind, _, _ := strings.Cut(aws.ToString(contentType), ";")
	return kind == "application/x-directory" || kind == "httpd/unix-directory"
}

func rawResponse(m middleware.Metadata) *http.Response {
	return awsmiddleware.GetRawResponse(m).(*smithyhttp.Response).Response
}
