package main

import (
	"fmt"
	"slices"

	"github.com/gustgpu/gust/cmd/gust/internal/npy"
)

// An element is what a NumPy array must hold for one value of a kernel's type.
type element struct {
	name   string // of the type
	number npy.Type
	shape  []int  // of the numbers in one element, with no axis of length 1
	note   string // ends a message, where the choice of number needs explaining
}

// repeated returns an array of n of e.
func (e element) repeated(n int) element {
	if n > 1 {
		e.shape = slices.Concat([]int{n}, e.shape)
	}
	return e
}

func (e element) numbers() int {
	total := 1
	for _, n := range e.shape {
		total *= n
	}
	return total
}

// checkArray fails unless l is an array of e.
func (e element) checkArray(param string, l npy.Layout) error {
	if l.Type != e.number {
		return fmt.Errorf("the array's type is %s, but the elements of %s are %s, which takes %s%s", spelling(l.Type), param, e.name, spelling(e.number), e.note)
	}
	if !divides(e.shape, l.Shape) {
		return fmt.Errorf("the array's shape is %v, but the elements of %s are %s, of shape %v; make those its last axes", l.Shape, param, e.name, e.shape)
	}
	return nil
}

// divides reports whether an array in C order consists of whole elements. Each axis of the
// element must be a part of one axis of the array, or several of the array's axes together.
func divides(element, array []int) bool {
	if slices.Contains(array, 0) {
		return true
	}
	left := 1 // what remains of the array's current axis
	for _, n := range slices.Backward(element) {
		for left%n != 0 {
			if len(array) == 0 || n%left != 0 {
				return false
			}
			left, array = left*array[len(array)-1], array[:len(array)-1]
		}
		left /= n
	}
	return true
}
