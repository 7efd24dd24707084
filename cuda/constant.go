package cuda

import (
	"fmt"
	"slices"

	"github.com/gustgpu/gust/internal/core/failure"
)

// native returns the driver's value for one of this package's constants.
func native[N any, C ~uint8](table []N, c C) (n N, err error) {
	if int(c) >= len(table) {
		return n, failure.Invalidf("%d is no %T", c, c)
	}
	return table[c], nil
}

// constantOf is the inverse of [native]. A value that it does not know gives the
// first constant, which leaves the choice to the driver.
func constantOf[C ~uint8, N comparable](table []N, n N) C { return C(max(slices.Index(table, n), 0)) }

// nameOf is the String method of this package's constants.
func nameOf[C ~uint8](c C, names ...string) string {
	if int(c) >= len(names) {
		return fmt.Sprintf("%T(%d)", c, uint8(c))
	}
	return names[c]
}
