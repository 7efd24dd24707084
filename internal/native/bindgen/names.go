package main

import (
	"go/token"
	"regexp"
	"strconv"
	"strings"
)

var (
	versionSuffix = regexp.MustCompile(`_v(\d+)$`)
	hungarian     = regexp.MustCompile(`^(?:h|p|ph|pp)([A-Z])`)
	camelBoundary = regexp.MustCompile(`([a-z])([A-Z])`)
	upperBoundary = regexp.MustCompile(`([A-Z]{2})([A-Z][a-z])`)
	twoNumbers    = regexp.MustCompile(`(\d) (\d)`)
	digitLetter   = regexp.MustCompile(`\d[a-z]\d*$`)
)

// spellings indexes the words of a list by their upper case.
func spellings(list string) map[string]string {
	words := map[string]string{}
	for word := range strings.FieldsSeq(list) {
		words[strings.ToUpper(word)] = word
	}
	return words
}

// splitVersion splits "cuCtxCreate_v4" in two. A name without a suffix is the
// first version.
func splitVersion(name string) (base string, version int) {
	m := versionSuffix.FindStringSubmatch(name)
	if m != nil {
		version, _ = strconv.Atoi(m[1])
		return strings.TrimSuffix(name, m[0]), version
	}
	return name, 1
}

func (lib *library) trimPrefix(name string) string {
	for _, prefix := range lib.prefixes {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return rest
		}
	}
	return name
}

// spell splits a name in any C style into words, each as Go writes it.
func (lib *library) spell(name string) []string {
	name = camelBoundary.ReplaceAllString(name, "${1}_$2")
	name = upperBoundary.ReplaceAllString(name, "${1}_$2")
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '_' })
	for i, word := range words {
		upper := strings.ToUpper(word)
		known, ok := lib.words[upper]
		switch {
		case ok:
			words[i] = known
		case word == upper:
			// A lone letter after a digit is a unit: MEMCPY2D, 128B.
			words[i] = upper[:1] + digitLetter.ReplaceAllStringFunc(strings.ToLower(word), strings.ToUpper)[1:]
		default:
			words[i] = upper[:1] + word[1:]
		}
	}
	return words
}

// exported returns the Go name of a type or a constant.
func (lib *library) exported(name string) string {
	if goName, ok := lib.rename[name]; ok {
		return goName
	}
	// Two numbers keep an underscore between them: L2_64B.
	joined := strings.Join(lib.spell(strings.TrimSuffix(lib.trimPrefix(name), lib.typeSuffix)), " ")
	return strings.ReplaceAll(twoNumbers.ReplaceAllString(joined, "${1}_$2"), " ", "")
}

// methodName keeps a function's spelling, so that it can be looked up in the
// vendor's documentation.
func (lib *library) methodName(name string) string {
	return versionSuffix.ReplaceAllString(strings.TrimSuffix(lib.trimPrefix(name), lib.suffix), "V$1")
}

func (lib *library) fieldName(name string) string {
	return strings.Join(lib.spell(hungarian.ReplaceAllString(name, "$1")), "")
}

// taken has replacements for common parameter names that Go has other uses for.
var taken = map[string]string{"func": "fn", "len": "length", "type": "typ"}

func (lib *library) parameterName(name string) string {
	if goName, ok := lib.parameterNames[name]; ok {
		return goName
	}
	words := lib.spell(hungarian.ReplaceAllString(strings.TrimSuffix(name, "_out"), "$1"))
	words[0] = strings.ToLower(words[0])
	name = strings.Join(words, "")
	if other, ok := taken[name]; ok {
		return other
	}
	if token.IsKeyword(name) {
		return name + "Arg"
	}
	return name
}
