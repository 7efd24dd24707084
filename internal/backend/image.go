package backend

import (
	"reflect"

	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/memory"
)

// ImageDevice is a Device with [Images].
type ImageDevice interface {
	// NewImage allocates an image. A depth of 0 makes it 2D. A format that the
	// device lacks is errors.ErrUnsupported.
	NewImage(format ImageFormat, width, height, depth int) (Image, error)
}

// Image is memory in the device's own layout for pictures.
type Image interface {
	memory.Image
	// Close frees it, and may wait for the device.
	Close()
}

// ImageFormat describes a pixel.
type ImageFormat struct {
	Kind     kernelcall.Kind // Signed, Unsigned or Float
	Size     int             // of a channel, in bytes: 1, 2 or 4
	Channels int             // 1, 2 or 4
}

// FormatOf returns the format of a pixel, and reports whether the type is one: a channel, or
// an array of two or four. A channel is an integer of up to 32 bits, a float32 or a kernel.Half.
func FormatOf(pixel reflect.Type) (format ImageFormat, ok bool) {
	channel, n := pixel, 1
	if pixel.Kind() == reflect.Array {
		channel, n = pixel.Elem(), pixel.Len()
	}
	format = ImageFormat{Size: int(channel.Size()), Channels: n}
	switch channel.Kind() {
	case reflect.Uint8, reflect.Uint16, reflect.Uint32:
		format.Kind = kernelcall.Unsigned
	case reflect.Int8, reflect.Int16, reflect.Int32:
		format.Kind = kernelcall.Signed
	case reflect.Float32:
		format.Kind = kernelcall.Float
	default:
		// Half is known by its name, since importing it would link its requirements.
		if channel.PkgPath() != "github.com/gustgpu/gust/kernel" || channel.Name() != "Half" {
			return format, false
		}
		format.Kind = kernelcall.Float
	}
	return format, n == 1 || n == 2 || n == 4
}
