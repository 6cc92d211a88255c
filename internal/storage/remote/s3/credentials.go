package s3

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

// renewalMargin is how long before they expire credentials are renewed. It
// covers a service whose clock is ahead, and a token service that is down.
const renewalMargin = 5 * time.Minute

// A renewer keeps AWS credentials valid. The SDK's cache can renew early too,
// but it then fails while the old ones would still work, and asks again for
// each request if the new ones last less than its margin.
type renewer struct {
	// load gets credentials afresh, and so reads the user's files again.
	load func(context.Context) (aws.Credentials, error)

	mu      sync.Mutex
	current aws.Credentials
	due     time.Time // of the next renewal; zero if there need be none
	refused bool      // the service has called current expired
}

// Retrieve implements aws.CredentialsProvider.
func (r *renewer) Retrieve(ctx context.Context) (aws.Credentials, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	usable := r.current.HasKeys() && !r.refused && !r.current.Expired()
	if usable && (r.due.IsZero() || time.Now().Before(r.due)) {
		return r.current, nil
	}
	switch renewed, err := r.load(ctx); {
	case err == nil:
		r.current, r.refused = renewed, false
	case !r.current.HasKeys():
		return aws.Credentials{}, backend.Permanent(fmt.Errorf("found no AWS credentials; set AWS_PROFILE or AWS_ACCESS_KEY_ID, or pass --no-sign-request for a public bucket (%w)", err))
	case !usable:
		return aws.Credentials{}, fmt.Errorf("cannot renew the AWS credentials: %w", err)
	}
	if r.due = (time.Time{}); r.current.CanExpire {
		r.due = r.current.Expires.Add(-min(renewalMargin, time.Until(r.current.Expires)/2))
	}
	return r.current, nil
}

// expire notes that the service has refused credentials as too old.
func (r *renewer) expire(used aws.Credentials) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refused = r.refused || r.current.SessionToken == used.SessionToken
}
