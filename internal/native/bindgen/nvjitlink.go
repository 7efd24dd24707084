package main

var nvJitLink = &library{
	folder:  "internal/native/nvjitlinkapi",
	product: "nvJitLink",
	headers: []string{"nvJitLink.h"},
	defines: []string{"NVJITLINK_NO_INLINE"},
	only: []string{
		"nvJitLinkResult", "nvJitLinkInputType", "nvJitLinkHandle", "nvJitLinkVersion",
		"__nvJitLinkCreate_*", "__nvJitLinkDestroy_*", "__nvJitLinkAddData_*", "__nvJitLinkComplete_*", "__nvJitLinkGet*",
	},

	prefixes: []string{"NVJITLINK_", "__nvJitLink", "nvJitLink"},
	suffix:   "_13_0",
	words:    spellings("LTO LTOIR NVVM PTX"),

	status:      "nvJitLinkResult",
	errorPrefix: "NVJITLINK_ERROR_",

	ownConstructor: true, // The symbols' names depend on the library's version.

	results:  []string{"__nvJitLinkCreate_*.handle"},
	pointers: []string{"__nvJitLinkCreate_*.options", "__nvJitLinkDestroy_*.handle", "*.ptx", "*.log"},
	types:    map[string]string{"*.cubin": "*byte", "*.data": "*byte"},
}
