package cuda_test

import (
	"encoding/hex"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

func sharedFrom(t testing.TB, text string) (h cuda.IPCHandle) {
	t.Helper()
	if err := h.UnmarshalBinary(cudatest.Must(hex.DecodeString(text))(t)); err != nil {
		t.Fatal(err)
	}
	return h
}

func TestSharingWithAnotherProcess(t *testing.T) {
	r := cudatest.New(t)
	if text, child := os.LookupEnv("SHARED_BUFFER"); child {
		b := cudatest.Keep(cuda.OpenBuffer[uint32](r.Cu, sharedFrom(t, text)))(t)
		e := cudatest.Keep(r.Cu.OpenEvent(sharedFrom(t, os.Getenv("SHARED_EVENT"))))(t)
		r.OK(r.S.After(e))
		equal(t, cudatest.Download(r, b), 7, 7)
		r.OK(counting(r, b, 2)(r.S), r.S.Record(e), e.Wait(r.Ctx))
		return
	}
	cudatest.Upload[uint32](r, 0) // so that the next is not the first in the driver's block
	b := cudatest.Upload[uint32](r, 1, 2, 3, 4, 5)
	view := b.Slice(2, 4)
	buffer, err := view.Share()
	if isSoftware(r.Cu) {
		fails(t, err, errors.ErrUnsupported)
	}
	needHardware(t, r.Cu)
	e := cudatest.Keep(r.Cu.NewEvent(&cuda.EventOptions{Interprocess: true}))(t)
	r.OK(err, cuda.Fill(r.S, view, 7), r.S.Record(e))
	text := func(h cuda.IPCHandle) string { return hex.EncodeToString(cudatest.Must(h.MarshalBinary())(t)) }
	testenv.InOwnProcess(t, "SHARED_BUFFER="+text(buffer), "SHARED_EVENT="+text(cudatest.Must(e.Share())(t)))
	r.OK(r.S.After(e))
	equal(t, cudatest.Download(r, b), 1, 2, 9, 7, 5)

	if _, err := cuda.OpenBuffer[uint32](r.Cu, buffer); err == nil || !strings.Contains(err.Error(), "only another process") {
		t.Errorf("opening its own buffer: %v", err)
	}
	pool := cudatest.Keep(r.Cu.NewPool(nil))(t)
	fails(t, errOf(pooled(r, pool, r.S, 1).Share()), cuda.ErrInvalid, "only memory from Alloc")
}

// storedBuffer is version 1 of a handle: 12 bytes at offset 8, in elements of 4.
var storedBuffer = "6775737469706301" + "62" + strings.Repeat("ab", 64) + "0800000000000000" + "0c00000000000000" + "0400000000000000" + "fdcb4f54"

func TestStoredHandles(t *testing.T) {
	r := cudatest.New(t)
	h := sharedFrom(t, storedBuffer)
	data := cudatest.Must(h.MarshalBinary())(t)
	equal(t, []string{hex.EncodeToString(data)}, storedBuffer)
	fails(t, errOf(cuda.OpenBuffer[uint64](r.Cu, h)), cuda.ErrInvalid, "4 bytes", "uint64 has 8")
	fails(t, errOf(r.Cu.OpenEvent(h)), cuda.ErrInvalid, "OpenBuffer")
	fails(t, errOf(r.Cu.OpenEvent(cuda.IPCHandle{})), cuda.ErrInvalid, "empty")

	for i := range data {
		altered := slices.Clone(data)
		altered[i]++
		cause := cuda.ErrInvalid
		if i == len("gustipc") {
			cause = errors.ErrUnsupported
		}
		before := h
		fails(t, h.UnmarshalBinary(altered), cause)
		fails(t, h.UnmarshalBinary(data[:i]), cuda.ErrInvalid)
		equal(t, []cuda.IPCHandle{h}, before)
	}
}

func TestEventsThatCannotBeShared(t *testing.T) {
	r := cudatest.New(t)
	fails(t, errOf(r.Event().Share()), cuda.ErrInvalid, "Interprocess")
	fails(t, errOf(r.Cu.NewEvent(&cuda.EventOptions{Timed: true, Interprocess: true})), cuda.ErrInvalid, "both")
}
