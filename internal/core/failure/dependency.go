package failure

import "errors"

// ErrDependency means that a command failed because an earlier one did.
var ErrDependency = errors.New("a dependency failed")
