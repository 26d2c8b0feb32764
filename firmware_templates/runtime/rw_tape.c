/* Records wait in a queue, and whenever the link is free a frame takes all that fit. A full queue drops records and
 * never waits. A capture's frames are short and prompt under a light load; a monitor, which has other work, waits
 * for a full frame or the cycle's end.
 *
 * On a line that it shares with Modbus, a monitor never speaks unasked: each reply to RW_STREAM is a frame. */
#include "rw_tape.h"

#include "rw_board.h"

#if RW_MODBUS
#include "rw_modbus.h"
#else
#define RW_MODBUS_SHARED 0
#endif

#define IS_MONITOR (RW_DETECTORS > 0)
#define LEASE_MICROS UINT32_C(5000000) /* of silence, after which a monitor takes its host for gone */

#if RW_TAPE_BYTES

static uint8_t queue[RW_TAPE_BYTES]; /* a power of two */
static uint16_t queue_in, queue_out; /* count on for ever */
static uint16_t listener;            /* the session that asked for the stream */
static uint16_t frames;
static bool is_streaming, overrun;
static bool takes_samples; /* a monitor's cycle that has lost a record is not worth the link's time */

static uint8_t record_bytes(uint8_t first)
{
    if (first >= RW_TAPED_CHANNELS) {
        return IS_MONITOR && first == RW_MARK_NUMBERED ? 5 : 1;
    }
    return rw_channels[first].encoding == RW_INT16 ? 3 : 5;
}

static void push(uint8_t byte)
{
    queue[queue_in++ % RW_TAPE_BYTES] = byte;
}

/* A record that finds no room is dropped, and a mark stands in its place. */
static void enqueue(uint8_t first, uint32_t value)
{
    const uint8_t bytes = record_bytes(first);
    if ((uint16_t)(queue_in - queue_out) + bytes + 1u > RW_TAPE_BYTES) {
        if (!overrun) {
            push(RW_MARK_OVERRUN);
        }
        overrun = true;
        takes_samples = !IS_MONITOR;
        return;
    }
    overrun = false;
    push(first);
    for (uint8_t at = 1; at < bytes; at++, value >>= 8) {
        push((uint8_t)value);
    }
}

void rw_tape_mark(uint8_t mark, uint32_t number)
{
    if (is_streaming) {
        takes_samples = !IS_MONITOR || mark == RW_MARK_NUMBERED;
        enqueue(mark, number);
    }
}

static void put_records(unsigned room)
{
    while (queue_in != queue_out && record_bytes(queue[queue_out % RW_TAPE_BYTES]) <= room) {
        for (uint8_t left = record_bytes(queue[queue_out % RW_TAPE_BYTES]); left > 0; left--, room--) {
            rw_put(queue[queue_out++ % RW_TAPE_BYTES], 1);
        }
    }
    frames++;
}

bool rw_tape_is_idle(void)
{
    const uint16_t waiting = (uint16_t)(queue_in - queue_out);
    return RW_MODBUS_SHARED || !is_streaming || waiting < (IS_MONITOR && takes_samples ? RW_MAX_PAYLOAD : 1);
}

void rw_tape_work(void)
{
    if (!is_streaming) {
        return;
    }
    if (listener != rw_link_host.session || (IS_MONITOR && rw_board_micros() - rw_link_host.heard_at > LEASE_MICROS)) {
        is_streaming = takes_samples = false;
    } else if (!rw_tape_is_idle() && rw_link_begin(RW_DATA, frames)) {
        put_records(RW_MAX_PAYLOAD);
        rw_link_end();
    }
}

rw_result rw_tape_stream(const rw_request *request)
{
    if (request->length > IS_MONITOR || request->detector != 0) {
        return RW_MALFORMED;
    }
    if (request->length == 1) { /* the host has had enough */
        is_streaming = takes_samples = false;
        return RW_DONE;
    }
    if (listener != rw_link_host.session) {
        listener = rw_link_host.session;
        queue_in = queue_out = frames = 0;
        overrun = false;
    } else if (!is_streaming) { /* its host has come back, and must not join two cycles' ends */
        enqueue(RW_MARK_OVERRUN, 0);
    }
    is_streaming = true;
    takes_samples = takes_samples || !IS_MONITOR;
    if (RW_MODBUS_SHARED) {
        rw_put(frames, 2);
        put_records(RW_MAX_PAYLOAD - 2);
    }
    return RW_DONE;
}

#endif

#if RW_KEPT_BYTES

uint8_t *rw_tape_copy, *rw_tape_copy_end;

static void stop_copying(void)
{
    rw_tape_copy = rw_tape_copy_end = 0;
}

#endif

static void note(uint8_t channel, uint32_t value, bool is_short)
{
#if RW_KEPT_BYTES
    uint8_t *const to = rw_tape_copy;
    if (!to || rw_tape_copy_end - to < 5) {
        stop_copying();
    } else {
        to[0] = channel;
        to[1] = (uint8_t)value;
        to[2] = (uint8_t)(value >> 8);
        rw_tape_copy = to + 3;
        if (!is_short) {
            to[3] = (uint8_t)(value >> 16);
            to[4] = (uint8_t)(value >> 24);
            rw_tape_copy = to + 5;
        }
    }
#endif
#if RW_TAPE_BYTES
    if (takes_samples) {
        enqueue(channel, value);
    }
#endif
    (void)is_short;
}

static void note_unfit(void)
{
#if RW_KEPT_BYTES
    stop_copying();
#endif
#if RW_TAPE_BYTES
    rw_tape_mark(RW_MARK_UNFIT, 0);
#endif
}

void rw_tape_sample(uint8_t channel, float value)
{
    if (RW_TAPED_CHANNELS < RW_CHANNELS && channel >= RW_TAPED_CHANNELS) {
        return;
    }
    if (rw_channels[channel].encoding == RW_FLOAT32) {
        note(channel, rw_float_bits(value), false);
    } else if (value >= -32768.0f && value <= 32767.0f && (float)(int32_t)value == value) {
        rw_tape_counts(channel, (int32_t)value);
    } else {
        note_unfit();
    }
}

void rw_tape_counts(uint8_t channel, int32_t counts)
{
    if (RW_TAPED_CHANNELS < RW_CHANNELS && channel >= RW_TAPED_CHANNELS) {
        return;
    }
    if (rw_channels[channel].encoding == RW_FLOAT32) {
        note(channel, rw_float_bits((float)counts), false);
    } else if (counts >= INT16_MIN && counts <= INT16_MAX) {
        note(channel, (uint32_t)counts, true);
    } else {
        note_unfit();
    }
}

rw_result rw_tape_describe(const rw_request *request)
{
    const rw_channel *channel;
    if (request->length != 1 || request->payload[0] >= RW_TAPED_CHANNELS) {
        return RW_MALFORMED;
    }
    channel = &rw_channels[request->payload[0]];
    rw_put_float(channel->rate);
    rw_put(channel->encoding, 1);
    rw_put_text(channel->name);
    if (channel->is_scaled) {
        rw_put_float(channel->gain);
        rw_put_float(channel->offset);
    }
    return RW_DONE;
}
