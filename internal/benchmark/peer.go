//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A peer is another binding, in a process of its own that runs in the folder from [unpack].
// It reads a request from its standard input, and answers with a line on descriptor 3, where
// no library prints:
//
//	open LARGEST                  ok VERSION
//	prepare TASK SIZE DETAIL      ok true, or ok false if it cannot do that
//	verify                        ok DIGEST DIGEST          of C's result and its own
//	turn N WARM OWN-FIRST         ok NANOSECONDS NANOSECONDS
//
// Any answer may be "error" and the cause. Between requests it has nothing in flight.
type peer struct {
	name, title string
	command     []string

	folder, version string
	startsLeft      int // how many more times it may be started
	process         *exec.Cmd
	requests        io.WriteCloser
	pipe            *os.File
	answers         *bufio.Reader
}

const (
	// The first import of a large package may wait for a slow disk.
	openPatience = 90 * time.Second
	patience     = 20 * time.Second
)

func peersNamed(list string) (chosen []*peer, _ error) {
	all := []*peer{
		{name: "cuda.core", title: "cuda.core", command: []string{"python3", "with_cuda_core.py"}},
		{name: "cupy", title: "CuPy", command: []string{"python3", "with_cupy.py"}},
		{name: "gorgonia", title: "gorgonia/cu, locked", command: []string{"benchmark-gorgonia"}},
		{name: "gorgonia-ctx", title: "gorgonia/cu, `Ctx`", command: []string{"benchmark-gorgonia", "-ctx"}},
	}
	if list == "all" {
		return all, nil
	}
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		i := slices.IndexFunc(all, func(p *peer) bool { return p.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no peer %q: give all, or some of cuda.core,cupy,gorgonia,gorgonia-ctx", name)
		}
		chosen = append(chosen, all[i])
		all = slices.Delete(all, i, i+1)
	}
	return chosen, nil
}

// startAll starts the peers together, since starting is mostly imports and page faults.
// One that does not start stays as a column of dashes.
func startAll(peers []*peer, folder string) {
	var wg sync.WaitGroup
	for _, p := range peers {
		p.folder, p.startsLeft = folder, 6
		wg.Go(func() {
			if err := p.start(); err != nil {
				fmt.Fprintf(os.Stderr, "%s is absent: %v\n", p.title, err)
				p.version, p.startsLeft = "absent", 0
			}
		})
	}
	wg.Wait()
}

func (p *peer) start() error {
	p.startsLeft--
	pipe, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	process := exec.Command(p.command[0], p.command[1:]...)
	process.Dir, process.Stdout, process.Stderr, process.ExtraFiles = p.folder, os.Stderr, os.Stderr, []*os.File{theirs}
	p.requests, err = process.StdinPipe()
	if err == nil {
		err = process.Start()
	}
	_ = theirs.Close() // Otherwise a read would not notice that the peer has exited.
	if err != nil {
		return errors.Join(err, pipe.Close())
	}
	p.process, p.pipe, p.answers = process, pipe, bufio.NewReader(pipe)
	p.version, err = p.ask(openPatience, "open", largest)
	return err
}

// stop kills the process, which has nothing to save and may be stuck.
func (p *peer) stop() {
	if p.process != nil {
		_ = p.process.Process.Kill()
		_ = p.process.Wait()
		_ = p.pipe.Close()
		p.process = nil
	}
}

// ask stops the peer on any failure, which may have left work in flight or a broken context.
func (p *peer) ask(patience time.Duration, request ...any) (string, error) {
	_, err := fmt.Fprintln(p.requests, request...)
	var line string
	if err = errors.Join(err, p.pipe.SetReadDeadline(time.Now().Add(patience))); err == nil {
		line, err = p.answers.ReadString('\n')
	}
	answer, ok := strings.CutPrefix(strings.TrimSpace(line), "ok ")
	if err == nil && ok {
		return answer, nil
	}
	process := p.process
	p.stop()
	if err != nil {
		return "", fmt.Errorf("%v: no answer (%w), and it ended with %v", request[0], err, process.ProcessState)
	}
	return "", fmt.Errorf("%v: %s", request[0], strings.TrimPrefix(answer, "error "))
}

// prepare reports whether the peer can do a row, and verifies its result.
func (p *peer) prepare(r *row) (able bool, err error) {
	if r.task.name == "" || p.version == "absent" {
		return false, nil
	}
	if p.process == nil {
		if p.startsLeft == 0 {
			return false, errors.New("it has failed too often to be started again")
		}
		if err := p.start(); err != nil {
			return false, err
		}
	}
	answer, err := p.ask(openPatience, "prepare", r.task.name, r.task.size, r.task.detail)
	if err != nil {
		return false, err
	}
	able, err = strconv.ParseBool(answer)
	if !able || r.take == nil {
		return able, err
	}
	var c, own uint64
	answer, err = p.ask(patience, "verify")
	if err == nil {
		_, err = fmt.Sscan(answer, &c, &own)
	}
	if err == nil {
		err = r.agree(c, own)
	}
	return err == nil, err
}

func (p *peer) turn(t turn) (c, own float64, err error) {
	answer, err := p.ask(patience, "turn", t.n, t.warm, t.ownFirst)
	if err == nil {
		_, err = fmt.Sscan(answer, &c, &own)
	}
	return c, own, err
}
