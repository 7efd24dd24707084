// A stand-in for a Level Zero driver, which the real loader loads. It has two
// devices: the first is integrated, reaches all of the host's memory, and has cooperative
// launches and one subgroup size. The second is discrete, and has none of that.
#define _GNU_SOURCE
#include "engine.h"

#include <level_zero/ze_ddi.h>
#include <pthread.h>
#include <stdio.h>

enum { DEVICES = 2, MAX_IMAGE = 2048, COMPUTE_GROUP = 1, COPY_GROUP = 0, ENGINES = 2, MAX_FILL = 16 };
enum { CONTEXT, LIST, POOL, EVENT, IMAGE, MODULE, LOG, KERNEL };
// The counter wraps every 56 s, and first just after the start.
enum { TICKS_PER_SECOND = 19200000, STAMP_BITS = 30, FIRST_WRAP_MS = 300 };
#define MAX_ALLOC (1ull << 31)

#define OK ZE_RESULT_SUCCESS
#define check(condition, error) do { if (!(condition)) return ZE_RESULT_ERROR_##error; } while (0)
#define try(call) do { ze_result_t status_ = (call); if (status_ != OK) return status_; } while (0)
#define valid(handle, kind) require(handle_is(handle, kind), #handle " is not a live handle of its kind")
#define typed(desc, TYPE) require((desc)->stype == ZE_STRUCTURE_TYPE_##TYPE && !(desc)->pNext, #desc " has the wrong stype, or a pNext")

// exclusive ends the process if another thread is in a call with the same object.
static void leave(atomic_bool **busy) { **busy = false; }
#define exclusive(object) \
	require(!atomic_exchange(&(object)->busy, true), "two threads use " #object " at once"); \
	atomic_bool *held_##object __attribute__((cleanup(leave))) = &(object)->busy

static struct _ze_driver_handle_t { uint64_t started; } driver;
static struct _ze_device_handle_t { char unused; } devices[DEVICES];
// Tests read these: the pinned ranges, and the launches and patterns that lists still hold.
atomic_int standin_imports, standin_leftovers;
struct _ze_context_handle_t { atomic_int objects; };
struct _ze_command_list_handle_t {
	ze_context_handle_t context;
	ze_device_handle_t device;
	uint32_t group;
	cl_command_queue queue;
	atomic_bool busy;
	atomic_int uses;
	// Only a barrier orders commands. Those in open came after the last full one.
	struct command *barrier, **open;
	unsigned opened;
	int leftovers; // Intel's driver prints, and frees patterns, only when a list is synchronized
};
struct _ze_event_pool_handle_t { ze_context_handle_t context; ze_event_pool_flags_t flags; uint32_t count; bool *taken; atomic_bool busy; atomic_int events; };
struct _ze_event_handle_t { ze_event_pool_handle_t pool; ze_event_desc_t desc; struct command *_Atomic signal; atomic_int uses; };
struct _ze_image_handle_t { ze_context_handle_t context; struct picture picture; };
struct _ze_module_handle_t { ze_context_handle_t context; struct program *program; char *spirv; size_t size; atomic_int kernels; };
struct _ze_module_build_log_handle_t { char *text; };
struct _ze_kernel_handle_t {
	ze_module_handle_t module;
	struct launch launch;
	struct value values[MAX_PARAMS];
	atomic_bool busy;
	atomic_int uses;
};

static void *adopt(ze_context_handle_t context, void *object, int kind) {
	context->objects++;
	return handle_add(object, kind);
}

static ze_result_t disown(ze_context_handle_t context, void *object) {
	context->objects--;
	return handle_free(object), OK;
}

// room settles a count as the queries do, and returns how many results to write.
static uint32_t room(uint32_t *count, uint32_t available, const void *results) {
	bool asking = *count == 0;
	if (asking || *count > available) *count = available;
	return asking || !results ? 0 : *count;
}

// The driver and its devices.

static ze_result_t init(ze_init_flags_t flags) {
	if (!driver.started) driver.started = nanoseconds();
	return engine_start() ? OK : ZE_RESULT_ERROR_UNINITIALIZED;
}

static ze_result_t get_drivers(uint32_t *count, ze_driver_handle_t *drivers) {
	if (room(count, 1, drivers)) *drivers = &driver;
	return OK;
}

static ze_result_t get_version(ze_driver_handle_t d, ze_api_version_t *version) { return *version = ZE_API_VERSION_1_4, OK; }
static ze_result_t get_driver_properties(ze_driver_handle_t d, ze_driver_properties_t *p) { return p->driverVersion = 1, OK; }
static ze_result_t get_extensions(ze_driver_handle_t d, uint32_t *count, ze_driver_extension_properties_t *p) { return *count = 0, OK; }

static ze_result_t get_devices(ze_driver_handle_t d, uint32_t *count, ze_device_handle_t *found) {
	for (uint32_t i = 0, n = room(count, DEVICES, found); i < n; i++) found[i] = &devices[i];
	return OK;
}

static ze_result_t get_properties(ze_device_handle_t device, ze_device_properties_t *p) {
	bool cycles = p->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
	require(cycles || p->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES, "p has the wrong stype");
	*p = (ze_device_properties_t){p->stype, p->pNext, ZE_DEVICE_TYPE_GPU, .flags = device == devices ? ZE_DEVICE_PROPERTY_FLAG_INTEGRATED : 0,
		.maxMemAllocSize = MAX_ALLOC, .numSlices = 1, .numSubslicesPerSlice = MULTIPROCESSORS,
		.timerResolution = cycles ? TICKS_PER_SECOND : 1000000000 / TICKS_PER_SECOND, .timestampValidBits = 36, .kernelTimestampValidBits = STAMP_BITS};
	sprintf(p->name, "Level Zero stand-in %d", (int)(device - devices));
	return OK;
}

// With GUST_TEST_HANG no event is ever signalled. As in Intel's driver, only the device's status tells why.
static bool hung(void) { return getenv("GUST_TEST_HANG"); }
static ze_result_t get_status(ze_device_handle_t device) { return hung() ? ZE_RESULT_ERROR_DEVICE_LOST : OK; }

static ze_result_t get_compute(ze_device_handle_t device, ze_device_compute_properties_t *p) {
	typed(p, DEVICE_COMPUTE_PROPERTIES);
	*p = (ze_device_compute_properties_t){p->stype, NULL, MAX_THREADS, MAX_THREADS, MAX_THREADS, MAX_THREADS, UINT32_MAX, UINT32_MAX, UINT32_MAX, MAX_LOCAL, device == devices ? 1 : 2, {16, 32}};
	return OK;
}

// Like many of Intel's GPUs, the second device has no float64, and does not round quotients correctly.
static ze_result_t get_module_properties(ze_device_handle_t device, ze_device_module_properties_t *p) {
	typed(p, DEVICE_MODULE_PROPERTIES);
	enum { BASIC = ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN | ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST | ZE_DEVICE_FP_FLAG_FMA };
	*p = (ze_device_module_properties_t){p->stype, NULL, ZE_MAKE_VERSION(1, 2), ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS, .fp32flags = BASIC, .maxArgumentsSize = 256};
	if (device == devices) p->flags |= ZE_DEVICE_MODULE_FLAG_FP64, p->fp64flags = p->fp32flags |= ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT;
	return OK;
}

static ze_result_t get_memories(ze_device_handle_t device, uint32_t *count, ze_device_memory_properties_t *p) {
	if (!room(count, 1, p)) return OK;
	typed(p, DEVICE_MEMORY_PROPERTIES);
	return p->totalSize = 2 * MAX_ALLOC, OK;
}

static ze_result_t get_access(ze_device_handle_t device, ze_device_memory_access_properties_t *p) {
	typed(p, DEVICE_MEMORY_ACCESS_PROPERTIES);
	enum { RW = ZE_MEMORY_ACCESS_CAP_FLAG_RW };
	*p = (ze_device_memory_access_properties_t){p->stype, NULL, RW, RW, RW, 0, device == devices ? RW : 0};
	return OK;
}

static ze_result_t get_images(ze_device_handle_t device, ze_device_image_properties_t *p) {
	typed(p, DEVICE_IMAGE_PROPERTIES);
	return p->maxImageDims1D = p->maxImageDims2D = p->maxImageDims3D = MAX_IMAGE, OK;
}

static size_t longest_pattern(uint32_t group) { return group == COMPUTE_GROUP ? MAX_FILL : 1; }

static ze_result_t get_groups(ze_device_handle_t device, uint32_t *count, ze_command_queue_group_properties_t *p) {
	for (uint32_t i = 0, n = room(count, 2, p); i < n; i++) {
		typed(&p[i], COMMAND_QUEUE_GROUP_PROPERTIES);
		p[i].flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY | (i == COMPUTE_GROUP ? ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE : 0);
		if (i == COMPUTE_GROUP && device == devices) p[i].flags |= ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS;
		p[i].maxMemoryFillPatternSize = longest_pattern(i), p[i].numQueues = ENGINES;
	}
	return OK;
}

static ze_result_t create_context(ze_driver_handle_t d, const ze_context_desc_t *desc, ze_context_handle_t *context) {
	typed(desc, CONTEXT_DESC);
	return *context = handle_add(NEW(struct _ze_context_handle_t), CONTEXT), OK;
}

static ze_result_t destroy_context(ze_context_handle_t context) {
	valid(context, CONTEXT);
	require(!context->objects, "the context still has objects");
	return handle_free(context), OK;
}

// Memory and images.

static ze_result_t allocate(ze_context_handle_t context, size_t size, size_t alignment, enum memory_kind kind, void **pointer) {
	valid(context, CONTEXT);
	check(size && size < MAX_ALLOC, UNSUPPORTED_SIZE);
	check(alignment <= 256, UNSUPPORTED_ALIGNMENT);
	struct block *b = block_add(NULL, size, kind, context);
	check(b, OUT_OF_DEVICE_MEMORY);
	context->objects++;
	return *pointer = b->base, OK;
}

static ze_result_t alloc_device(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *desc, size_t size, size_t alignment, ze_device_handle_t device, void **pointer) {
	typed(desc, DEVICE_MEM_ALLOC_DESC);
	return allocate(context, size, alignment, DEVICE, pointer);
}

static ze_result_t alloc_host(ze_context_handle_t context, const ze_host_mem_alloc_desc_t *desc, size_t size, size_t alignment, void **pointer) {
	typed(desc, HOST_MEM_ALLOC_DESC);
	return allocate(context, size, alignment, HOST, pointer);
}

static ze_result_t alloc_shared(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *desc, const ze_host_mem_alloc_desc_t *host, size_t size, size_t alignment, ze_device_handle_t device, void **pointer) {
	typed(desc, DEVICE_MEM_ALLOC_DESC);
	typed(host, HOST_MEM_ALLOC_DESC);
	// Not in the specification, but what Intel's driver does for a discrete GPU without concurrent access.
	require(device == devices, "the memory would move in a handler of SIGSEGV, which Go does not survive");
	return allocate(context, size, alignment, SHARED, pointer);
}

static ze_result_t free_memory(ze_context_handle_t context, void *pointer) {
	struct block *b = block_at(pointer);
	require(b && b->base == pointer && b->owner == context, "the pointer is not an allocation of the context");
	require(!b->uses, "the device still uses the memory");
	context->objects--;
	return block_remove(b), OK;
}

static ze_result_t get_range(ze_context_handle_t context, const void *pointer, void **base, size_t *size) {
	struct block *b = block_at(pointer);
	check(b && b->owner == context, UNKNOWN);
	return *base = b->base, *size = b->size, OK;
}

// Intel's extension takes the driver's own handle, since the loader does not see the call.
static ze_result_t import_pointer(ze_driver_handle_t d, char *pointer, size_t size) {
	require(d == &driver, "the handle is the loader's");
	check(!block_at(pointer) && !block_at(pointer + size - 1), OVERLAPPING_REGIONS);
	block_add(pointer, size, REGISTERED, &driver);
	return standin_imports++, OK;
}

static ze_result_t release_pointer(ze_driver_handle_t d, char *pointer) {
	struct block *b = block_at(pointer);
	require(d == &driver && b && b->base == pointer && b->owner == &driver, "the driver has not imported the pointer");
	require(!b->uses, "the device still uses the memory");
	return block_remove(b), standin_imports--, OK;
}

static ze_result_t get_function(ze_driver_handle_t d, const char *name, void **function) {
	*function = !strcmp(name, "zexDriverImportExternalPointer") ? (void *)import_pointer : !strcmp(name, "zexDriverReleaseImportedPointer") ? (void *)release_pointer : NULL;
	return *function ? OK : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

static ze_result_t create_image(ze_context_handle_t context, ze_device_handle_t device, const ze_image_desc_t *desc, ze_image_handle_t *image) {
	static const size_t pixels[] = {
		[ZE_IMAGE_FORMAT_LAYOUT_8] = 1, [ZE_IMAGE_FORMAT_LAYOUT_8_8] = 2, [ZE_IMAGE_FORMAT_LAYOUT_8_8_8_8] = 4,
		[ZE_IMAGE_FORMAT_LAYOUT_16] = 2, [ZE_IMAGE_FORMAT_LAYOUT_16_16] = 4, [ZE_IMAGE_FORMAT_LAYOUT_16_16_16_16] = 8,
		[ZE_IMAGE_FORMAT_LAYOUT_32] = 4, [ZE_IMAGE_FORMAT_LAYOUT_32_32] = 8, [ZE_IMAGE_FORMAT_LAYOUT_32_32_32_32] = 16,
	};
	valid(context, CONTEXT);
	typed(desc, IMAGE_DESC);
	check(desc->format.layout <= ZE_IMAGE_FORMAT_LAYOUT_32_32_32_32, UNSUPPORTED_IMAGE_FORMAT);
	check(desc->type == ZE_IMAGE_TYPE_2D || desc->type == ZE_IMAGE_TYPE_3D, UNSUPPORTED_FEATURE);
	struct picture p = {.pixel = pixels[desc->format.layout], .size = {desc->width, desc->height, desc->type == ZE_IMAGE_TYPE_3D ? desc->depth : 1}};
	for (int i = 0; i < 3; i++) require(p.size[i] && p.size[i] <= MAX_IMAGE && !desc->miplevels, "the image has a size that the device lacks");
	p.pixels = malloc(p.pixel * p.size[0] * p.size[1] * p.size[2]);
	return *image = adopt(context, NEW(struct _ze_image_handle_t, context, p), IMAGE), OK;
}

static ze_result_t destroy_image(ze_image_handle_t image) {
	valid(image, IMAGE);
	require(!image->picture.uses, "the device still uses the image");
	free(image->picture.pixels);
	return disown(image->context, image);
}

// Events.

static ze_result_t create_pool(ze_context_handle_t context, const ze_event_pool_desc_t *desc, uint32_t count, ze_device_handle_t *visible, ze_event_pool_handle_t *pool) {
	valid(context, CONTEXT);
	typed(desc, EVENT_POOL_DESC);
	return *pool = adopt(context, NEW(struct _ze_event_pool_handle_t, context, desc->flags, desc->count, calloc(desc->count, 1)), POOL), OK;
}

static ze_result_t destroy_pool(ze_event_pool_handle_t pool) {
	valid(pool, POOL);
	require(!pool->events, "the pool still has events");
	free(pool->taken);
	return disown(pool->context, pool);
}

static ze_result_t create_event(ze_event_pool_handle_t pool, const ze_event_desc_t *desc, ze_event_handle_t *event) {
	valid(pool, POOL);
	exclusive(pool);
	typed(desc, EVENT_DESC);
	require(desc->index < pool->count && !pool->taken[desc->index], "the index is outside the pool, or taken");
	pool->taken[desc->index] = true, pool->events++;
	return *event = handle_add(NEW(struct _ze_event_handle_t, pool, *desc), EVENT), OK;
}

static ze_result_t reset_event(ze_event_handle_t event) {
	valid(event, EVENT);
	require(!event->uses, "a command has yet to signal the event, or to wait for it");
	return release(atomic_exchange(&event->signal, NULL)), OK;
}

static ze_result_t destroy_event(ze_event_handle_t event) {
	reset_event(event);
	event->pool->taken[event->desc.index] = false, event->pool->events--;
	return handle_free(event), OK;
}

static ze_result_t query_event(ze_event_handle_t event) {
	valid(event, EVENT);
	require(event->pool->flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE, "the host cannot see the event");
	require(event->desc.signal & ZE_EVENT_SCOPE_FLAG_HOST, "the event does not make the device's writes visible to the host");
	struct command *c = event->signal;
	return c && c->done && !hung() ? OK : ZE_RESULT_NOT_READY;
}

static ze_result_t await_event(ze_event_handle_t event, uint64_t timeout) {
	for (uint64_t start = nanoseconds(); query_event(event) != OK; nap()) {
		if (nanoseconds() - start >= timeout) return ZE_RESULT_NOT_READY;
		check(!hung(), DEVICE_LOST);
	}
	return OK;
}

// Only the low bits of a stamp mean anything.
static uint64_t stamp(uint64_t time) {
	uint64_t ticks = (time - driver.started) * (TICKS_PER_SECOND / 1e9) + (1 << STAMP_BITS) - TICKS_PER_SECOND / 1000 * FIRST_WRAP_MS;
	return ticks % (1 << STAMP_BITS) | time << 40;
}

static ze_result_t query_stamps(ze_event_handle_t event, ze_kernel_timestamp_result_t *result) {
	try(query_event(event));
	require(event->pool->flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP, "the event has no timestamps");
	struct command *c = event->signal;
	result->global = (ze_kernel_timestamp_data_t){stamp(c->start), stamp(c->end)};
	result->context = (ze_kernel_timestamp_data_t){0, (stamp(c->end) - stamp(c->start)) % (1 << STAMP_BITS)};
	return OK;
}

// Command lists.

static ze_result_t create_list(ze_context_handle_t context, ze_device_handle_t device, const ze_command_queue_desc_t *desc, ze_command_list_handle_t *list) {
	valid(context, CONTEXT);
	typed(desc, COMMAND_QUEUE_DESC);
	require(desc->ordinal < 2 && desc->index < ENGINES, "there is no such engine");
	require(desc->mode == ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS, "in any other mode an append may wait for the device");
	return *list = adopt(context, NEW(struct _ze_command_list_handle_t, context, device, desc->ordinal, engine_queue(false)), LIST), OK;
}

static ze_result_t await_list(ze_command_list_handle_t list, uint64_t timeout) {
	valid(list, LIST);
	exclusive(list);
	for (uint64_t start = nanoseconds(); list->uses; nap())
		if (nanoseconds() - start >= timeout) return ZE_RESULT_NOT_READY;
	standin_leftovers -= list->leftovers, list->leftovers = 0;
	return OK;
}

static ze_result_t destroy_list(ze_command_list_handle_t list) {
	valid(list, LIST);
	require(!list->uses && !list->busy, "the device still uses the list");
	while (list->opened) release(list->open[--list->opened]);
	standin_leftovers -= list->leftovers;
	release(list->barrier);
	free(list->open);
	clReleaseCommandQueue(list->queue);
	return disown(list->context, list);
}

static void use_event(ze_command_list_handle_t list, struct work *w, ze_event_handle_t event) {
	valid(event, EVENT);
	require(event->pool->context == list->context, "the event is of another context");
	work_hold(w, &event->uses);
}

static ze_result_t append(ze_command_list_handle_t list, struct work *w, bool barrier, ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
	valid(list, LIST);
	exclusive(list);
	unsigned closing = barrier && !count ? list->opened : 0, n = 0;
	struct command *after[1 + count + closing];
	after[n++] = list->barrier;
	for (unsigned i = 0; i < closing; i++) after[n++] = list->open[i];
	for (uint32_t i = 0; i < count; i++) {
		use_event(list, w, waits[i]);
		require(waits[i]->desc.signal, "an event without a scope orders only its own list");
		require(after[n++] = waits[i]->signal, "nothing is going to signal the event");
	}
	if (signal) {
		use_event(list, w, signal);
		require(!signal->signal, "the event was not reset");
	}
	work_hold(w, &list->uses);
	if (w->launch || w->pattern_size > 1) list->leftovers++, standin_leftovers++;
	struct command *c = submit(list->queue, w, n, after);
	if (signal) signal->signal = retain(c);
	while (closing--) release(list->open[--list->opened]);
	if (barrier) {
		release(list->barrier);
		list->barrier = c;
	} else {
		list->open = reallocarray(list->open, list->opened + 1, sizeof c);
		list->open[list->opened++] = c;
	}
	return OK;
}

static ze_result_t append_barrier(ze_command_list_handle_t list, ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
	return append(list, &(struct work){0}, true, signal, count, waits);
}

// use_memory returns NULL for the host's ordinary memory, which a copy may use.
static struct block *use_memory(ze_command_list_handle_t list, struct work *w, const void *start, size_t size) {
	struct block *b = block_at(start);
	if (!b) return NULL;
	require((b->owner == list->context || b->kind == REGISTERED) && block_holds(b, start, size), "the range leaves its allocation, or is of another context");
	return work_hold(w, &b->uses), b;
}

static ze_result_t append_box(ze_command_list_handle_t list, struct work *w, ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
	use_memory(list, w, w->to.start, span(w->to, w->extent));
	use_memory(list, w, w->from.start, span(w->from, w->extent));
	check(!sides_overlap(w), OVERLAPPING_REGIONS);
	return append(list, w, false, signal, count, waits);
}

static ze_result_t append_copy(ze_command_list_handle_t list, void *to, const void *from, size_t size, ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
	// Not in the specification, but Intel's driver waits for the list before it copies ordinary memory.
	if (!block_at(to) || !block_at(from))
		while (list->uses) nap();
	return append_box(list, &(struct work){.to = {to}, .from = {(char *)from}, .extent = {size, 1, 1}}, signal, count, waits);
}

static struct side region_side(const void *base, const ze_copy_region_t *r, size_t pitch, size_t layer) {
	require(r->width && r->height && r->originX + r->width <= pitch && (!r->depth || layer >= pitch * r->height), "the pitches do not hold the region");
	return (struct side){(char *)base + r->originX + r->originY * pitch + r->originZ * layer, pitch, layer};
}

static ze_result_t append_region(ze_command_list_handle_t list, void *to, const ze_copy_region_t *a, uint32_t to_pitch, uint32_t to_layer, const void *from,
                                 const ze_copy_region_t *b, uint32_t from_pitch, uint32_t from_layer, ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
	require(a->width == b->width && a->height == b->height && a->depth == b->depth, "the regions differ in size");
	struct work w = {.to = region_side(to, a, to_pitch, to_layer), .from = region_side(from, b, from_pitch, from_layer), .extent = {a->width, a->height, a->depth ?: 1}};
	return append_box(list, &w, signal, count, waits);
}

// image_side also sets the extent, and the pitches of memory on the other side.
static void image_side(ze_command_list_handle_t list, struct work *w, struct side *s, struct side *memory, ze_image_handle_t image, const ze_image_region_t *r) {
	valid(image, IMAGE);
	require(image->context == list->context, "the image is of another context");
	require(picture_side(&image->picture, (size_t[]){r->originX, r->originY, r->originZ}, (size_t[]){r->width, r->height, r->depth}, s), "the region is empty, or leaves the image");
	size_t extent[] = {r->width * image->picture.pixel, r->height, r->depth};
	require(!w->extent[0] || !memcmp(w->extent, extent, sizeof extent), "the regions differ in size");
	memcpy(w->extent, extent, sizeof extent);
	if (memory) memory->pitch = extent[0], memory->layer = extent[0] * extent[1];
	work_hold(w, &image->picture.uses);
}

static ze_result_t append_image(ze_command_list_handle_t list, ze_image_handle_t to, ze_image_handle_t from, const ze_image_region_t *a, const ze_image_region_t *b,
                                ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
	struct work w = {0};
	image_side(list, &w, &w.to, NULL, to, a);
	image_side(list, &w, &w.from, NULL, from, b);
	return append_box(list, &w, signal, count, waits);
}

static ze_result_t append_image_to(ze_command_list_handle_t list, void *to, ze_image_handle_t from, const ze_image_region_t *r, ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
	struct work w = {.to = {to}};
	image_side(list, &w, &w.from, &w.to, from, r);
	return append_box(list, &w, signal, count, waits);
}

static ze_result_t append_image_from(ze_command_list_handle_t list, ze_image_handle_t to, const void *from, const ze_image_region_t *r, ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
	struct work w = {.from = {(char *)from}};
	image_side(list, &w, &w.to, &w.from, to, r);
	return append_box(list, &w, signal, count, waits);
}

static ze_result_t append_fill(ze_command_list_handle_t list, void *to, const void *pattern, size_t length, size_t size, ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
	check(length && !(length & (length - 1)) && length <= longest_pattern(list->group), INVALID_SIZE);
	struct work w = {.to = {to}, .extent = {size, 1, 1}, .pattern_size = length};
	check(use_memory(list, &w, to, size), INVALID_ARGUMENT);
	memcpy(w.pattern, pattern, length);
	return append(list, &w, false, signal, count, waits);
}

static ze_result_t append_prefetch(ze_command_list_handle_t list, const void *pointer, size_t size) {
	struct work w = {0};
	struct block *b = use_memory(list, &w, pointer, size);
	check(b && b->kind == SHARED, INVALID_ARGUMENT);
	return append(list, &w, false, NULL, 0, NULL);
}

static ze_result_t append_advice(ze_command_list_handle_t list, ze_device_handle_t device, const void *pointer, size_t size, ze_memory_advice_t advice) {
	return append_prefetch(list, pointer, size);
}

static ze_result_t append_kernel(ze_command_list_handle_t list, ze_kernel_handle_t kernel, const ze_group_count_t *groups, ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
	valid(kernel, KERNEL);
	exclusive(kernel);
	require(list->group == COMPUTE_GROUP && kernel->module->context == list->context, "the list is for copies, or of another context");
	struct launch l = kernel->launch;
	require(l.group[0], "the kernel has no group size");
	l.groups[0] = groups->groupCountX, l.groups[1] = groups->groupCountY, l.groups[2] = groups->groupCountZ, l.values = kernel->values;
	struct work w = {.launch = &l};
	work_hold(&w, &kernel->uses);
	for (unsigned i = 0; i < l.function->count; i++) {
		require(l.values[i].size, "an argument is not set");
		char *pointer = l.function->params[i].role == POINTER ? *(char **)l.values[i].bytes : NULL;
		struct block *b = pointer ? use_memory(list, &w, pointer, 0) ?: block_at(pointer - 1) : NULL;
		require(!pointer || (b && b->kind != REGISTERED) || list->device == devices, "the device cannot reach an argument");
	}
	return append(list, &w, false, signal, count, waits);
}

static ze_result_t append_launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel, const ze_group_count_t *groups, ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
	check_plain_launch();
	return append_kernel(list, kernel, groups, signal, count, waits);
}

// As in Intel's driver, the answer is for the group size and the local memory that are set.
static ze_result_t count_resident(ze_kernel_handle_t kernel, uint32_t *groups) {
	valid(kernel, KERNEL);
	exclusive(kernel);
	struct launch *l = &kernel->launch;
	require(l->group[0], "the kernel has no group size");
	size_t local = 0;
	for (unsigned i = 0; i < l->function->count; i++)
		if (l->function->params[i].role == LOCAL) local += kernel->values[i].size;
	return *groups = MULTIPROCESSORS * occupancy(l->group[0] * l->group[1] * l->group[2], local), OK;
}

static ze_result_t append_cooperative(ze_command_list_handle_t list, ze_kernel_handle_t kernel, const ze_group_count_t *groups, ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
	uint32_t resident;
	try(count_resident(kernel, &resident));
	require(list->device == devices, "the list's engines lack cooperative launches");
	require((double)groups->groupCountX * groups->groupCountY * groups->groupCountZ <= resident, "the groups cannot all be resident");
	return append_kernel(list, kernel, groups, signal, count, waits);
}

// Modules and kernels.

// A native binary is this mark, and then the module's SPIR-V.
static const char NATIVE[8] = "stand-in";

static ze_result_t create_module(ze_context_handle_t context, ze_device_handle_t device, const ze_module_desc_t *desc, ze_module_handle_t *module, ze_module_build_log_handle_t *log) {
	valid(context, CONTEXT);
	typed(desc, MODULE_DESC);
	size_t skipped = desc->format == ZE_MODULE_FORMAT_NATIVE ? sizeof NATIVE : 0, size = desc->inputSize - skipped;
	check(desc->inputSize > skipped && !memcmp(desc->pInputModule, NATIVE, skipped), INVALID_NATIVE_BINARY);
	char *text = NULL;
	struct program *p = program_build(desc->pInputModule + skipped, size, &text);
	if (log) *log = handle_add(NEW(struct _ze_module_build_log_handle_t, strdup(text ?: "")), LOG);
	free(text);
	check(p, MODULE_BUILD_FAILURE);
	return *module = adopt(context, NEW(struct _ze_module_handle_t, context, p, memcpy(malloc(size), desc->pInputModule + skipped, size), size), MODULE), OK;
}

static ze_result_t get_binary(ze_module_handle_t module, size_t *size, uint8_t *binary) {
	valid(module, MODULE);
	require(!binary || *size >= sizeof NATIVE + module->size, "the binary does not fit");
	if (binary) memcpy(mempcpy(binary, NATIVE, sizeof NATIVE), module->spirv, module->size);
	return *size = sizeof NATIVE + module->size, OK;
}

static ze_result_t destroy_module(ze_module_handle_t module) {
	valid(module, MODULE);
	require(!module->kernels, "the module still has kernels");
	free(module->spirv);
	return disown(module->context, module);
}

static ze_result_t get_names(ze_module_handle_t module, uint32_t *count, const char **names) {
	for (uint32_t i = 0, n = room(count, module->program->count, names); i < n; i++) names[i] = module->program->functions[i].name;
	return OK;
}

static ze_result_t get_log(ze_module_build_log_handle_t log, size_t *size, char *text) {
	valid(log, LOG);
	if (text) snprintf(text, *size, "%s", log->text);
	return *size = strlen(log->text) + 1, OK;
}

static ze_result_t destroy_log(ze_module_build_log_handle_t log) {
	valid(log, LOG);
	return free(log->text), handle_free(log), OK;
}

static ze_result_t create_kernel(ze_module_handle_t module, const ze_kernel_desc_t *desc, ze_kernel_handle_t *kernel) {
	valid(module, MODULE);
	typed(desc, KERNEL_DESC);
	struct function *f = program_find(module->program, desc->pKernelName);
	check(f, INVALID_KERNEL_NAME);
	module->kernels++;
	return *kernel = handle_add(NEW(struct _ze_kernel_handle_t, module, {f}), KERNEL), OK;
}

static ze_result_t destroy_kernel(ze_kernel_handle_t kernel) {
	valid(kernel, KERNEL);
	require(!kernel->uses, "the device still uses the kernel");
	kernel->module->kernels--;
	return handle_free(kernel), OK;
}

static ze_result_t get_kernel(ze_kernel_handle_t kernel, ze_kernel_properties_t *p) {
	typed(p, KERNEL_PROPERTIES);
	struct function *f = kernel->launch.function;
	*p = (ze_kernel_properties_t){p->stype, NULL, f->count, f->required[0], f->required[1], f->required[2], .maxSubgroupSize = 16, .maxNumSubgroups = MAX_THREADS / 32,
		.localMemSize = KERNEL_LOCAL, .privateMemSize = KERNEL_PRIVATE};
	return OK;
}

static ze_result_t set_group(ze_kernel_handle_t kernel, uint32_t x, uint32_t y, uint32_t z) {
	exclusive(kernel);
	unsigned *required = kernel->launch.function->required;
	check(x && y && z && (uint64_t)x * y * z <= MAX_THREADS / 2, INVALID_GROUP_SIZE_DIMENSION);
	check(!required[0] || (x == required[0] && y == required[1] && z == required[2]), INVALID_GROUP_SIZE_DIMENSION);
	return memcpy(kernel->launch.group, (size_t[]){x, y, z}, sizeof kernel->launch.group), OK;
}

static ze_result_t set_argument(ze_kernel_handle_t kernel, uint32_t index, size_t size, const void *value) {
	exclusive(kernel);
	check(index < kernel->launch.function->count, INVALID_KERNEL_ARGUMENT_INDEX);
	struct param p = kernel->launch.function->params[index];
	check(p.role == LOCAL ? !value && size && size <= MAX_LOCAL : size == p.size, INVALID_KERNEL_ARGUMENT_SIZE);
	kernel->values[index] = (struct value){size};
	if (value) memcpy(kernel->values[index].bytes, value, size);
	return OK;
}

static ze_result_t set_access(ze_kernel_handle_t kernel, ze_kernel_indirect_access_flags_t flags) { return OK; }

// The loader's tables are newer and longer, so each is written only as far as 1.4 goes.
// The exception is zeCommandListHostSynchronize of version 1.6, which is next in its table.
#define TABLE(Name, name, ...) \
	ze_result_t zeGet##Name##ProcAddrTable(ze_api_version_t version, ze_##name##_dditable_t *table) { \
		if (!strcmp(#Name, "CommandList")) *(void **)(table + 1) = await_list; \
		return *table = (ze_##name##_dditable_t){__VA_ARGS__}, OK; \
	}
TABLE(Global, global, init)
TABLE(Driver, driver, get_drivers, get_version, get_driver_properties, .pfnGetExtensionProperties = get_extensions,
	.pfnGetExtensionFunctionAddress = get_function)
TABLE(Device, device, get_devices, .pfnGetProperties = get_properties, .pfnGetModuleProperties = get_module_properties,
	.pfnGetComputeProperties = get_compute, .pfnGetCommandQueueGroupProperties = get_groups,
	.pfnGetMemoryProperties = get_memories, .pfnGetMemoryAccessProperties = get_access, .pfnGetImageProperties = get_images, .pfnGetStatus = get_status)
TABLE(Context, context, create_context, destroy_context)
TABLE(CommandList, command_list, .pfnCreateImmediate = create_list, .pfnDestroy = destroy_list, .pfnAppendBarrier = append_barrier,
	.pfnAppendMemoryCopy = append_copy, .pfnAppendMemoryFill = append_fill, .pfnAppendMemoryCopyRegion = append_region,
	.pfnAppendImageCopyRegion = append_image, .pfnAppendImageCopyToMemory = append_image_to, .pfnAppendImageCopyFromMemory = append_image_from,
	.pfnAppendMemoryPrefetch = append_prefetch, .pfnAppendMemAdvise = append_advice, .pfnAppendLaunchKernel = append_launch,
	.pfnAppendLaunchCooperativeKernel = append_cooperative)
TABLE(EventPool, event_pool, create_pool, destroy_pool)
TABLE(Event, event, create_event, destroy_event, .pfnHostSynchronize = await_event, .pfnQueryStatus = query_event,
	.pfnHostReset = reset_event, .pfnQueryKernelTimestamp = query_stamps)
TABLE(Image, image, .pfnCreate = create_image, .pfnDestroy = destroy_image)
TABLE(Mem, mem, alloc_shared, alloc_device, alloc_host, free_memory, .pfnGetAddressRange = get_range)
TABLE(Module, module, create_module, destroy_module, .pfnGetNativeBinary = get_binary, .pfnGetKernelNames = get_names)
TABLE(ModuleBuildLog, module_build_log, destroy_log, get_log)
TABLE(Kernel, kernel, create_kernel, destroy_kernel, .pfnSetGroupSize = set_group, .pfnSetArgumentValue = set_argument,
	.pfnSetIndirectAccess = set_access, .pfnGetProperties = get_kernel, .pfnSuggestMaxCooperativeGroupCount = count_resident)
TABLE(CommandQueue, command_queue)
TABLE(Fence, fence)
TABLE(Sampler, sampler)
TABLE(PhysicalMem, physical_mem)
TABLE(VirtualMem, virtual_mem)
