// An OpenGL context without a display, and objects to share with CUDA.
#define GL_GLEXT_PROTOTYPES
#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <stddef.h>

static EGLDisplay display;
static EGLContext context;

// enter makes a new context on a CUDA device current, and returns 0 if it cannot.
int enter(int cudaDevice) {
	PFNEGLQUERYDEVICESEXTPROC list = (void *)eglGetProcAddress("eglQueryDevicesEXT");
	PFNEGLQUERYDEVICEATTRIBEXTPROC ask = (void *)eglGetProcAddress("eglQueryDeviceAttribEXT");
	EGLDeviceEXT devices[32];
	EGLint n;
	if (!list || !ask || !list(32, devices, &n)) return 0;
	for (int i = 0; i < n; i++) {
		EGLAttrib ordinal;
		if (!ask(devices[i], EGL_CUDA_DEVICE_NV, &ordinal) || ordinal != cudaDevice) continue;
		display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, devices[i], NULL);
		if (!eglInitialize(display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_API)) return 0;
		context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, NULL);
		return context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context);
	}
	return 0;
}

void leave(void) {
	eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
	eglDestroyContext(display, context);
}

GLuint newBuffer(const void *data, size_t size) {
	GLuint name;
	glCreateBuffers(1, &name);
	glNamedBufferData(name, size, data, GL_DYNAMIC_DRAW);
	return name;
}

void readBuffer(GLuint name, void *data, size_t size) { glGetNamedBufferSubData(name, 0, size, data); }

// newTexture makes an RGBA texture of one level.
GLuint newTexture(const void *data, int width, int height) {
	GLuint name;
	glCreateTextures(GL_TEXTURE_2D, 1, &name);
	glTextureStorage2D(name, 1, GL_RGBA8, width, height);
	glTextureSubImage2D(name, 0, 0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE, data);
	return name;
}

void readTexture(GLuint name, void *data, int size) { glGetTextureImage(name, 0, GL_RGBA, GL_UNSIGNED_BYTE, size, data); }
