package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/gustgpu/gust/gusttest"
)

func TestMain(m *testing.M) {
	if isConsumer() {
		main()
		return
	}
	m.Run()
}

func TestTheConsumerSeesEachItem(t *testing.T) {
	var out strings.Builder
	dev := gusttest.CUDADevice(t)
	err := run(t.Context(), dev, &out)
	if dev.Lib().Path() == "" && errors.Is(err, errors.ErrUnsupported) {
		t.Skip("needs a GPU: ", err)
	}
	if want := "item 0 has the mean 1\nitem 1 has the mean 2\nitem 2 has the mean 3\n"; err != nil || out.String() != want {
		t.Errorf("got %q and %v, want %q", &out, err, want)
	}
}
