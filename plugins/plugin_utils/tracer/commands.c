/* One launch or transfer, from before the runtime's call to after it: its counts, its time and its span. */
#include "tracer.h"

#include <unistd.h>

static struct span *add_span(const struct command *command) {
    uint64_t index = wanted(TIMELINE) ? record->spans_wanted++ : SPANS;
    if (index >= SPANS) return NULL;
    record->spans[index] = (struct span){
        .activity = command->activity,
        .device = command->device,
        .kernel = command->kernel,
        .bytes = bytes_in(&command->memory),
        .process = (uint64_t)getpid(),
        .thread = thread_id(),
        .start = command->start,
        .ns = command->ns,
    };
    return &record->spans[index];
}

cl_object *begin(struct command *command, cl_object *event) {
    if (command->queue) command->device = queue_device(command->queue);
    if (command->activity == H2D && (may_be_repeated(command) || may_be_returning(command))) {
        command->sample = take_sample(&command->memory);
        if (wants_whole_hash(command)) command->whole = hash_of_all(&command->memory);
    }
    if (command->activity != LAUNCH || wanted(TIMELINE)) command->start = now();
    return command->event = !event && command->queue && wanted(DEVICE_TIME) ? &command->own_event : event;
}

cl_int end(struct command *command, cl_int status) {
    if (status != CL_SUCCESS) return status;
    if (command->start) command->ns = now() - command->start;
    struct device *device = &record->devices[command->device];
    struct device_time *total;
    if (command->activity == LAUNCH) {
        device->launches++;
        device->work_items += command->work_items;
        record->kernels[command->kernel].launches++;
        total = &record->kernels[command->kernel].timed;
        if (wanted(COPIES)) note_launch(command);
    } else {
        struct tally *moved = &device->moved[command->activity];
        moved->count++;
        moved->bytes += bytes_in(&command->memory);
        moved->ns += command->ns;
        total = &device->timed[command->activity];
        if (command->activity <= D2H) note_transfer(command), note_alignment(command);
    }
    struct span *span = add_span(command);
    if (wanted(DEVICE_TIME) && command->event && *command->event)
        await_device_time(*command->event, command->own_event, total, span);
    if (command->blocking) note_wait(command->queue, 0, NULL, 0);
    return status;
}
