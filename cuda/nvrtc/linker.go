package nvrtc

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/guard"
	"github.com/gustgpu/gust/internal/native/nvjitlinkapi"
)

// ErrNoLinker means that nvJitLink is not installed, or cannot be loaded.
var ErrNoLinker = errors.New("no usable nvJitLink library")

// LinkerInfo describes an installed nvJitLink.
type LinkerInfo struct {
	_ [0]func()

	Path string
	// Version has the minor version 0 if the library is too old to report one.
	Version cuda.Version
}

// Linker loads nvJitLink and describes it. Where CUDA 13 and 12 are both installed
// it describes the newer, and links use the older only for a driver that needs it.
func Linker() (LinkerInfo, error) {
	l, err := chooseLinker(nil)
	if err != nil {
		return LinkerInfo{}, fmt.Errorf("nvrtc: %w", err)
	}
	return l.LinkerInfo, nil
}

type linker struct {
	LinkerInfo
	api *nvjitlinkapi.Lib
}

// linkers holds a loader for each major version, newest first.
var linkers = []func() (*linker, error){
	sync.OnceValues(func() (*linker, error) { return loadLinker(13) }),
	sync.OnceValues(func() (*linker, error) { return loadLinker(12) }),
}

func loadLinker(major int) (*linker, error) {
	api, err := nvjitlinkapi.Load(major)
	if err != nil {
		return nil, err
	}
	_, minor, _ := api.Version() // early releases of CUDA 12 lack nvJitLinkVersion
	return &linker{LinkerInfo{Path: api.Path(), Version: cuda.Version{Major: major, Minor: int(minor)}}, api}, nil
}

// chooseLinker returns the newest linker whose code a driver of that version can
// load. Nil stands for any driver.
func chooseLinker(driver *cuda.Version) (*linker, error) {
	return firstUsable(linkers, ErrNoLinker, "libnvjitlink", func(l *linker) error {
		if driver == nil || l.Version.Major <= driver.Major {
			return nil
		}
		return failure.Newf(errors.ErrUnsupported, "nvJitLink %v (%s) makes code that a driver for CUDA %v cannot load: update the driver, or install nvJitLink %d",
			l.Version, l.Path, *driver, driver.Major)
	})
}

// linkerThread is the one thread that every link runs on. When nvJitLink refuses a
// cubin it keeps its own lock, and links on any other thread would then hang for good.
var linkerThread struct {
	sync.Mutex
	work chan func()
}

// onLinkerThread starts f once the links before it are over, unless ctx ends first.
func onLinkerThread(ctx context.Context, f func()) error {
	work, err := linkerWork()
	if err != nil {
		return err
	}
	select {
	case work <- f:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func linkerWork() (chan<- func(), error) {
	linkerThread.Lock()
	defer linkerThread.Unlock()
	if linkerThread.work == nil {
		work := make(chan func())
		err := guard.StartOnBigStack(func() {
			for f := range work {
				f()
			}
		})
		if err != nil {
			return nil, err
		}
		linkerThread.work = work
	}
	return linkerThread.work, nil
}
