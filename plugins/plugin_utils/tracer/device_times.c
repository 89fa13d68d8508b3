/* How long each command took on the device, from its event, once it has ended. */
#include "tracer.h"

/* Commands whose device time is not known yet, oldest first. What does not fit goes untimed. */
static struct awaited {
    cl_object event;
    struct device_time *total;
    struct span *span;
} awaited[16384];
static _Atomic size_t oldest, newest;

static void read_clock(const struct awaited *command) {
    uint64_t queued, start, stop;
    if (!ASK(clGetEventProfilingInfo, command->event, CL_PROFILING_COMMAND_QUEUED, queued) ||
        !ASK(clGetEventProfilingInfo, command->event, CL_PROFILING_COMMAND_START, start) ||
        !ASK(clGetEventProfilingInfo, command->event, CL_PROFILING_COMMAND_END, stop) || stop < start)
        return;
    command->total->count++;
    command->total->ns += stop - start;
    if (!command->span) return;
    /* The device has its own clock. The moment of queueing is known on both. */
    command->span->device_start = command->span->start + (start > queued ? start - queued : 0);
    command->span->device_ns = stop - start;
}

/* Takes those that have ended, and waits for none. */
void collect_device_times(void) {
    static atomic_flag busy = ATOMIC_FLAG_INIT;
    if (oldest == newest || atomic_flag_test_and_set(&busy)) return;
    for (; oldest != newest; oldest++) {
        const struct awaited *command = &awaited[oldest % LENGTH(awaited)];
        cl_int state = -1;
        if (ASK(clGetEventInfo, command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, state) && state > CL_COMPLETE) break;
        if (state == CL_COMPLETE) read_clock(command);
        CALL(clReleaseEvent, command->event);
    }
    atomic_flag_clear(&busy);
}

void await_device_time(cl_object event, bool is_ours, struct device_time *total, struct span *span) {
    if (!is_ours) CALL(clRetainEvent, event);
    if (newest - oldest > LENGTH(awaited) / 16) collect_device_times();
    lock();
    bool fits = newest - oldest < LENGTH(awaited);
    if (fits) {
        awaited[newest % LENGTH(awaited)] = (struct awaited){event, total, span};
        newest++;
    }
    unlock();
    if (!fits) CALL(clReleaseEvent, event);
}
