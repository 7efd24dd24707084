// Package nvtxapi is the part of NVTX that gust uses, one to one. Each function
// is a method of [Lib] without its prefix, and is looked up on first use.
package nvtxapi
