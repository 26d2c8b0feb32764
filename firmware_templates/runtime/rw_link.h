/* Frames in and out: COBS, CRC-32 and the session. docs/protocol.md gives the bytes. */
#ifndef RW_LINK_H
#define RW_LINK_H

#include <stdbool.h>
#include <stdint.h>

#include "rw_config.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RW_OPEN = 0x01,
    RW_IDENTIFY = 0x02,
    RW_CLOSE = 0x03,
    RW_RESET = 0x04,
    RW_DECIDE = 0x10,
    RW_STATUS = 0x11,
    RW_FEATURES = 0x12,
    RW_RECIPE = 0x13,
    RW_TRIMS = 0x14,
    RW_IMAGE = 0x15,
    RW_NORMAL = 0x16,
    RW_NAMEPLATE = 0x17,
    RW_SURVEY_REQUEST = 0x18,
    RW_DESCRIBE = 0x20,
    RW_STREAM = 0x21,
    RW_DATA = 0x22,
    RW_KEPT = 0x23,
    RW_BUS = 0x30,
    /* Steps change the device's state. Each carries a number, so that it is taken once and in order. */
    RW_CLEAR = 0x40,
    RW_FEED = 0x41,
    RW_CYCLE_START = 0x42,
    RW_SAMPLES = 0x43,
    RW_CYCLE_END = 0x44,
    RW_ACKNOWLEDGE = 0x45,
    RW_TRIM = 0x46,
    RW_LATCH = 0x47,
    RW_LEARN = 0x48,
    RW_NAME = 0x49
};

typedef enum { RW_DONE, RW_UNSUPPORTED, RW_MALFORMED, RW_NO_SESSION, RW_TOO_EARLY, RW_OTHER_VERSION } rw_result;

enum { RW_FLOAT32, RW_INT16 };

typedef struct {
    const uint8_t *payload;
    uint16_t length;
    uint8_t type;
    uint8_t detector;
} rw_request;

typedef struct {
    uint32_t heard_at;  /* when the last intact request came, in microseconds */
    uint16_t session;   /* 0: none, as after a reset */
    uint16_t next_step;
} rw_host;

extern rw_host rw_link_host;

typedef enum {
    RW_AT_REST, /* there was no byte to move, or a frame has just left */
    RW_MOVED,
    RW_ASKED /* rw_link_request has come within the session: append any payload, and call rw_link_reply() */
} rw_turn;

/* Move one byte in or out. */
rw_turn rw_link_turn(void);

extern rw_request rw_link_request;
void rw_link_reply(rw_result result);

/* Whether no byte waits, in or out. */
bool rw_link_is_idle(void);

/* Bytes dropped by a full queue since the reset, up to 255. */
uint8_t rw_link_overruns(void);

/* Append to the payload of the reply, which overwrites the request's: read that first. */
void rw_put(uint32_t value, uint8_t bytes);
void rw_put_float(float value);
void rw_put_text(const char *text);
void rw_put_bytes(const uint8_t *bytes, uint8_t count);

/* Append what every answer to RW_IDENTIFY holds. */
void rw_put_identity(const uint8_t *id_and_config_id, uint16_t features);

uint16_t rw_get_16(const uint8_t *bytes);
float rw_get_float(const uint8_t *bytes);
uint32_t rw_float_bits(float value);

/* Send a frame that nobody asked for: if rw_link_begin() agrees, append the payload and call rw_link_end(). */
bool rw_link_begin(uint8_t type, uint16_t sequence);
void rw_link_end(void);

/* ---- For the main loop, from the monitor or the capture firmware ---- */

/* Handle a request within the session, appending any payload. */
rw_result rw_answer(const rw_request *request);

/* Called before every byte that is moved. */
void rw_work(void);

#ifdef __cplusplus
}
#endif

#endif
