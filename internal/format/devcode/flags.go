package devcode

import (
	"strings"

	"github.com/gustgpu/gust/internal/core/failure"
)

// JoinFlags makes one string of a compiler's flags. It has no escapes, only double
// quotes around a value, so a flag that would fall apart even in those is refused.
func JoinFlags(flags []string) (string, error) {
	var joined []string
	for _, flag := range flags {
		switch {
		case strings.ContainsAny(flag, "\x00\r\n\t") || strings.Contains(flag, `"`) && (strings.Contains(flag, " ") || strings.Count(flag, `"`)%2 != 0):
			return "", failure.Invalidf("the flag %q cannot reach the compiler intact; put a macro in the source instead", flag)
		case !strings.Contains(flag, " "):
		case strings.HasPrefix(flag, "-I"):
			flag = `-I "` + flag[2:] + `"`
		case strings.HasPrefix(flag, "-") || len(joined) == 0 || joined[len(joined)-1] != "-I":
			return "", failure.Invalidf("the flag %q has a space, which only a folder after -I may; give each flag separately, and put such a macro in the source", flag)
		default:
			flag = `"` + flag + `"`
		}
		joined = append(joined, flag)
	}
	return strings.Join(joined, " "), nil
}
