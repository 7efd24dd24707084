// A Vulkan device that exports memory and semaphores. Its objects last until leave,
// and what can fail returns a negative number then.
#include <string.h>
#include <vulkan/vulkan.h>

#define TRY(call) if ((call) != VK_SUCCESS) return -__LINE__
#define INFO(T, type, ...) (&(T){.sType = VK_STRUCTURE_TYPE_##type, __VA_ARGS__})
#define EXTENSION(name) ((PFN_##name)vkGetDeviceProcAddr(device, #name))

static const VkExternalMemoryHandleTypeFlags opaque = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;

static VkInstance instance;
static VkPhysicalDevice physical;
static VkDevice device;
static VkQueue queue;
static VkCommandPool pool;
static VkBuffer buffer;
static VkImage image;
static VkDeviceMemory bufferMemory, imageMemory;
static VkSemaphore semaphores[2]; // a binary one, and a timeline one

// enter opens the device of that UUID.
int enter(const char *uuid) {
	TRY(vkCreateInstance(INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO,
		.pApplicationInfo = INFO(VkApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2)), NULL, &instance));
	VkPhysicalDevice all[32];
	uint32_t n = 32;
	TRY(vkEnumeratePhysicalDevices(instance, &n, all));
	physical = NULL, buffer = NULL, image = NULL, bufferMemory = imageMemory = NULL, semaphores[0] = semaphores[1] = NULL;
	for (uint32_t i = 0; i < n; i++) {
		VkPhysicalDeviceIDProperties id = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
		vkGetPhysicalDeviceProperties2(all[i], INFO(VkPhysicalDeviceProperties2, PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &id));
		if (!memcmp(id.deviceUUID, uuid, VK_UUID_SIZE)) physical = all[i];
	}
	if (!physical) return -__LINE__;
	const char *extensions[] = {"VK_KHR_external_memory_fd", "VK_KHR_external_semaphore_fd"};
	TRY(vkCreateDevice(physical, INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO,
		.pNext = INFO(VkPhysicalDeviceVulkan12Features, PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .timelineSemaphore = VK_TRUE),
		.queueCreateInfoCount = 1,
		.pQueueCreateInfos = INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &(float){1}),
		.enabledExtensionCount = 2, .ppEnabledExtensionNames = extensions), NULL, &device));
	vkGetDeviceQueue(device, 0, 0, &queue);
	TRY(vkCreateCommandPool(device, INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO), NULL, &pool));
	return 0;
}

void leave(void) {
	vkDeviceWaitIdle(device);
	vkDestroySemaphore(device, semaphores[0], NULL);
	vkDestroySemaphore(device, semaphores[1], NULL);
	vkDestroyBuffer(device, buffer, NULL);
	vkDestroyImage(device, image, NULL);
	vkFreeMemory(device, bufferMemory, NULL);
	vkFreeMemory(device, imageMemory, NULL);
	vkDestroyCommandPool(device, pool, NULL);
	vkDestroyDevice(device, NULL);
	vkDestroyInstance(instance, NULL);
}

// allocate returns a descriptor for new memory on the device.
static int allocate(VkMemoryRequirements needs, const void *dedicated, VkDeviceMemory *memory) {
	VkPhysicalDeviceMemoryProperties all;
	vkGetPhysicalDeviceMemoryProperties(physical, &all);
	uint32_t type = 0;
	while (!(needs.memoryTypeBits >> type & 1 && all.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT))
		if (++type == all.memoryTypeCount) return -__LINE__;
	TRY(vkAllocateMemory(device, INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO,
		.pNext = INFO(VkExportMemoryAllocateInfo, EXPORT_MEMORY_ALLOCATE_INFO, .pNext = dedicated, .handleTypes = opaque),
		.allocationSize = needs.size, .memoryTypeIndex = type), NULL, memory));
	int fd;
	TRY(EXTENSION(vkGetMemoryFdKHR)(device, INFO(VkMemoryGetFdInfoKHR, MEMORY_GET_FD_INFO_KHR, .memory = *memory, .handleType = opaque), &fd));
	return fd;
}

// exportBuffer returns a descriptor, and rounds size up to the allocation's.
int exportBuffer(uint64_t *size) {
	TRY(vkCreateBuffer(device, INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO,
		.pNext = INFO(VkExternalMemoryBufferCreateInfo, EXTERNAL_MEMORY_BUFFER_CREATE_INFO, .handleTypes = opaque),
		.size = *size, .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT), NULL, &buffer));
	VkMemoryRequirements needs;
	vkGetBufferMemoryRequirements(device, buffer, &needs);
	*size = needs.size;
	int fd = allocate(needs, NULL, &bufferMemory);
	if (fd >= 0) TRY(vkBindBufferMemory(device, buffer, bufferMemory, 0));
	return fd;
}

// exportImage returns a descriptor of the dedicated memory of an image of 32-bit
// words, and its size.
int exportImage(uint32_t width, uint32_t height, uint64_t *size) {
	TRY(vkCreateImage(device, INFO(VkImageCreateInfo, IMAGE_CREATE_INFO,
		.pNext = INFO(VkExternalMemoryImageCreateInfo, EXTERNAL_MEMORY_IMAGE_CREATE_INFO, .handleTypes = opaque),
		.imageType = VK_IMAGE_TYPE_2D, .format = VK_FORMAT_R32_UINT, .extent = {width, height, 1},
		.mipLevels = 1, .arrayLayers = 1, .samples = VK_SAMPLE_COUNT_1_BIT, .tiling = VK_IMAGE_TILING_OPTIMAL,
		.usage = VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_STORAGE_BIT), NULL, &image));
	VkMemoryRequirements needs;
	vkGetImageMemoryRequirements(device, image, &needs);
	*size = needs.size;
	int fd = allocate(needs, INFO(VkMemoryDedicatedAllocateInfo, MEMORY_DEDICATED_ALLOCATE_INFO, .image = image), &imageMemory);
	if (fd >= 0) TRY(vkBindImageMemory(device, image, imageMemory, 0));
	return fd;
}

int exportSemaphore(int timeline) {
	const VkExternalSemaphoreHandleTypeFlags type = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT;
	TRY(vkCreateSemaphore(device, INFO(VkSemaphoreCreateInfo, SEMAPHORE_CREATE_INFO,
		.pNext = INFO(VkExportSemaphoreCreateInfo, EXPORT_SEMAPHORE_CREATE_INFO, .handleTypes = type,
			.pNext = INFO(VkSemaphoreTypeCreateInfo, SEMAPHORE_TYPE_CREATE_INFO,
				.semaphoreType = timeline ? VK_SEMAPHORE_TYPE_TIMELINE : VK_SEMAPHORE_TYPE_BINARY))), NULL, &semaphores[timeline]));
	int fd;
	TRY(EXTENSION(vkGetSemaphoreFdKHR)(device, INFO(VkSemaphoreGetFdInfoKHR, SEMAPHORE_GET_FD_INFO_KHR,
		.semaphore = semaphores[timeline], .handleType = type), &fd));
	return fd;
}

static VkCommandBuffer begin(void) {
	VkCommandBuffer commands;
	vkAllocateCommandBuffers(device, INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO,
		.commandPool = pool, .commandBufferCount = 1), &commands);
	vkBeginCommandBuffer(commands, INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO));
	return commands;
}

// submit runs commands once the timeline reaches after, and then signals the binary semaphore.
static int submit(VkCommandBuffer commands, uint64_t after) {
	TRY(vkEndCommandBuffer(commands));
	TRY(vkQueueSubmit(queue, 1, INFO(VkSubmitInfo, SUBMIT_INFO,
		.pNext = INFO(VkTimelineSemaphoreSubmitInfo, TIMELINE_SEMAPHORE_SUBMIT_INFO, .waitSemaphoreValueCount = 1, .pWaitSemaphoreValues = &after),
		.waitSemaphoreCount = 1, .pWaitSemaphores = &semaphores[1], .pWaitDstStageMask = &(VkPipelineStageFlags){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT},
		.commandBufferCount = 1, .pCommandBuffers = &commands,
		.signalSemaphoreCount = 1, .pSignalSemaphores = &semaphores[0]), NULL));
	return 0;
}

// copyWithin submits a copy of the buffer's first size bytes to those after them.
int copyWithin(uint64_t size, uint64_t after) {
	VkCommandBuffer commands = begin();
	vkCmdCopyBuffer(commands, buffer, buffer, 1, &(VkBufferCopy){0, size, size});
	return submit(commands, after);
}

// copyToImage submits a copy of the buffer to the image.
int copyToImage(uint32_t width, uint32_t height, uint64_t after) {
	VkCommandBuffer commands = begin();
	vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 1,
		INFO(VkImageMemoryBarrier, IMAGE_MEMORY_BARRIER, .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT, .newLayout = VK_IMAGE_LAYOUT_GENERAL,
			.image = image, .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}));
	vkCmdCopyBufferToImage(commands, buffer, image, VK_IMAGE_LAYOUT_GENERAL, 1,
		&(VkBufferImageCopy){.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = {width, height, 1}});
	return submit(commands, after);
}

int signalTimeline(uint64_t value) {
	TRY(vkSignalSemaphore(device, INFO(VkSemaphoreSignalInfo, SEMAPHORE_SIGNAL_INFO, .semaphore = semaphores[1], .value = value)));
	return 0;
}
