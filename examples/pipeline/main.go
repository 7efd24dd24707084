// Pipeline sharpens a picture on a GPU, or on all the CPU's cores where there is
// none. It sends the picture through one queue in tiles, whose uploads, kernels and
// downloads overlap by themselves. It checks the result against plain Go, and saves
// the timeline.
//
// Usage:
//
//	pipeline [-device D] [-o pipeline.png] [-trace pipeline.html] [picture]
//
// The picture is a PNG or JPEG of up to 128 million pixels; without one it draws
// its own. A JPEG is turned upright by its EXIF orientation. The result is an 8-bit PNG
// without the picture's metadata.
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
	"path/filepath"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/examples/pipeline/filter"
	"github.com/gustgpu/gust/trace"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("pipeline: ")
	device := flag.String("device", "any", "the device's `name`, such as cuda:0 or cpu")
	output := flag.String("o", "pipeline.png", "the PNG `file` to write")
	timeline := flag.String("trace", "pipeline.html", "the `file` for the timeline, .html or .json")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: pipeline [-device D] [-o pipeline.png] [-trace pipeline.html] [picture]")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() > 1 {
		log.Fatalf("unexpected %q: give the flags first, and then one picture", flag.Arg(1))
	}
	if err := run(context.Background(), os.Stdout, *device, flag.Arg(0), *output, *timeline); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, report io.Writer, device, input, output, timeline string) error {
	if sameFile(input, output) || sameFile(input, timeline) {
		return fmt.Errorf("the run would overwrite %s: name another file with -o or -trace", input)
	}
	if sameFile(output, timeline) {
		return fmt.Errorf("the timeline would overwrite %s: name another file with -trace", output)
	}
	dev, err := gust.Open(device)
	if err != nil {
		return err
	}
	defer dev.Close()
	var src *image.RGBA
	if input == "" {
		src = julia(768, 512)
	} else if src, err = readPicture(input); err != nil {
		return err
	}

	recorded := trace.New(nil)
	defer recorded.Close()
	result, t, err := sharpen(ctx, dev, recorded, src)
	if err != nil {
		return err
	}

	start := time.Now()
	if err := filter.Verify(src, result); err != nil {
		return err
	}
	inGo := time.Since(start)
	if err := recorded.Save(timeline); err != nil {
		return err
	}
	if err := writePicture(output, result); err != nil {
		return err
	}

	fmt.Fprintf(report, "device    %s\n", dev.Info().Name)
	fmt.Fprintf(report, "picture   %d×%d, in %d tiles\n", src.Rect.Dx(), src.Rect.Dy(), t.tiles)
	line := func(name string, d time.Duration, note string) {
		fmt.Fprintf(report, "%-8s %9.3f ms%s\n", name, d.Seconds()*1000, note)
	}
	for _, total := range recorded.Summary() {
		line(total.Name, total.Time, "")
	}
	line("together", t.elapsed, "  from the first upload to the last download")
	line("plain Go", inGo, "  on one core; every pixel agrees")
	fmt.Fprintf(report, "wrote     %s and %s\n", output, timeline)
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a != "" && filepath.Clean(a) == filepath.Clean(b) || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
