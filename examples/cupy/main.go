// Cupy lets Python in another process read a gust buffer where it lies, after
// waiting on its event. It needs a GPU, and python3 with CuPy.
package main

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/hex"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"sync/atomic"

	"github.com/gustgpu/gust/cuda"
)

//go:embed reader.py
var reader string

func main() {
	dev, err := cuda.DeviceAt(0)
	if err != nil {
		log.Fatal(err)
	}
	sum, err := share(context.Background(), dev)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("CuPy's sum is", sum)
}

// share fills 1,000 elements with 1.5, and returns what Python makes of them.
func share(ctx context.Context, dev *cuda.Device) (sum string, err error) {
	cu, err := dev.PrimaryContext()
	if err != nil {
		return "", err
	}
	defer cu.Close()
	s, err1 := cu.NewStream(nil)
	filled, err2 := cu.NewEvent(&cuda.EventOptions{Interprocess: true})
	whole, err3 := cuda.Alloc[float32](cu, 4096)
	gate, err4 := cuda.AllocPinned[uint32](cu, 1)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return "", err
	}
	defer filled.Close() // not before Python has ended
	defer whole.Close()
	defer gate.Close()
	part := whole.Slice(100, 1100)

	// The gate stands for long work: the fill comes only once Python waits for it.
	open := func() { atomic.StoreUint32(&gate.Data()[0], 1) }
	defer open()
	err = errors.Join(cuda.Fill(s, whole, -1), s.Values(cuda.AwaitValue(gate, cuda.Equal, 1)), cuda.Fill(s, part, 1.5), s.Record(filled))
	buffer, err1 := inHex(part.Share())
	event, err2 := inHex(filled.Share())

	python := exec.CommandContext(ctx, "python3", "-c", reader, buffer, event)
	python.Stderr = os.Stderr
	out, err3 := python.StdoutPipe()
	if err := errors.Join(err, err1, err2, err3); err != nil {
		return "", err
	}
	if err := python.Start(); err != nil {
		return "", err
	}
	for lines := bufio.NewScanner(out); lines.Scan(); open() {
		sum = lines.Text()
	}
	return sum, python.Wait()
}

func inHex(h cuda.IPCHandle, err error) (string, error) {
	if err != nil {
		return "", err
	}
	data, err := h.MarshalBinary()
	return hex.EncodeToString(data), err
}
