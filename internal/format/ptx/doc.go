// Package ptx reads PTX, NVIDIA's virtual instruction set, as text.
//
// [Signatures] lists the kernels of any module without looking into their
// bodies. [Parse] builds a syntax tree. It knows the grammar and the
// directives, but gives no meaning to opcodes or to the names in operands:
// that is left to whoever consumes the tree.
//
// Both accept CRLF line ends and a byte-order mark, and stop at the first NUL,
// as the CUDA driver does.
package ptx
