package levelzero

import (
	"errors"
	"sync"
	"time"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/hosttime"
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

// watchdog says when the device was last found to be working.
type watchdog struct {
	sync.Mutex
	checked time.Time
}

// checkInterval keeps the system calls behind zeDeviceGetStatus out of short waits.
const checkInterval = 500 * time.Millisecond

// query reports whether an event is signalled. Intel's driver does not notice a hang there, and
// the event would stay pending for ever. So query also asks now and then whether the device is lost.
func (d *device) query(event ze.EventHandle) (bool, error) {
	passed, err := ready(d.lib.EventQueryStatus(event))
	if passed || err != nil {
		return passed, err
	}
	w := &d.watchdog
	w.Lock()
	defer w.Unlock()
	if hosttime.Since(w.checked) < checkInterval {
		return false, nil
	}
	if err := d.lib.DeviceGetStatus(d.handle); errors.Is(err, failure.ErrDeviceLost) {
		return false, err
	}
	w.checked = hosttime.Now()
	return false, nil
}
