// Command reader opens, reads and closes the files named on its standard
// input, a line each, as fast as a C program would. It prints the seconds, the
// bytes and, with -check, the sum of the files' CRC-32s.
package main

import (
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	threads = flag.Int("threads", 1, "readers that share the list")
	check   = flag.Bool("check", false, "checksum what is read")
	skip    = flag.Int64("skip", 0, "bytes at the start of each file to leave out of the checksum")
)

func main() {
	flag.Parse()
	list, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	paths := strings.Split(strings.TrimSuffix(string(list), "\n"), "\n")
	var next, bytes, sum atomic.Int64
	var readers sync.WaitGroup
	start := time.Now()
	for range *threads {
		readers.Go(func() {
			buffer := make([]byte, 1<<20)
			for i := next.Add(1); i <= int64(len(paths)); i = next.Add(1) {
				size, crc, err := read(paths[i-1], buffer)
				if err != nil {
					log.Fatalf("%s: %v", paths[i-1], err)
				}
				bytes.Add(size)
				sum.Add(int64(crc))
			}
		})
	}
	readers.Wait()
	fmt.Println(time.Since(start).Seconds(), bytes.Load(), sum.Load())
}

// read calls the kernel directly, since os.Open also tries to poll the file.
func read(path string, buffer []byte) (size int64, crc uint32, err error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY, 0)
	if err != nil {
		return 0, 0, err
	}
	defer syscall.Close(fd)
	for {
		n, err := syscall.Read(fd, buffer)
		if n <= 0 {
			return size, crc, err
		}
		if *check {
			crc = crc32.Update(crc, crc32.IEEETable, buffer[min(max(*skip-size, 0), int64(n)):n])
		}
		size += int64(n)
	}
}
