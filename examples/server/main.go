// Server answers HTTP requests with a GPU, or with the CPU where there is none. Each
// request has a deadline, and one that misses it disturbs no other.
//
// Usage:
//
//	server [-device D] [-requests 500]
//	server [-device D] -listen localhost:8080
//
// The first form sends itself that many requests at once, on loopback, and checks
// every answer. The second serves until it is interrupted:
//
//	curl 'localhost:8080/score?timeout=50ms' -d '[1, 2, 3, 4, 5, 6, 7, 8]'
//	curl 'localhost:8080/score?priority=high' -d '[1, 2, 3, 4, 5, 6, 7, 8]'
//	curl localhost:8080/stats
//
// Start reading at model.go.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/gustgpu/gust"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("server: ")
	device := flag.String("device", "any", "the device's `name`, such as cuda:0 or cpu")
	listen := flag.String("listen", "", "serve on this `address` until interrupted")
	requests := flag.Int("requests", 500, "without -listen, the `number` of requests that it sends itself at once")
	flag.Parse()
	if flag.NArg() > 0 || *requests < 1 || *requests > maxRequests {
		log.Fatalf("usage: server [-device D] [-listen ADDRESS | -requests 1 to %d]", maxRequests)
	}
	if err := run(os.Stdout, *device, *listen, *requests); err != nil {
		log.Fatal(err)
	}
}

func run(report io.Writer, device, address string, requests int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dev, err := gust.Open(device)
	if err != nil {
		return err
	}
	defer dev.Close()
	m, err := newModel(ctx, dev)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", cmp.Or(address, "127.0.0.1:0"))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: routes(m), ReadTimeout: time.Minute}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	url := "http://" + listener.Addr().String()
	fmt.Fprintf(report, "device     %s\nserving    %s\n", dev.Info().Name, url)

	if address != "" {
		select {
		case err = <-failed:
		case <-ctx.Done():
		}
		return err
	}
	start := time.Now()
	answered, late, err := load(ctx, url, requests, nil)
	if err == nil {
		fmt.Fprintf(report, "answered   %d in %v, each as plain Go would\ntimed out  %d, of the %d that had under 2 ms\n",
			answered, time.Since(start).Round(time.Millisecond), late, requests/hurriedShare)
	}
	return err
}
