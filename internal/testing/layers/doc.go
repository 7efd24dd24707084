// Package layers has only tests. They compare gust's folders and imports with the layers
// that ARCHITECTURE.md gives, so the page is the one place where the order is written.
package layers
