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

static int fault(const char *name) {
    return strcmp(getenv("FAULT"), name) == 0;
}

/* True in one process only, of all that share the file FAULT_ONCE. */
static int first_time(void) {
    return open(getenv("FAULT_ONCE"), O_CREAT | O_EXCL, 0600) >= 0;
}

void *clCreateProgramWithSource(void *context, unsigned count, const char **texts, const size_t *lengths, int *status) {
    guilty = memmem(texts[0], lengths[0], "GUILTY", 6) != NULL;
    if (guilty) fputs("the driver's last words\n", stderr);
    if (guilty && fault("build-crash")) raise(SIGBUS), raise(SIGBUS);
    if (guilty && fault("build-abort")) abort();
    if (guilty && fault("build-hang") && system("sleep 1000")) abort();
    if (fault("noisy")) printf("{\"Done\"\n\377\033[2J"), fflush(stdout);
    return REAL(clCreateProgramWithSource)(context, count, texts, lengths, status);
}

int clEnqueueNDRangeKernel(void *queue, void *kernel, unsigned dimensions, const size_t *offset, const size_t *global,
                           const size_t *local, unsigned waits, void *const *list, void **event) {
    int clEnqueueMarkerWithWaitList(void *, unsigned, void *const *, void **);
    size_t half = global[0] / 2, shorter[3] = {0};
    if (fault("slow")) usleep(100000);
    if (fault("killed-once") && first_time()) raise(SIGKILL);
    if (fault("hang-once") && first_time()) for (;;) pause();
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

int clGetDeviceInfo(void *device, unsigned name, size_t size, void *value, size_t *used) {
    enum { SINGLE = 0x101b, HALF = 0x1033, PROFILE = 0x102e, DENORM = 1, INF_NAN = 2, NEAREST = 4, ZERO = 8 };
    int status = REAL(clGetDeviceInfo)(device, name, size, value, used);
    if (value && name == HALF && fault("half-rounds-to-zero")) *(uint64_t *)value = DENORM | INF_NAN | ZERO;
    if (value && name == SINGLE && fault("float-flushes")) *(uint64_t *)value = INF_NAN | NEAREST;
    if (value && name == PROFILE && fault("embedded")) strcpy(value, "EMBEDDED");
    return status;
}

int clGetSupportedImageFormats(void *context, uint64_t flags, unsigned type, unsigned room, void *formats, unsigned *count) {
    return fault("formats-error") ? -6 : REAL(clGetSupportedImageFormats)(context, flags, type, room, formats, count);
}

int clGetKernelWorkGroupInfo(void *kernel, void *device, unsigned name, size_t size, void *value, size_t *used) {
    int status = REAL(clGetKernelWorkGroupInfo)(kernel, device, name, size, value, used);
    if (value && name == 0x11b0 && fault("small-groups")) *(size_t *)value = 32;
    return status;
}
