/* A firmware without a model, which streams its sensors' samples to `rigwatch record`. */
#include "rw_capture.h"

#include "rw_trigger.h"

bool rw_has_sampled;
rw_error rw_last_error;

static bool in_cycle;

void rw_take_start(void)
{
    in_cycle = true;
    rw_tape_mark(RW_MARK_START, 0);
}

void rw_take_sample(uint8_t channel, float value)
{
    if (channel >= RW_CHANNELS) {
        rw_take_bad_channel();
    } else if (in_cycle) {
        rw_tape_sample(channel, value);
    }
}

void rw_take_counts(uint8_t channel, int32_t counts)
{
    if (channel >= RW_CHANNELS) {
        rw_take_bad_channel();
    } else if (in_cycle) {
        rw_tape_counts(channel, counts);
    }
}

void rw_take_broken(uint8_t channel)
{
    if (channel >= RW_CHANNELS) {
        rw_take_bad_channel();
    } else if (in_cycle) {
        rw_take_loss();
    }
}

void rw_take_bad_channel(void)
{
    rw_last_error = RW_BAD_CHANNEL;
    if (in_cycle) {
        rw_take_loss();
    }
}

void rw_take_loss(void)
{
    rw_tape_mark(RW_MARK_OVERRUN, 0);
}

void rw_take_end(void)
{
    if (in_cycle) {
        rw_tape_mark(RW_MARK_END, 0);
    }
    in_cycle = false;
}

void rw_take_cancel(void)
{
    in_cycle = false;
}

void rw_work(void)
{
}

rw_result rw_answer(const rw_request *request)
{
    if (request->type != RW_IDENTIFY) {
        return RW_UNSUPPORTED;
    }
    if (request->length != 0 || request->detector != 0) {
        return RW_MALFORMED;
    }
    rw_put_identity(rw_capture_id, 0);
    return RW_DONE;
}
