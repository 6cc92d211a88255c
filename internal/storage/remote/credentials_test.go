package remote

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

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
