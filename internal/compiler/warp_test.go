package compiler

import (
	"fmt"
	"strings"
	"testing"
)

func TestLanesExchangeNoAddresses(t *testing.T) {
	t.Parallel()
	const declarations = `var _, _, _ = fmt.Sprint, atomic.AddInt32, unsafe.Sizeof(0)`
	bodies := []string{
		"*kernel.Shuffle(&x[n], 0) = 1",
		"x[0] = int32(kernel.Match(y))",
		"x[0] = kernel.WarpReduce([1][]int32{y}, func(a, _ [1][]int32) [1][]int32 { return a })[0][0]",
	}
	_, err := compileAll(loadBodies(t, declarations, bodies))
	if strings.Count(fmt.Sprint(err), "which holds an address; exchange an index") != len(bodies) {
		t.Errorf("got %v", err)
	}
}
