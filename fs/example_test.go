package fs_test

import (
	"log"

	"github.com/arrayfs/arrayfs/fs"
	"github.com/arrayfs/arrayfs/nodes"
)

func ExampleMount() {
	tree, err := nodes.Open([]string{"train-{000..146}.tar"}, nodes.Options{})
	if err != nil {
		log.Fatal(err)
	}
	server, err := fs.Mount(tree, "/tmp/train", fs.Options{})
	if err != nil {
		log.Fatal(err)
	}
	<-server.Done() // until someone unmounts it
	tree.Close()
}
