package s3

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/credential"
)

// newRenewer gets credentials from the SDK's usual chain, which configure makes anew each time.
func newRenewer(configure func(context.Context) (aws.Config, error)) *credential.Renewer[aws.Credentials] {
	return credential.NewRenewer(func(ctx context.Context) (found aws.Credentials, expires time.Time, err error) {
		settings, err := configure(ctx)
		if err == nil {
			found, err = settings.Credentials.Retrieve(ctx)
		}
		if err != nil {
			err = backend.Permanent(fmt.Errorf("found no AWS credentials; set AWS_PROFILE or AWS_ACCESS_KEY_ID, or pass --no-sign-request for a public bucket (%w)", err))
		} else if found.CanExpire {
			expires = found.Expires
		}
		return found, expires, err
	})
}
