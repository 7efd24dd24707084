package memory

import "golang.org/x/sys/unix"

func physical() (uint64, error) {
	var info unix.Sysinfo_t
	err := unix.Sysinfo(&info)
	return info.Totalram * uint64(info.Unit), err
}
