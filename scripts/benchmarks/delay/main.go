// Command delay stands before an HTTP/1.1 server on loopback and holds back each
// request that has no body. With -dir it is itself that server, for a folder of buckets.
//
// It prints its own address. For each line of input it then prints the requests
// and the bytes of answers since the line before, and it ends with its input.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

var requests, answered atomic.Int64

func main() {
	latency := flag.Duration("by", 30*time.Millisecond, "the added latency")
	server := flag.String("server", "", "its host and port")
	dir := flag.String("dir", "", "the folder to serve instead")
	flag.Parse()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	go func() {
		if *dir != "" {
			root, err := os.OpenRoot(*dir)
			if err == nil {
				err = http.Serve(listener, bucket(root, *latency))
			}
			log.Fatal(err)
		}
		for {
			client, err := listener.Accept()
			if err != nil {
				log.Fatal(err)
			}
			go forward(client, *server, *latency)
		}
	}()
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		fmt.Println(requests.Swap(0), answered.Swap(0))
	}
}

func forward(client net.Conn, address string, latency time.Duration) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		log.Print(err)
		return
	}
	defer server.Close()
	go func() {
		defer client.Close()
		_, _ = io.CopyBuffer(counter{client}, struct{ io.Reader }{server}, make([]byte, 256<<10))
	}()
	var request []byte
	for lines := bufio.NewReader(client); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		if request = append(request, line...); string(line) == "\r\n" {
			requests.Add(1)
			time.Sleep(latency)
			_, _ = server.Write(request) // a failure shows in the other direction
			request = request[:0]
		}
	}
}

type counter struct{ io.Writer }

func (c counter) Write(p []byte) (int, error) {
	answered.Add(int64(len(p)))
	return c.Writer.Write(p)
}
