//go:build fast || purego

package weights

const tile = 32
