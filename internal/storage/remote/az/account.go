package az

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"os"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
)

const (
	connectionVariable = "AZURE_STORAGE_CONNECTION_STRING"
	// What UseDevelopmentStorage=true stands for. The key is published, and is every emulator's.
	emulatorAccount  = "devstoreaccount1"
	emulatorKey      = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="
	emulatorEndpoint = "http://127.0.0.1:10000/" + emulatorAccount
)

// An account is where containers lie, and the secret that opens them, if there is one.
type account struct {
	name     string
	endpoint *url.URL // with no final slash and no secret
	key      []byte
	sas      string // a shared access signature, which is a query
}

// settings are an account as the user wrote it.
type settings struct{ name, endpoint, protocol, suffix, key, sas string }

// findAccount reads the variables of the Azure CLI, and those of fsspec's adlfs.
func findAccount() (account, error) {
	if text := variable(connectionVariable); text != "" {
		s, err := parseConnectionString(text)
		if err != nil {
			return account{}, err
		}
		return s.account(connectionVariable)
	}
	s := settings{
		name:     variable("AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"),
		endpoint: variable("AZURE_STORAGE_SERVICE_ENDPOINT"),
		key:      variable("AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY"),
		sas:      variable("AZURE_STORAGE_SAS_TOKEN"),
	}
	if s.name == "" && s.endpoint == "" {
		return account{}, fault.Usagef("az:// needs a storage account; set AZURE_STORAGE_ACCOUNT to its name, or set %s", connectionVariable)
	}
	return s.account("the AZURE_STORAGE_ variables")
}

// variable returns the first that is set. It drops the quotes that an env file or az's JSON output leaves.
func variable(names ...string) string {
	for _, name := range names {
		if value := strings.Trim(os.Getenv(name), "\ufeff \t\r\n\"'"); value != "" {
			return value
		}
	}
	return ""
}

func parseConnectionString(text string) (settings, error) {
	values := map[string]string{}
	for part := range strings.SplitSeq(text, ";") {
		name, value, ok := strings.Cut(part, "=")
		if !ok && strings.TrimSpace(part) != "" {
			return settings{}, fault.Usagef("%s: each part between semicolons must be Name=value; copy it again from the account's access keys", connectionVariable)
		}
		values[strings.ToLower(strings.TrimSpace(name))] = strings.TrimSpace(value)
	}
	if strings.EqualFold(values["usedevelopmentstorage"], "true") {
		return settings{name: emulatorAccount, endpoint: emulatorEndpoint, key: emulatorKey}, nil
	}
	s := settings{
		name: values["accountname"], endpoint: values["blobendpoint"], protocol: values["defaultendpointsprotocol"],
		suffix: values["endpointsuffix"], key: values["accountkey"], sas: values["sharedaccesssignature"],
	}
	if s.name == "" && s.endpoint == "" {
		return s, fault.Usagef("%s has neither AccountName nor BlobEndpoint; put it in quotes, as a shell ends a command at a semicolon", connectionVariable)
	}
	return s, nil
}

// account checks the settings. No error quotes a value, as any may be a misplaced secret.
func (s settings) account(from string) (a account, err error) {
	if a.name = strings.ToLower(s.name); len(a.name) > 24 || strings.Trim(a.name, "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
		return a, fault.Usagef("%s: the account's name must be at most 24 letters and digits, without .blob.core.windows.net", from)
	}
	a.endpoint, err = url.Parse(cmp.Or(s.endpoint, cmp.Or(s.protocol, "https")+"://"+a.name+".blob."+cmp.Or(s.suffix, "core.windows.net")))
	if err != nil || a.endpoint.Host == "" || a.endpoint.Scheme != "http" && a.endpoint.Scheme != "https" {
		return a, fault.Usagef("%s: the endpoint must be a URL such as https://ACCOUNT.blob.core.windows.net", from)
	}
	a.sas = cmp.Or(strings.TrimPrefix(s.sas, "?"), a.endpoint.RawQuery)
	a.endpoint = &url.URL{Scheme: a.endpoint.Scheme, Host: a.endpoint.Host, Path: strings.TrimRight(a.endpoint.Path, "/")}
	if query, err := url.ParseQuery(a.sas); a.sas != "" && (err != nil || !query.Has("sig") || strings.ContainsAny(a.sas, " \t\r\n#")) {
		return a, fault.Usagef("%s: the SAS token must be a URL's whole query, with its sig=; put it in quotes, as a shell ends a command at &", from)
	}
	if a.key, err = base64.StdEncoding.DecodeString(s.key); err != nil {
		return a, fault.Usagef("%s: the account's key is not Base64; copy it again, with the == at its end", from)
	}
	if len(a.key) > 0 && a.name == "" {
		return a, fault.Usagef("%s: a key needs the account's name too", from)
	}
	return a, nil
}
