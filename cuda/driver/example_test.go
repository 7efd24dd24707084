package driver_test

import (
	"errors"
	"log"

	"github.com/gustgpu/gust/cuda/driver"
)

// freeMemory returns the free bytes of the first device.
func freeMemory() (free uint64, err error) {
	lib, err := driver.Load()
	if err != nil {
		return 0, err
	}
	if err := lib.Init(0); err != nil {
		return 0, err
	}
	dev, err := lib.DeviceGet(0)
	if err != nil {
		return 0, err
	}
	cu, err := lib.DevicePrimaryCtxRetain(dev)
	if err != nil {
		return 0, err
	}
	free, _, err = lib.In(cu).MemGetInfo()
	return free, errors.Join(err, lib.DevicePrimaryCtxRelease(dev))
}

func Example() {
	if free, err := freeMemory(); err != nil {
		log.Print("no GPU: ", err)
	} else {
		log.Printf("%d MiB free", free>>20)
	}
}
