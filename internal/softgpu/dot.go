package softgpu

import (
	"bytes"
	"fmt"
	"os"

	"github.com/gustgpu/gust/cuda/driver"
)

var nodeTitles = map[driver.GraphNodeType]string{
	driver.GraphNodeTypeKernel:      "KERNEL",
	driver.GraphNodeTypeMemcpy:      "MEMCPY",
	driver.GraphNodeTypeMemset:      "MEMSET",
	driver.GraphNodeTypeHost:        "HOST",
	driver.GraphNodeTypeGraph:       "GRAPH",
	driver.GraphNodeTypeEmpty:       "EMPTY",
	driver.GraphNodeTypeWaitEvent:   "EVENT_WAIT",
	driver.GraphNodeTypeEventRecord: "EVENT_RECORD",
	driver.GraphNodeTypeMemAlloc:    "MEM_ALLOC",
	driver.GraphNodeTypeMemFree:     "MEM_FREE",
	driver.GraphNodeTypeBatchMemOp:  "BATCH_MEM_OP",
	driver.GraphNodeTypeConditional: "CONDITIONAL",
}

func (n *node) label(verbose bool) string {
	title, details := nodeTitles[n.command.nodeType()], ""
	switch c := n.command.(type) {
	case *launch:
		title += "\n" + c.function.kernel.Name
		details = fmt.Sprintf("grid %v, block %v, %d bytes shared", c.Grid, c.Block, c.DynamicShared)
	case *transfer:
		details = fmt.Sprintf("%dx%dx%d bytes from %#x to %#x", c.width, c.height, c.depth, c.src.addr, c.dst.addr)
	case *fill:
		details = fmt.Sprintf("%dx%d times %#x at %#x", c.Width, c.Height, c.Value, c.Dst)
	case batch:
		details = fmt.Sprintf("%d operations", len(c.items))
	case *graphAllocation:
		details = fmt.Sprintf("%d bytes at %#x", c.region.size, c.region.base)
	case graphFree:
		details = fmt.Sprintf("%#x", c.allocation.region.base)
	case conditional:
		title += "\n" + [...]string{driver.GraphCondTypeIf: "IF", driver.GraphCondTypeWhile: "WHILE", driver.GraphCondTypeSwitch: "SWITCH"}[c.form]
	}
	if verbose && details != "" {
		return title + "\n" + details
	}
	return title
}

// dot draws g and each of its bodies in a box of its own.
func (g *graph) dot(verbose bool) []byte {
	var out bytes.Buffer
	fmt.Fprintln(&out, "digraph dot {")
	for inner := range g.graphs() {
		fmt.Fprintf(&out, "\tsubgraph cluster_%d {\n\t\tlabel=\"graph %[1]d\";\n", inner.handle.id())
		for _, n := range inner.nodes {
			label := n.label(verbose)
			for _, body := range n.bodies {
				label += fmt.Sprintf("\ngraph %d", body.handle.id())
			}
			fmt.Fprintf(&out, "\t\tnode_%d [shape=box, label=%q];\n", n.handle.id(), label)
			for _, e := range n.dependencies {
				fmt.Fprintf(&out, "\t\tnode_%d -> node_%d;\n", e.from.handle.id(), n.handle.id())
			}
		}
		fmt.Fprintln(&out, "\t}")
	}
	fmt.Fprintln(&out, "}")
	return out.Bytes()
}

// GraphDebugDotPrint implements cuGraphDebugDotPrint. Any flag asks for all the
// details.
func (d *Driver) GraphDebugDotPrint(_ driver.Context, h driver.Graph, path string, flags uint32) error {
	text, err := query(d, h, func(g *graph) ([]byte, error) { return g.dot(flags != 0), nil })
	if err != nil {
		return err
	}
	if err := os.WriteFile(path, text, 0o666); err != nil {
		return detailed(driver.ErrOperatingSystem, err)
	}
	return nil
}
