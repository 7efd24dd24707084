//go:build linux && cgo

// Benchmark-gorgonia is the peer gorgonia.org/cu. The benchmark starts it, and the
// benchmark's type peer describes the requests.
//
//	benchmark-gorgonia [-ctx]
//
// It calls the package's functions on locked threads, or with -ctx goes through a Ctx,
// which any goroutine may use. Building it needs the headers of CUDA 12.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"
)

type server struct {
	*binding
	own func(n int)
}

func main() {
	safe := flag.Bool("ctx", false, "use a Ctx instead of locked threads")
	flag.Parse()
	if !*safe {
		runtime.LockOSThread()
	}
	var s server
	requests := bufio.NewScanner(os.Stdin)
	for requests.Scan() {
		request, args, _ := strings.Cut(requests.Text(), " ")
		var answer string
		switch request {
		case "open":
			answer = s.open(args, *safe)
		case "prepare":
			answer = s.prepare(args)
		case "verify":
			answer = fmt.Sprint(s.result(rigRun), s.result(s.own))
		case "turn":
			answer = s.turn(args)
		}
		fmt.Fprintln(answers, "ok", answer)
	}
}

var answers = os.NewFile(3, "answers")

// check ends the program on an error, as the benchmark would once it had the answer.
func check(err error) {
	if err != nil {
		fmt.Fprintln(answers, "error", strings.ReplaceAll(err.Error(), "\n", " "))
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (s *server) open(args string, safe bool) (version string) {
	var largest int
	must(fmt.Sscan(args, &largest))
	openRig(largest)
	s.binding = newBinding(safe)
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "gorgonia.org/cu" {
				return module.Version
			}
		}
	}
	return "unknown"
}

func (s *server) prepare(args string) string {
	var name string
	var size, detail int
	must(fmt.Sscan(args, &name, &size, &detail))
	s.own = s.task(name, size, detail)
	if s.own == nil {
		return "false"
	}
	prepareRig(name, size, detail)
	rigSettle()
	return "true"
}

// batch returns the nanoseconds that n operations take.
func (s *server) batch(run func(n int), n int) int64 {
	rigArm()
	if s.arm != nil {
		s.arm()
	}
	defer rigSettle()
	start := time.Now()
	run(n)
	return int64(time.Since(start))
}

func (s *server) result(run func(n int)) uint64 {
	s.batch(run, 1)
	return rigTake()
}

func (s *server) turn(args string) string {
	var n, warm int
	var ownFirst bool
	must(fmt.Sscan(args, &n, &warm, &ownFirst))
	rigWake()
	var c, own int64
	for _, n := range []int{warm, n} {
		switch {
		case n == 0:
		case ownFirst:
			own, c = s.batch(s.own, n), s.batch(rigRun, n)
		default:
			c, own = s.batch(rigRun, n), s.batch(s.own, n)
		}
	}
	return fmt.Sprint(c, own)
}
