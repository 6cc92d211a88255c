package az

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/credential"
	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// This test and the next only read variables.
func TestAccountsAsUsersWriteThem(t *testing.T) {
	const usual = "https://me.blob.core.windows.net"
	for _, c := range []struct{ variables, endpoint, key, sas string }{
		{"CONNECTION_STRING=DefaultEndpointsProtocol=https;AccountName=me;AccountKey=aHVzaA==;EndpointSuffix=core.windows.net|ACCOUNT=other", usual, "hush", ""},
		{"CONNECTION_STRING=\"accountname = Me; ACCOUNTKEY=aHVzaA==;;\"\r\n", usual, "hush", ""},
		{"CONNECTION_STRING=AccountName=me;EndpointSuffix=core.chinacloudapi.cn", "https://me.blob.core.chinacloudapi.cn", "", ""},
		{"CONNECTION_STRING=BlobEndpoint=" + usual + "/;SharedAccessSignature=sv=1&sig=a%3D", usual, "", "sv=1&sig=a%3D"},
		{"ACCOUNT=me|KEY=aHVzaA==", usual, "hush", ""},
		{"ACCOUNT_NAME=me|ACCOUNT_KEY='aHVzaA=='", usual, "hush", ""},
		{"ACCOUNT=me|SAS_TOKEN=?sv=1&sig=a", usual, "", "sv=1&sig=a"},
		{"SERVICE_ENDPOINT=" + usual + "/?sv=1&sig=a", usual, "", "sv=1&sig=a"},
	} {
		setOnly(t, strings.Split(c.variables, "|")...)
		if a, err := findAccount(); err != nil || a.endpoint.String() != c.endpoint || string(a.key) != c.key || a.sas != c.sas {
			t.Errorf("%q gave %+v, %v", c.variables, a, err)
		}
	}
	setOnly(t, "CONNECTION_STRING=UseDevelopmentStorage=true")
	if a := must(findAccount()); a.endpoint.String() != "http://127.0.0.1:10000/devstoreaccount1" || len(a.key) != 64 {
		t.Errorf("the emulator's is %+v", a)
	}
}

func TestBadAccountsAreExplained(t *testing.T) {
	for variables, says := range map[string]string{
		"KEY=hush": "AZURE_STORAGE_ACCOUNT", "CONNECTION_STRING=hush": "Name=value", "CONNECTION_STRING=DefaultEndpointsProtocol=https": "quotes",
		"ACCOUNT=hush.example.org/": "letters and digits", "ACCOUNT=me|KEY=hush!": "Base64", "ACCOUNT=me|SAS_TOKEN=sv=hush": "sig=",
		"SERVICE_ENDPOINT=hush": "URL", "SERVICE_ENDPOINT=http://localhost:1|KEY=hush": "name", "SERVICE_ENDPOINT=http://localhost:1": "only over https",
	} {
		setOnly(t, strings.Split(variables, "|")...)
		if _, err := open("az://private", false); !errors.Is(err, fault.ErrUsage) || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gave %v", variables, err)
		}
	}
}

func TestAzuriteJudgesEachCredential(t *testing.T) {
	endpoint, sas, _ := strings.Cut(testenv.Server(t, "azure"), "?")
	own := must(parseConnectionString(os.Getenv(connectionVariable)))
	for _, c := range []struct {
		secret, container   string
		anonymous, accepted bool
	}{
		{"KEY=" + own.key, "private", false, true}, {"KEY=hush", "private", false, false},
		{"SAS_TOKEN=" + sas, "private", false, true}, {"SAS_TOKEN=" + strings.Replace(sas, "sig=", "sig=hush", 1), "private", false, false},
		{"KEY=hush", "public", true, true}, {"KEY=" + own.key, "private", true, false},
	} {
		setOnly(t, "SERVICE_ENDPOINT="+endpoint, "ACCOUNT="+own.name, c.secret)
		_, err := must(open("az://"+c.container, c.anonymous)).List(t.Context(), backend.Query{Prefix: "a +&é", Limit: 1})
		if (err == nil) != c.accepted || err != nil && (!backend.Is(err, backend.Denied) || strings.Contains(err.Error(), "hush")) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

func TestNoSecretFollowsARedirect(t *testing.T) {
	elsewhere := remotetest.NewProxy(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery+r.Referer()+r.Header.Get("Authorization") != "" {
			t.Errorf("%s came with %v", r.URL, r.Header)
		}
	}))
	server := remotetest.NewProxy(t, http.RedirectHandler(elsewhere.URL, http.StatusFound))
	for _, secret := range []string{"KEY=hush", "SAS_TOKEN=sig=hush"} {
		setOnly(t, "SERVICE_ENDPOINT="+server.URL, "ACCOUNT=me", secret)
		must(must(open("az://private", false)).Stat(t.Context(), "key"))
	}
}

func TestLogin(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer hush" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	get := func() (int, error) {
		a, client := must(findAccount()), &http.Client{Transport: server.Client().Transport}
		authorize, _, err := a.authorizer(false, client.Transport)
		credential.Attach(client, a.endpoint, must(authorize, err))
		r, err := client.Get(server.URL)
		if err != nil {
			return 0, err
		}
		return r.StatusCode, r.Body.Close()
	}
	setOnly(t, "SERVICE_ENDPOINT="+server.URL)
	if _, err := get(); !backend.IsPermanent(err) || !strings.Contains(err.Error(), "found no Azure credentials; run 'az login'") {
		t.Errorf("with none: %v", err)
	}

	// A stand-in for the Azure CLI is all that the SDK can find.
	bin := t.TempDir()
	must(0, os.WriteFile(filepath.Join(bin, "az"), []byte("#!/bin/sh\n"+`echo '{"accessToken": "hush", "expires_on": 4102444800}'`), 0o700))
	t.Setenv("PATH", bin)
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "AzureCLICredential")
	if status, err := get(); status != http.StatusOK {
		t.Errorf("after a login: %d, %v", status, err)
	}
}
