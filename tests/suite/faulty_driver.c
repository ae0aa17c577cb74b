/* A stand-in for the OpenCL loader that passes calls to the real one, and misbehaves as FAULT says.
 * Faults of builds and launches strike only programs whose source has the word GUILTY. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

static int guilty;
/* The last byte of the first row's pitch, in the last image that has one. */
static unsigned char *padding;

static int fault(const char *name) {
    return strcmp(getenv("FAULT"), name) == 0;
}

/* True in one process only, of all that share the file FAULT_ONCE. */
static int first_time(void) {
    return open(getenv("FAULT_ONCE"), O_CREAT | O_EXCL, 0600) >= 0;
}

typedef void Callback(const char *, const void *, size_t, void *);
static Callback *callback;
static void *callback_data;

void *clCreateContext(const void *properties, unsigned count, void *const *devices, Callback *notify, void *data, int *status) {
    callback = notify, callback_data = data;
    return REAL(clCreateContext)(properties, count, devices, notify, data, status);
}

void *clCreateProgramWithSource(void *context, unsigned count, const char **texts, const size_t *lengths, int *status) {
    size_t length = lengths ? lengths[0] : strlen(texts[0]);
    guilty = memmem(texts[0], length, "GUILTY", 6) != NULL;
    if (guilty) fputs("the driver's last words\n", stderr);
    if (guilty && fault("build-crash")) raise(SIGBUS), raise(SIGBUS);
    if (guilty && fault("build-abort")) abort();
    if (guilty && fault("build-hang") && system("sleep 1000")) abort();
    if (guilty && fault("second-build-abort") && !first_time()) abort();
    /* A program with several guilty cases takes long to build, and one with a single case does not. */
    if (fault("slow-together") && memmem(texts[0], length, "GUILTY_A", 8) && memmem(texts[0], length, "GUILTY_B", 8)) sleep(1000);
    if (fault("noisy")) printf("{\"Done\"\n\377\033[2J"), fflush(stdout);
    return REAL(clCreateProgramWithSource)(context, count, texts, lengths, status);
}

int clEnqueueNDRangeKernel(void *queue, void *kernel, unsigned dimensions, const size_t *offset, const size_t *global,
                           const size_t *local, unsigned waits, void *const *list, void **event) {
    int clEnqueueMarkerWithWaitList(void *, unsigned, void *const *, void **);
    size_t half = global[0] / 2, shorter[3] = {0};
    if (fault("slow")) usleep(100000);
    if (guilty && (fault("remark") || fault("remark-and-error"))) callback("page fault\n\tat 0x10 \377", NULL, 0, callback_data);
    if (guilty && fault("remark-and-error")) return -5;
    if (fault("killed-once") && first_time()) raise(SIGKILL);
    if (fault("hang-once") && first_time()) for (;;) pause();
    if (guilty && fault("padding-written") && padding) *padding = 0;
    if (guilty && fault("launch-crash")) fputs("the driver's last words\n", stderr), abort();
    if (guilty && fault("launch-hang")) for (;;) pause();
    if (guilty && fault("launch-error")) return -5;
    if (guilty && fault("launch-short")) global = &half;
    if (guilty && fault("last-group-dropped")) {
        /* Where the choice is left to the driver, its groups have 64 work-items. */
        size_t group = local ? local[0] : 64;
        memcpy(shorter, global, dimensions * sizeof *global);
        shorter[0] = (global[0] - 1) / group * group;
        if (shorter[0] == 0) return clEnqueueMarkerWithWaitList(queue, waits, list, event);
        global = shorter;
    }
    if (guilty && (fault("launch-dropped") || (fault("flaky") && first_time())))
        return clEnqueueMarkerWithWaitList(queue, waits, list, event);
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, waits, list, event);
}

/* Answers a query with a text of our own. */
static int answer(const char *text, size_t size, void *value, size_t *used) {
    if (used) *used = strlen(text) + 1;
    if (value) snprintf(value, size, "%s", text);
    return 0;
}

/* The version that the device claims, for the faults that make it an older one. */
static const char *claimed_version(void) {
    if (fault("opencl-1.1")) return "1.1";
    if (fault("opencl-1.2") || fault("opencl-1.2-refuses")) return "1.2";
    return fault("opencl-2.0") ? "2.0" : NULL;
}

int clGetDeviceInfo(void *device, unsigned name, size_t size, void *value, size_t *used) {
    enum { SINGLE = 0x101b, HALF = 0x1033, PROFILE = 0x102e, VERSION = 0x102f, C_VERSION = 0x103d };
    enum { COMPILER = 0x1028, LOCAL_MEMORY = 0x1023, FIRST_OF_3_0 = 0x105e, LAST_OF_3_0 = 0x1072 };
    enum { LARGEST_BUFFER = 0x1010, GLOBAL_MEMORY = 0x101f };
    enum { DENORM = 1, INF_NAN = 2, NEAREST = 4, ZERO = 8 };
    static void *first_device;
    if (!first_device) first_device = device;
    if (name == LOCAL_MEMORY && device == first_device && fault("query-error")) return -6;
    if (claimed_version() && (name == VERSION || name == C_VERSION)) {
        char text[32];
        sprintf(text, "OpenCL %s%s pretended", name == C_VERSION ? "C " : "", claimed_version());
        return answer(text, size, value, used);
    }
    /* `opencl-1.2` answers these as the real driver does, with what a device of 1.2 cannot have. */
    int refuses_3_0 = fault("opencl-1.2-refuses") || fault("opencl-2.0");
    if (refuses_3_0 && name >= FIRST_OF_3_0 && name <= LAST_OF_3_0) return -30;
    if (name == PROFILE && fault("embedded")) return answer("EMBEDDED_PROFILE", size, value, used);
    int status = REAL(clGetDeviceInfo)(device, name, size, value, used);
    if (value && name == HALF && fault("half-rounds-to-zero")) *(uint64_t *)value = DENORM | INF_NAN | ZERO;
    if (value && name == SINGLE && fault("float-rounds-to-zero")) *(uint64_t *)value = DENORM | INF_NAN | ZERO;
    if (value && name == SINGLE && fault("float-flushes")) *(uint64_t *)value = INF_NAN | NEAREST;
    if (value && name == LARGEST_BUFFER && fault("small-memory")) *(uint64_t *)value = 1 << 20;
    if (value && (name == LARGEST_BUFFER || name == GLOBAL_MEMORY) && fault("endless-memory")) *(uint64_t *)value = 1ull << 56;
    if (value && name == COMPILER && fault("no-compiler")) *(uint32_t *)value = 0;
    return status;
}

int clGetDeviceIDs(void *platform, uint64_t type, unsigned room, void **devices, unsigned *count) {
    static void *first_platform;
    if (!first_platform) first_platform = platform;
    if (platform == first_platform && fault("platform-error")) return -6;
    return REAL(clGetDeviceIDs)(platform, type, room, devices, count);
}

/* Before OpenCL 2.1, a driver has only the extension's function for this. */
void *clCreateProgramWithIL(void *context, const void *module, size_t length, int *status) {
    if (claimed_version()) return *status = -59, NULL;
    return REAL(clCreateProgramWithIL)(context, module, length, status);
}

void *clCreateKernel(void *program, const char *name, int *status) {
    if (guilty && fault("kernel-error")) return *status = -6, NULL;
    return REAL(clCreateKernel)(program, name, status);
}

int clGetKernelArgInfo(void *kernel, unsigned index, unsigned name, size_t size, void *value, size_t *used) {
    return fault("no-argument-info") ? -19 : REAL(clGetKernelArgInfo)(kernel, index, name, size, value, used);
}

int clGetEventProfilingInfo(void *event, unsigned name, size_t size, void *value, size_t *used) {
    enum { START = 0x1282, END = 0x1283 };
    if (name == START && fault("start-time-error")) return -7;
    int status = REAL(clGetEventProfilingInfo)(event, name, size, value, used);
    if (value && name == START && fault("start-time-zero")) *(uint64_t *)value = 0;
    if (value && name == END && fault("end-time-late")) *(uint64_t *)value += 1ull << 60;
    return status;
}

/* Up to the row pitch, `description` is a type and four sizes, each in the room of a size. */
void *clCreateImage(void *context, uint64_t flags, const void *format, const size_t *description, void *host, int *status) {
    if (host) padding = (unsigned char *)host + description[5] - 1;
    return REAL(clCreateImage)(context, flags, format, description, host, status);
}

int clGetSupportedImageFormats(void *context, uint64_t flags, unsigned type, unsigned room, void *formats, unsigned *count) {
    return fault("formats-error") ? -6 : REAL(clGetSupportedImageFormats)(context, flags, type, room, formats, count);
}

int clGetKernelWorkGroupInfo(void *kernel, void *device, unsigned name, size_t size, void *value, size_t *used) {
    int status = REAL(clGetKernelWorkGroupInfo)(kernel, device, name, size, value, used);
    if (value && name == 0x11b0 && fault("small-groups")) *(size_t *)value = 32;
    return status;
}
