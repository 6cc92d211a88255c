package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

// bucket answers S3's GET and HEAD for the files below root, as a public bucket
// that may not be listed. It uses sendfile, since a real server's work is not
// done on its client's cores.
func bucket(root *os.Root, latency time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		time.Sleep(latency)
		if r.URL.Query().Has("list-type") {
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
			return
		}
		file, err := root.Open("." + r.URL.Path)
		var info os.FileInfo
		if err == nil {
			defer file.Close()
			info, err = file.Stat()
		}
		if err != nil || info.IsDir() {
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
			return
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("ETag", fmt.Sprintf(`"%x-%x"`, info.Size(), info.ModTime().UnixNano()))
		http.ServeContent(countedBody{w}, r, "", info.ModTime(), file)
	}
}

type countedBody struct{ http.ResponseWriter }

// ReadFrom is how ServeContent sends a body.
func (c countedBody) ReadFrom(body io.Reader) (int64, error) {
	n, err := io.Copy(c.ResponseWriter, body)
	answered.Add(n)
	return n, err
}
