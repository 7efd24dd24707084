// Package nvrtcapi is the part of nvrtc.h that gust uses, one to one. It follows the
// conventions of package driver: each function is a method of [Lib] without its prefix,
// is looked up on first use, and returns its out-parameters.
package nvrtcapi
