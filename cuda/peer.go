package cuda

import "github.com/gustgpu/gust/internal/lifetime"

// accepts reports whether work in c may use an object.
func (c *core) accepts(life *lifetime.Object) bool { return coreOf(life) == c }
