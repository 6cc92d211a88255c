package credential

import (
	"os"
	"path/filepath"
)

// pathVariables name files that are read again at each renewal.
var pathVariables = []string{
	"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CA_BUNDLE",
	"AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_CONFIG_DIR", "AZURE_FEDERATED_TOKEN_FILE",
	"GOOGLE_APPLICATION_CREDENTIALS",
}

// AnchorPaths makes the environment's paths of credentials absolute, for a
// process that is about to leave its working directory.
func AnchorPaths() {
	for _, name := range pathVariables {
		path := os.Getenv(name)
		if absolute, err := filepath.Abs(path); err == nil && path != "" && !filepath.IsAbs(path) {
			os.Setenv(name, absolute)
		}
	}
}
