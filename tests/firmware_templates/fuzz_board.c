/* A libFuzzer target that is a board. Random bytes never pass a CRC, so an input is a list of pieces, each a
 * control byte, a length and that many bytes, which are sent raw or as a well-formed frame.
 *
 * Beyond the sanitizers' checks: every frame out is intact, the watchdog is fed at least every 255 bytes, and
 * after any input the device still answers. */
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "rw_board.h"
#include "rw_link.h"
#include "rw_sensors.h"

enum { RAW = 1, OWN_HEADER = 2, OWN_STEP = 4, FLOOD = 8, LOCAL_CYCLE = 16 };

static uint8_t sent[256], last_reply[256];
static size_t sent_length, moved;
static uint32_t clock_micros;

static uint32_t crc32(const uint8_t *bytes, size_t length)
{
    uint32_t crc = 0xFFFFFFFFu;
    while (length--) {
        crc ^= *bytes++;
        for (int bit = 0; bit < 8; bit++) {
            crc = crc >> 1 ^ (0xEDB88320u & (0u - (crc & 1u)));
        }
    }
    return ~crc;
}

static void require(bool condition)
{
    if (!condition) {
        abort();
    }
}

void rw_board_send(uint8_t byte)
{
    size_t at = 0;
    require(++moved <= 255 && sent_length < sizeof sent);
    if (byte != 0) {
        sent[sent_length++] = byte;
        return;
    }
    if (sent_length == 0) {
        return;
    }
    while (at < sent_length) {
        const size_t next = at + sent[at];
        sent[at] = 0;
        at = next;
    }
    require(at == sent_length && sent_length >= 13 && crc32(sent + 1, sent_length - 1) == 0x2144DF1Cu);
    if (sent[2] != (RW_DATA | 0x80)) {
        memcpy(last_reply, sent + 1, sent_length - 1);
    }
    sent_length = 0;
}

static bool idle;

void rw_board_init(void) {}
void rw_board_poll(void) { idle = true; }
uint32_t rw_board_micros(void) { return clock_micros += 300000u; }
void rw_board_alarm(bool on) { (void)on; }
void rw_board_watchdog(void) { moved = 0; }
void rw_board_reset(void) {}
void rw_sensors_init(void) {}
void rw_sensors_poll(void) {}

static void settle(void)
{
    for (idle = false; !idle;) {
        rw_poll();
    }
}

static void receive(uint8_t byte, bool flood)
{
    if (!flood && !rw_can_receive()) {
        settle();
    }
    rw_receive(byte);
}

static void receive_frame(uint8_t *body, size_t length, bool flood)
{
    const uint32_t crc = crc32(body, length);
    for (int shift = 0; shift < 32; shift += 8) {
        body[length++] = (uint8_t)(crc >> shift);
    }
    receive(0, flood);
    for (size_t at = 0; at <= length;) {
        size_t run = 0;
        while (run < 254 && at + run < length && body[at + run] != 0) {
            run++;
        }
        receive((uint8_t)(run + 1), flood);
        for (size_t byte = 0; byte < run; byte++) {
            receive(body[at + byte], flood);
        }
        at += run + (run < 254);
    }
    receive(0, flood);
}

static void local_cycle(const uint8_t *bytes, size_t length)
{
#if RW_CHANNELS > 0
    rw_cycle_start();
    for (size_t at = 0; at + 5 <= length; at += 5) {
        rw_sample(bytes[at] % 4, rw_get_float(bytes + at + 1));
    }
    rw_cycle_end();
#else
    float features[RW_MAX_FEATURES] = {0};
    memcpy(features, bytes, length < sizeof features ? length : sizeof features);
    rw_feed(0, features);
#endif
}

static void play(uint8_t control, const uint8_t *bytes, size_t length)
{
    uint8_t body[300] = {1, 0, 0, 0, 7};
    if (control & LOCAL_CYCLE) {
        local_cycle(bytes, length);
    } else if (control & RAW) {
        while (length--) {
            receive(*bytes++, control & FLOOD);
        }
    } else if (control & OWN_HEADER || length < 2) {
        receive_frame(memcpy(body, bytes, length), length, control & FLOOD);
    } else {
        body[1] = bytes[0];
        body[2] = bytes[1] % 4;
        memcpy(body + 8, bytes + 2, length - 2);
        if (!(control & OWN_STEP) && body[1] & 0x40) {
            body[8] = (uint8_t)rw_link_host.next_step;
            body[9] = (uint8_t)(rw_link_host.next_step >> 8);
        }
        receive_frame(body, length + 6, control & FLOOD);
    }
    if (!(control & FLOOD)) {
        settle();
    }
}

static void require_an_answer(void)
{
    uint8_t open[12] = {1, RW_OPEN, 0, 0, 7, 0, 0x34, 0x12};
    settle();
    memset(last_reply, 0, sizeof last_reply);
    receive_frame(open, 8, false);
    settle();
    require(memcmp(last_reply, "\x01\x81\x00\x00\x07\x00\x34\x12", 8) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    require_an_answer();
    while (size >= 2) {
        const size_t length = data[1] < size - 2 ? data[1] : size - 2;
        play(data[0], data + 2, length);
        data += length + 2;
        size -= length + 2;
    }
    require_an_answer();
    return 0;
}
