package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda/soft"
)

// open opens the device of a run. The caller calls unwatch when it has finished with the device.
func (f *runFlags) open(ctx context.Context, c *code) (dev *gust.Device, unwatch func(), err error) {
	if !f.check && f.seed == 0 {
		dev, err = c.open(f.device)
		return dev, func() {}, err
	}
	name := strings.ToLower(strings.TrimSpace(f.device))
	if name != "any" && name != "soft" {
		return nil, nil, fmt.Errorf("--check and --seed need the software device, and --device is %q", f.device)
	}
	if c.runtimes != nil {
		return nil, nil, fmt.Errorf("--check and --seed need the software device, which cannot run %s", c.path)
	}
	if c.compile != nil {
		c.compile.LineInfo = true
	}
	software, err := soft.New(&soft.Options{Check: f.check, Seed: f.seed})
	if err != nil {
		return nil, nil, err
	}
	cu, err := software.PrimaryContext()
	if err != nil {
		return nil, nil, err
	}
	defer cu.Close()
	if dev, err = gust.FromCUDA(cu); err != nil {
		return nil, nil, err
	}
	// The run's work is all in one order, so no later work can end a kernel's wait. Calling
	// Settle tells the device so, and lets it report such a wait as a deadlock.
	control, _ := soft.ControlOf(software)
	ctx, unwatch = context.WithCancel(ctx)
	go func() {
		for control.Settle(ctx) == nil && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
	}()
	return dev, unwatch, nil
}
