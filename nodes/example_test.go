package nodes_test

import (
	"fmt"
	"io/fs"
	"log"

	"github.com/arrayfs/arrayfs/nodes"
)

func ExampleOpen() {
	tree, err := nodes.Open([]string{"../testdata/sample/shapes.tar"}, nodes.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer tree.Close()

	caption, err := fs.ReadFile(tree, "samples/00000002/sample.txt")
	if err != nil {
		log.Panic(err)
	}
	pixels, err := fs.ReadFile(tree, "samples/00000002/sample.png.d/data.raw")
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%d bytes of RGB show %s", len(pixels), caption)
	// Output: 9216 bytes of RGB show a hexagon
}
