// Command hubserver serves a folder on loopback as a dataset of the Hugging Face Hub.
//
// It prints its own address, and reads the URL by which its CDN is reached, such as that
// of a second delay. For each further line of input it prints the calls of the API and
// the resolves since the line before, and it ends with its input.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"

	"github.com/arrayfs/arrayfs/internal/storage/remote/hub/hubtest"
)

func main() {
	name := flag.String("name", "org/name", "the dataset's name")
	folder := flag.String("folder", ".", "its files")
	flag.Parse()
	hub := hubtest.New("")
	if _, err := hub.Push("datasets/"+*name, "main", hubtest.Public, os.DirFS(*folder)); err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	input := bufio.NewScanner(os.Stdin)
	input.Scan()
	hub.CDN = input.Text()
	go func() { log.Fatal(http.Serve(listener, hub)) }()
	for input.Scan() {
		fmt.Println(hub.Requests(hubtest.API), hub.Requests(hubtest.Resolvers))
	}
}
