// Package guard protects the process from the C libraries that it loads: from their
// initializers ([Preflight]), their signal handlers ([KeepSignals]) and their deep
// recursion ([OnBigStack]).
package guard
