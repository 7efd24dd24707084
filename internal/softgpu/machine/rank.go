package machine

import "slices"

// A jump describes a step after which lanes need not go on to the next.
type jump struct {
	targets     []*label
	conditional bool
}

// successors appends the steps that can follow the one at pc.
func (f *function) successors(list []int, pc int) []int {
	j, isJump := f.jumps[pc]
	if !isJump || j.conditional {
		list = append(list, pc+1)
	}
	for _, target := range j.targets {
		list = append(list, target.pc)
	}
	return list
}

// rankSteps ranks the code in reverse postorder. The order of the text would not
// do: compilers move unlikely blocks to the end, past the place where they join
// the others again.
func (f *function) rankSteps() {
	code := f.code
	// A visit pushes its own complement, which ranks the step when it is popped.
	stack, visited, rank := []int{0}, make([]bool, len(code)), int64(len(code))
	for len(stack) > 0 {
		pc := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if pc < 0 {
			code[^pc].rank = rank
			rank--
			continue
		}
		if visited[pc] {
			continue
		}
		visited[pc] = true
		stack = append(stack, ^pc)
		successors := len(stack)
		stack = f.successors(stack, pc)
		// Visiting the last one first keeps the text's order where there is a
		// choice, and so a loop's exit after its body.
		slices.Sort(stack[successors:])
	}
}
