// A profiler that NVTX injects. It keeps a line for each call, and writes what is
// not ASCII as Go's %+q does.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExtCuda.h>
#include <inttypes.h>
#include <stdio.h>
#include <wchar.h>

static char text[1 << 16];
static FILE *lines;
static uint64_t ranges;

const char *transcript(void) {
	if (lines) fflush(lines);
	return text;
}

static void narrow(const char *what, uint64_t object, const char *s) {
	fprintf(lines, "%s %" PRIu64 " narrow \"%s\"\n", what, object, s);
}

static void wide(const char *what, uint64_t object, const wchar_t *s) {
	fprintf(lines, "%s %" PRIu64 " wide \"", what, object);
	for (; *s; s++) fprintf(lines, *s < 0x80 ? "%c" : *s < 0x10000 ? "\\u%04x" : "\\U%08x", (unsigned)*s);
	fputs("\"\n", lines);
}

static void markA(const char *s) { narrow("mark", 0, s); }
static void markW(const wchar_t *s) { wide("mark", 0, s); }

// The first id is 0, and the others need all 64 bits.
static uint64_t startA(const char *s) { return narrow("start", ranges << 40, s), ranges++ << 40; }
static uint64_t startW(const wchar_t *s) { return wide("start", ranges << 40, s), ranges++ << 40; }
static void end(uint64_t id) { fprintf(lines, "end %" PRIu64 "\n", id); }

#define NAMING(kind) \
	static void kind##A(void *handle, const char *s) { narrow(#kind, (uintptr_t)handle, s); } \
	static void kind##W(void *handle, const wchar_t *s) { wide(#kind, (uintptr_t)handle, s); }
NAMING(context)
NAMING(stream)
NAMING(event)

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t exports) {
	const NvtxExportTableCallbacks *callbacks = exports(NVTX_ETID_CALLBACKS);
	NvtxFunctionTable core, cuda;
	unsigned size;
	if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &core, &size) ||
	    !callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CUDA, &cuda, &size))
		return 0;
	if (!lines) lines = fmemopen(text, sizeof text, "w");
#define HOOK(table, id, f) *table[NVTX_CBID_##id] = (NvtxFunctionPointer)f
	HOOK(core, CORE_MarkA, markA);
	HOOK(core, CORE_MarkW, markW);
	HOOK(core, CORE_RangeStartA, startA);
	HOOK(core, CORE_RangeStartW, startW);
	HOOK(core, CORE_RangeEnd, end);
	HOOK(cuda, CUDA_NameCuContextA, contextA);
	HOOK(cuda, CUDA_NameCuContextW, contextW);
	HOOK(cuda, CUDA_NameCuStreamA, streamA);
	HOOK(cuda, CUDA_NameCuStreamW, streamW);
	HOOK(cuda, CUDA_NameCuEventA, eventA);
	HOOK(cuda, CUDA_NameCuEventW, eventW);
	return 1;
}
