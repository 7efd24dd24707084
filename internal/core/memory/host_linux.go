package memory

import (
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func physical() (uint64, error) {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return 0, err
	}
	groups, _ := os.ReadFile("/proc/self/cgroup") // without the file there is no limit
	return withinGroups(info.Totalram*uint64(info.Unit), string(groups), "/sys/fs/cgroup"), nil
}

// withinGroups lowers total to the limits of the control groups in a list, and of their ancestors.
func withinGroups(total uint64, groups, mount string) uint64 {
	for line := range strings.Lines(groups) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(rest, ":")
		file, limited := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller] // versions 2 and 1
		for group = path.Clean("/" + group); limited; group = path.Dir(group) {
			text, _ := os.ReadFile(path.Join(mount, controller, group, file))
			if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
				total = min(total, limit)
			}
			limited = group != "/"
		}
	}
	return total
}

func tryMapping(size int) error {
	pages, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return err
	}
	return unix.Munmap(pages)
}
