package az

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/credential"
)

const (
	storageScope = "https://storage.azure.com/.default"
	loginAdvice  = "run 'az login', set AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN, or pass --no-sign-request for a public container"
)

// authorizer picks how requests are authorized, and returns the advice that goes with a refusal.
func (a account) authorizer(anonymous bool, transport http.RoundTripper) (_ credential.Authorizer, advice string, _ error) {
	switch {
	case anonymous:
		return func(r *http.Request, next http.RoundTripper) (*http.Response, error) { return next.RoundTrip(r) },
			"the request had no credentials, so the container must exist and be public", nil
	case len(a.key) > 0:
		return a.withKey, "check the account's key, whether the account allows keys, and this machine's clock", nil
	case a.sas != "":
		return a.withSAS, "check that the SAS token has not expired, and that it may read and list this container", nil
	case a.endpoint.Scheme != "https":
		return nil, "", fault.Usagef("%s: a login is sent only over https; give the account's key or a SAS token, or pass --no-sign-request", a.endpoint)
	}
	return credential.Bearer(login(&http.Client{Transport: transport}), func(token string, h http.Header) { h.Set("Authorization", "Bearer "+token) }),
		"check that the login has the role Storage Blob Data Reader, which even an owner needs", nil
}

func (a account) withSAS(r *http.Request, next http.RoundTripper) (*http.Response, error) {
	r.URL.RawQuery = strings.TrimPrefix(r.URL.RawQuery+"&"+a.sas, "&")
	return next.RoundTrip(r)
}

// withKey signs a request of this package, which has no body and one value for each parameter. See
// https://learn.microsoft.com/rest/api/storageservices/authorize-with-shared-key.
func (a account) withKey(r *http.Request, next http.RoundTripper) (*http.Response, error) {
	r.Header.Set("X-Ms-Date", time.Now().UTC().Format(http.TimeFormat))
	lines := []string{r.Method}
	for _, name := range []string{
		"Content-Encoding", "Content-Language", "Content-Length", "Content-MD5", "Content-Type", "Date",
		"If-Modified-Since", "If-Match", "If-None-Match", "If-Unmodified-Since", "Range",
	} {
		lines = append(lines, r.Header.Get(name))
	}
	lines = append(lines, "x-ms-date:"+r.Header.Get("X-Ms-Date"), "x-ms-version:"+r.Header.Get("X-Ms-Version"), "/"+a.name+r.URL.EscapedPath())
	query := r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		lines = append(lines, name+":"+query.Get(name))
	}
	signature := hmac.New(sha256.New, a.key)
	signature.Write([]byte(strings.Join(lines, "\n")))
	r.Header.Set("Authorization", "SharedKey "+a.name+":"+base64.StdEncoding.EncodeToString(signature.Sum(nil)))
	return next.RoundTrip(r)
}

// login gets tokens from the SDK's usual chain. It is made anew each time, or it would give a refused token again.
func login(client *http.Client) credential.Load[string] {
	return func(ctx context.Context) (string, time.Time, error) {
		var token azcore.AccessToken
		chain, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: azcore.ClientOptions{Transport: client}})
		if err == nil {
			token, err = chain.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{storageScope}})
		}
		if err == nil || ctx.Err() != nil {
			return token.Token, token.ExpiresOn, err
		}
		// The SDK has already tried again where that may help.
		cause := "found no Azure credentials"
		if _, refused := errors.AsType[*azidentity.AuthenticationFailedError](err); refused {
			cause = "cannot log in to Azure"
		}
		return "", time.Time{}, backend.Permanent(fmt.Errorf("%s; %s (%s)", cause, loginAdvice, strings.Join(strings.Fields(err.Error()), " ")))
	}
}
