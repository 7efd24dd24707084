package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The headings in the changelog under which a break must be named.
const (
	releaseHeading = "## Unreleased"
	breaksHeading  = "### Changes that can break a program"
)

// check fails for each line of the released record that the current one lacks, unless
// the changelog names it. The name of a type that has gone also covers its members.
func check(released, current, changelog string) error {
	before, now, named := parse(released), parse(current), namedBreaks(changelog)
	var report strings.Builder
	for _, name := range slices.Sorted(maps.Keys(before)) {
		owner := name[:max(0, strings.LastIndex(name, "."))]
		ownerHasGone := before[owner] != nil && now[owner] == nil
		if named[name] || named[owner] && ownerHasGone {
			continue
		}
		lost := without(before[name], now[name])
		if len(lost) == 0 {
			continue
		}
		for _, fact := range lost {
			fmt.Fprintf(&report, "\n- %s %s", name, fact)
		}
		for _, fact := range without(now[name], before[name]) {
			fmt.Fprintf(&report, "\n+ %s %s", name, fact)
		}
	}
	if report.Len() == 0 {
		return nil
	}
	return fmt.Errorf("these changes break programs. Undo them, or put each whole name in backquotes in the "+
		"first column of the changelog's table under %q and %q:%s", releaseHeading, breaksHeading, &report)
}

func without(facts, others []string) []string {
	return slices.DeleteFunc(slices.Clone(facts), func(fact string) bool { return slices.Contains(others, fact) })
}

// parse returns the facts in a record, by name.
func parse(record string) map[string][]string {
	facts := map[string][]string{}
	for line := range strings.Lines(record) {
		if name, fact, ok := strings.Cut(strings.TrimSpace(line), " "); ok && name != "#" {
			facts[name] = append(facts[name], fact)
		}
	}
	return facts
}

// namedBreaks returns the words in backquotes in the first column of the table of
// breaks. The other column gives remedies, which name what has not changed.
func namedBreaks(changelog string) map[string]bool {
	named := map[string]bool{}
	var release, section string
	for line := range strings.Lines(changelog) {
		line = strings.TrimSpace(line)
		switch {
		case strings.HasPrefix(line, "## "):
			release, section = line, ""
		case strings.HasPrefix(line, "### "):
			section = line
		case strings.HasPrefix(line, "|") && release == releaseHeading && section == breaksHeading:
			change, _, _ := strings.Cut(line[1:], "|")
			for i, word := range strings.Split(change, "`") {
				if i%2 == 1 {
					named[word] = true
				}
			}
		}
	}
	return named
}
