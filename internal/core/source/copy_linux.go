package source

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// copyInterval returns the time from the last link that can have made a binary until its bytes
// were written to the file at path. It returns zero times if it cannot tell.
func copyInterval(path string) (linked, written time.Time) {
	linked = lastLink(path)
	if linked.IsZero() {
		return linked, written
	}
	return linked, writeTime(path)
}

// writeTime returns a time that is not after the last write to a file. The time of modification would
// not do, since go build also sets that of a binary which it finds to be up to date.
func writeTime(path string) time.Time {
	var status unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &status) != nil {
		return time.Time{}
	}
	at := status.Btime // which is 0 if the file system does not keep it
	// A write sets both times at once. Where they have no fraction, they may be equal by chance.
	if status.Mtime == status.Ctime && status.Mtime.Nsec != 0 {
		at = status.Mtime
	}
	return time.Unix(at.Sec, int64(at.Nsec))
}

// lastLink returns when the go command last linked the main package of a binary, as that was
// compiled then. The command keeps the linker's messages in its cache, under a key that it derives
// from the package's, and notes the time with them.
func lastLink(path string) time.Time {
	cache, prefix := buildCache(), mainKeyPrefix(path)
	if cache == "" || prefix == "" {
		return time.Time{}
	}
	entries, _ := os.ReadDir(filepath.Join(cache, prefix[:2])) // the cache may have been cleaned
	for _, entry := range entries {
		name, isAction := strings.CutSuffix(entry.Name(), "-a")
		if !isAction || !strings.HasPrefix(name, prefix) {
			continue
		}
		key, _ := hex.DecodeString(name) // a wrong key leads to no entry
		derived := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "subkey:%slink-stdout", key)))
		text, _ := readRegular(filepath.Join(cache, derived[:2], derived+"-a"))
		var output string
		var size, nanoseconds int64
		if _, err := fmt.Sscanf(string(text), "v1 "+derived+" %s %d %d", &output, &size, &nanoseconds); err == nil {
			return time.Unix(0, nanoseconds)
		}
	}
	return time.Time{}
}

func buildCache() string {
	if dir := os.Getenv("GOCACHE"); dir != "" {
		return dir
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "go-build")
}

// mainKeyPrefix returns, in hexadecimal, how the key of a binary's main package in the cache starts, or "".
// That is the second of the four parts of the build ID, which is in a note at the start of the file.
func mainKeyPrefix(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 32<<10)) // a part of it may be enough
	match := regexp.MustCompile(`Go\x00\x00[\w-]{20}/([\w-]{20})/`).FindSubmatch(start)
	if match == nil {
		return ""
	}
	prefix, _ := base64.RawURLEncoding.DecodeString(string(match[1])) // the pattern admits only such text
	return hex.EncodeToString(prefix)
}
