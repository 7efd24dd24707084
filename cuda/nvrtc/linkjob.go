package nvrtc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/nvjitlinkapi"
)

var (
	// outputFlag matches the flags that decide what a link makes.
	outputFlag = regexp.MustCompile(`^\s*-(arch|ptx|lto)\b`)
	// linkErrorLine skips the linker's closing line, which only names its status.
	linkErrorLine = regexp.MustCompile(`(?m)^.*\b(error|fatal) *:.*`)
)

// A linkJob is one link. It shares nothing with the caller's arguments, since it
// may outlive the call.
type linkJob struct {
	linker *linker
	target string
	parts  []part
	names  map[string]string
	lto    bool
	flags  []string // without the flags that choose the output
}

func (j *linkJob) wantsPTX() bool { return strings.HasPrefix(j.target, "compute_") }

func (j *linkJob) prepare(inputs []Input, opts *LinkOptions) error {
	switch {
	case !targetName.MatchString(j.target):
		return errNoTarget(j.target)
	case len(inputs) == 0:
		return failure.Invalidf("there are no inputs")
	case opts.MaxRegisters < 0:
		return failure.Invalidf("MaxRegisters is %d: give a count, or 0 for no limit", opts.MaxRegisters)
	}
	if err := checkOptions(opts.Flags); err != nil {
		return err
	}
	i := slices.IndexFunc(opts.Flags, outputFlag.MatchString)
	if i >= 0 {
		return failure.Invalidf("the flag %q chooses the output: use LinkFor or LinkOptions.LTO", opts.Flags[i])
	}
	if opts.MaxRegisters > 0 {
		j.flags = append(j.flags, fmt.Sprint("-maxrregcount=", opts.MaxRegisters))
	}
	if opts.LineInfo {
		j.flags = append(j.flags, "-lineinfo")
	}
	j.flags = append(j.flags, opts.Flags...)

	j.lto = opts.LTO
	for i, in := range inputs {
		in.Name = cmp.Or(in.Name, fmt.Sprint("input ", i+1))
		p, err := newPart(in)
		if err != nil {
			return err
		}
		if j.wantsPTX() && !p.mayHaveLTOIR(opts.LTO) {
			return failure.Newf(errors.ErrUnsupported, "only LTO-IR links to PTX, and %s is none: compile it with Options.LTO, or link for a GPU", p.name)
		}
		j.parts = append(j.parts, p)
		j.lto = j.lto || p.kind == nvjitlinkapi.InputLTOIR
		maps.Copy(j.names, in.Names)
	}
	// Libraries go last, since the linker takes from one only what the parts before it lack.
	isLibrary := func(p part) bool { return p.kind == nvjitlinkapi.InputLibrary }
	libraries := slices.DeleteFunc(slices.Clone(j.parts), func(p part) bool { return !isLibrary(p) })
	j.parts = append(slices.DeleteFunc(j.parts, isLibrary), libraries...)
	return j.checkExports()
}

// checkExports refuses a symbol with two definitions. Outside LTO-IR, nvJitLink
// would take the first, complain on standard error, and report success.
func (j *linkJob) checkExports() error {
	owners := map[string]string{}
	var faults []string
	for _, p := range j.parts {
		for _, name := range p.exports {
			if first, taken := owners[name]; taken {
				faults = append(faults, fmt.Sprintf("%s is defined in both %s and %s", name, first, p.name))
			}
			owners[name] = p.name
		}
	}
	if faults == nil {
		return nil
	}
	return &cuda.CompileError{Summary: faults[0], Log: strings.Join(faults, "\n")}
}

func (j *linkJob) run() (*Program, error) {
	code, log, err := j.pass(j.parts, j.wantsPTX())
	if err != nil {
		return nil, err
	}
	if j.wantsPTX() {
		return &Program{Target: j.target, Names: j.names, Log: log, PTX: code}, nil
	}
	return &Program{Target: j.target, Names: j.names, Log: log, Cubin: code, PTX: j.declarations()}, nil
}

// declarations returns all the PTX that can be had of the inputs, joined.
func (j *linkJob) declarations() []byte {
	var texts [][]byte
	var optimized []part
	for _, p := range j.parts {
		if p.ptx != nil {
			texts = append(texts, p.ptx)
		} else if p.mayHaveLTOIR(j.lto) {
			optimized = append(optimized, p)
		}
	}
	// A link gives a cubin or PTX, never both. If the link for PTX fails, the driver
	// still knows the sizes of the parameters.
	if len(optimized) > 0 {
		if text, _, err := j.pass(optimized, true); err == nil {
			texts = append(texts, text)
		}
	}
	if len(texts) == 0 {
		return nil
	}
	return bytes.Join(texts, []byte("\n"))
}

// pass runs the linker once, for PTX or a cubin.
func (j *linkJob) pass(parts []part, toPTX bool) (code []byte, log string, err error) {
	api := j.linker.api
	flags := []string{"-arch=" + j.target}
	if j.lto {
		flags = append(flags, "-lto")
	}
	size, get := api.GetLinkedCubinSize, api.GetLinkedCubin
	if toPTX {
		flags = append(flags, "-ptx")
		size, get = api.GetLinkedPtxSize, api.GetLinkedPtx
	}
	flags = append(flags, j.flags...)

	var pins runtime.Pinner
	defer pins.Unpin()
	handle, status := api.Create(uint32(len(flags)), cStrings(&pins, flags))
	if handle == 0 {
		return nil, "", j.refusal(status, "", "")
	}
	defer api.Destroy(&handle) //nolint:errcheck // It fails only for an invalid handle.
	var advice string
	for _, p := range parts {
		if status == nil {
			pins.Pin(&p.code[0]) // the linker may read it until it is destroyed
			status = api.AddData(handle, p.kind, &p.code[0], uint64(len(p.code)), p.name)
			if status != nil && p.kind != nvjitlinkapi.InputPTX { // the log says no more than "bad input"
				advice = fmt.Sprintf(" (check that %s has code for %s, from a toolkit no newer than nvJitLink %v)", p.name, j.target, j.linker.Version)
			}
		}
	}
	if status == nil {
		status = api.Complete(handle)
	}
	// A log that cannot be had is an empty one.
	faults, _ := ffi.Output(handle, api.GetErrorLogSize, api.GetErrorLog)
	remarks, _ := ffi.Output(handle, api.GetInfoLogSize, api.GetInfoLog)
	log = logText(slices.Concat(faults, remarks))
	if status != nil {
		return nil, "", j.refusal(status, log, advice)
	}
	code, err = ffi.Output(handle, size, get)
	if toPTX {
		code = bytes.TrimRight(code, "\x00")
	}
	if err != nil || len(code) == 0 {
		return nil, "", j.refusal(cmp.Or(err, errors.New("the linker made no code")), log, "")
	}
	return code, log, nil
}

func (j *linkJob) refusal(status error, log, advice string) error {
	summary := cmp.Or(strings.TrimSpace(linkErrorLine.FindString(log)), strings.SplitN(log, "\n", 2)[0], fmt.Sprint(status))
	code, _ := errors.AsType[nvjitlinkapi.Error](status)
	switch code {
	case nvjitlinkapi.ErrUnrecognizedOption, nvjitlinkapi.ErrIncompatibleOptions:
		return failure.Invalidf("the flags %q: %s", j.flags, summary)
	case nvjitlinkapi.ErrUnrecognizedArch, nvjitlinkapi.ErrUnsupportedArch, nvjitlinkapi.ErrOutdatedLibrary:
		return failure.Newf(errors.ErrUnsupported, "nvJitLink %v (%s): %s: install one that has the target, and is as new as the inputs' compilers",
			j.linker.Version, j.linker.Path, summary)
	}
	return &cuda.CompileError{Summary: summary + advice, Log: log}
}
