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

// beyond returns the steps that are reachable from a barrier's reconvergence point. That is the
// first post-dominator of the barrier which a thread can also reach around it, or by leaving its loop.
func (f *function) beyond(barrier int) []bool {
	around, before := reachable(len(f.code), 0, barrier, f.successors), reachable(len(f.code), barrier, -1, f.predecessors())
	loops := slices.ContainsFunc(f.successors(nil, barrier), func(pc int) bool { return before[pc] })
	for _, pc := range f.postDominators(barrier) {
		if !before[pc] && (loops || around[pc]) {
			return reachable(len(f.code), pc, -1, f.successors)
		}
	}
	return nil
}

// reachable returns the steps that next leads to from the step from, without going through avoid.
func reachable(steps, from, avoid int, next func(list []int, pc int) []int) []bool {
	seen := make([]bool, steps)
	for stack := []int{from}; len(stack) > 0; {
		pc := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if !seen[pc] && pc != avoid {
			seen[pc], stack = true, next(stack, pc)
		}
	}
	return seen
}

// predecessors returns the reverse of successors.
func (f *function) predecessors() func(list []int, pc int) []int {
	sources := make([][]int, len(f.code))
	for pc := range f.code {
		for _, next := range f.successors(nil, pc) {
			sources[next] = append(sources[next], pc)
		}
	}
	return func(list []int, pc int) []int { return append(list, sources[pc]...) }
}

// pathToExit returns the steps of one path from a step to the function's end, or nil.
func (f *function) pathToExit(from int) []int {
	parents := map[int]int{from: -1}
	for queue := []int{from}; len(queue) > 0; queue = queue[1:] {
		successors := f.successors(nil, queue[0])
		if len(successors) == 0 {
			var path []int
			for pc := queue[0]; pc >= 0; pc = parents[pc] {
				path = append(path, pc)
			}
			slices.Reverse(path)
			return path
		}
		for _, next := range successors {
			if _, seen := parents[next]; !seen {
				parents[next] = queue[0]
				queue = append(queue, next)
			}
		}
	}
	return nil
}

// postDominators returns, in order, the steps that are on every path from a step to the
// function's end. They are the steps of any one such path that no other path jumps over.
func (f *function) postDominators(from int) (steps []int) {
	path, positions, seen := f.pathToExit(from), map[int]int{}, make([]bool, len(f.code))
	for i, pc := range path {
		positions[pc] = i
	}
	furthest := 0
	for i, pc := range path {
		if furthest <= i {
			steps = append(steps, pc)
		}
		for stack := f.successors(nil, pc); len(stack) > 0; {
			next := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			if position, onPath := positions[next]; onPath {
				furthest = max(furthest, position)
			} else if !seen[next] {
				if len(f.successors(nil, next)) == 0 {
					return steps // another path ends without rejoining
				}
				seen[next] = true
				stack = f.successors(stack, next)
			}
		}
	}
	return steps
}
