package s3

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

func TestCredentialsAreRenewedBeforeTheyExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		loads, down := 0, false
		r := &renewer{load: func(context.Context) (aws.Credentials, error) {
			if loads++; down {
				return aws.Credentials{}, errors.New("the token service is busy")
			}
			return aws.Credentials{AccessKeyID: "id", SecretAccessKey: "secret", CanExpire: true, Expires: time.Now().Add(time.Hour)}, nil
		}}
		for _, step := range []struct {
			after       time.Duration
			down, fails bool
			loads       int
		}{
			{0, false, false, 1}, {54 * time.Minute, false, false, 1}, {2 * time.Minute, false, false, 2},
			{56 * time.Minute, true, false, 3}, {time.Second, true, false, 3}, {5 * time.Minute, true, true, 4}, {0, false, false, 5},
		} {
			time.Sleep(step.after)
			down = step.down
			if _, err := r.Retrieve(t.Context()); (err != nil) != step.fails || loads != step.loads || backend.IsPermanent(err) {
				t.Fatalf("%+v: got %v after %d loads", step, err, loads)
			}
		}
	})
}
