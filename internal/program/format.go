package program

import (
	"fmt"
	"math"
)

// Words returns the number of operand words that a thread reports for s.
func (s *Site) Words() int { return len(s.Types) }

// format returns the text of s for the operand words that a thread reported.
func (s *Site) format(words []uint64) string {
	operands := make([]any, min(len(s.Types), len(words)))
	for i := range operands {
		switch w := words[i]; s.Types[i] {
		case 'i':
			operands[i] = int64(w)
		case 'f':
			operands[i] = math.Float32frombits(uint32(w))
		case 'd':
			operands[i] = math.Float64frombits(w)
		case 'b':
			operands[i] = w != 0
		default:
			operands[i] = w
		}
	}
	return fmt.Sprintf(s.Text, operands...)
}
