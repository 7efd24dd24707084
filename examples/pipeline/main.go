// Pipeline sharpens a picture on a GPU, or on the software device where there is
// none. It sends the picture through in tiles, with upload, kernel and download
// overlapping on three streams, and checks the result against plain Go.
//
// Usage:
//
//	pipeline [-device D] [-o pipeline.png] [picture]
//
// The picture is a PNG or JPEG of up to 128 million pixels; without one it draws
// its own. The result is an 8-bit PNG without the picture's metadata, such as a
// camera's orientation.
//
// Start reading at pipeline.go.
package main

import (
	"context"
	"flag"
	"fmt"
	"image"
	"io"
	"log"
	"os"
	"time"

	"github.com/gustgpu/gust/internal/devicename"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("pipeline: ")
	device := flag.String("device", "any", "the device's `name`, such as cuda:0 or soft")
	output := flag.String("o", "pipeline.png", "the PNG `file` to write")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: pipeline [-device D] [-o pipeline.png] [picture]")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() > 1 {
		log.Fatalf("unexpected %q: give the flags first, and then one picture", flag.Arg(1))
	}
	if err := run(context.Background(), os.Stdout, *device, flag.Arg(0), *output); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, report io.Writer, device, input, output string) error {
	if sameFile(input, output) {
		return fmt.Errorf("the result would overwrite %s: name another file with -o", input)
	}
	dev, err := devicename.Open(device)
	if err != nil {
		return err
	}
	var src *image.RGBA
	if input == "" {
		src = julia(768, 512)
	} else if src, err = readPicture(input); err != nil {
		return err
	}

	cu, err := dev.PrimaryContext()
	if err != nil {
		return err
	}
	defer cu.Close()
	result, t, err := sharpen(ctx, cu, src)
	if err != nil {
		return err
	}

	start := time.Now()
	if err := verify(src, result); err != nil {
		return err
	}
	inGo := time.Since(start)
	if err := writePicture(output, result); err != nil {
		return err
	}

	fmt.Fprintf(report, "device    %s\n", dev.Info().Name)
	fmt.Fprintf(report, "picture   %d×%d, in %d tiles\n", src.Rect.Dx(), src.Rect.Dy(), t.tiles)
	line := func(name string, d time.Duration, note string) {
		fmt.Fprintf(report, "%-8s %9.3f ms%s\n", name, d.Seconds()*1000, note)
	}
	line("upload", t.upload, "")
	line("kernel", t.filter, "")
	line("download", t.download, "")
	line("together", t.elapsed, "  from the first upload to the last download")
	line("plain Go", inGo, "  on one core; every pixel agrees")
	fmt.Fprintf(report, "wrote     %s\n", output)
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
