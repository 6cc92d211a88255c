package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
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
			if _, err := r.Retrieve(t.Context()); (err != nil) != step.fails || loads != step.loads || err != nil && !worthRetrying(err, true) {
				t.Fatalf("%+v: got %v after %d loads", step, err, loads)
			}
		}
	})
}

func TestAnExpiredTokenIsReplacedFromTheUsersFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "credentials")
	write := func(token string) {
		if err := os.WriteFile(file, fmt.Appendf(nil, "[default]\naws_access_key_id=id\naws_secret_access_key=secret\naws_session_token=%s\n", token), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	store := mockS3(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Security-Token") == "old" {
			s3Error(w, http.StatusBadRequest, "ExpiredToken")
		} else {
			flatBucket{"file": "hello"}.ServeHTTP(w, r)
		}
	})
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	write("old")
	if _, err := store.Locate(t.Context(), "s3://bucket/file"); err == nil || !strings.Contains(err.Error(), "ExpiredToken") {
		t.Errorf("got %v", err)
	}
	write("new")
	must(store.Locate(t.Context(), "s3://bucket/file"))
}
