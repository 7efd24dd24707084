package failure

import "errors"

// Confine marks a fault of a software device, which spares the rest of the process.
func Confine(fault error) error { return Newf(errConfined, "%w", fault) }

var errConfined = errors.New("confined to its device")

// Recovery says what it takes to go on after a fault.
func Recovery(fault error) string {
	if errors.Is(fault, errConfined) {
		return "further work needs a new software device"
	}
	return "the process must restart"
}
