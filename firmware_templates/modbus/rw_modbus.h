/* A Modbus RTU server, through which a master can read the monitor and acknowledge it, and do nothing else.
 * rw_modbus_line.c cuts the line into frames, and rw_modbus.c answers them. docs/protocols.md has the map.
 *
 * A function that is not served gets exception 1. A bad quantity, value or length gets exception 3, and then an
 * address beyond the map gets exception 2. A frame with a wrong CRC, a pause of more than 1.5 characters, or more than
 * 256 bytes gets no reply; so does one with a parity error on a second UART. The reply begins once the line has been
 * silent for 3.5 characters.
 *
 * A reply that the line returns, as it is sent or within 250 ms, is not taken for a request. The reply to a write of
 * one coil is that request again, so a repeat within those 250 ms counts as the echo, until some reply has gone
 * unreturned since the start. Any earlier read settles that.
 *
 * On a shared UART, each burst of bytes is held until the line falls silent, and goes to the protocol of rw_link.h
 * only if it is not a Modbus frame. */
#ifndef RW_MODBUS_H
#define RW_MODBUS_H

#include <stdbool.h>
#include <stdint.h>

#include "rw_link.h"
#include "rw_modbus_config.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- For the main loop, from rw_modbus.c ---- */

/* Answer a request that has ended, or go on with the reply. */
void rw_modbus_poll(void);

/* Answer RW_BUS with the settings and the clock. A payload of one byte, N, makes the line's times 2^N times as
 * long until the session ends, so that an emulator whose clock runs fast can be tested. */
rw_result rw_modbus_describe(const rw_request *request);

/* ---- For the main loop, from rw_modbus_line.c, as is all that follows ---- */

void rw_modbus_setup(void);

/* Whether no frame is coming in or going out, so that the processor may sleep. */
bool rw_modbus_is_idle(void);

/* ---- For rw_link.c, on a shared line ----
 *
 * A burst is the bytes between two silences. The link must not see one until it is known not to be a Modbus
 * frame, or a master could hide a request of the link among the values that it writes. */

typedef enum { RW_SAME_BURST, RW_AFTER_MODBUS, RW_AFTER_OTHER } rw_burst;

/* Take a received byte, and say whether it begins a burst, and after what kind. */
rw_burst rw_modbus_hear(uint8_t byte, bool damaged);

/* Whether the latest burst has ended, and was no Modbus frame. */
bool rw_modbus_passes_burst(void);

/* Whether a Modbus reply has bytes left to send. */
bool rw_modbus_is_replying(void);

/* Send a byte of either protocol, with the direction pin high until a frame's `last` has left. */
void rw_modbus_send(uint8_t byte, bool last);

/* ---- For rw_modbus.c ---- */

#define RW_MODBUS_EXCEPTION 0x80u /* in a function code */
#define RW_MODBUS_COILS (RW_COIL_ACKNOWLEDGE + RW_DETECTORS)
#define RW_MODBUS_REGISTERS (RW_DEVICE_BLOCK + (RW_DETECTOR_BLOCK + RW_REMARKS * RW_REMARKS_BLOCK) * RW_DETECTORS)

/* A longer request is refused whatever follows, so only so much of one is kept. */
#define RW_MODBUS_REQUEST_BYTES (6u + (RW_MODBUS_COILS + 7u) / 8u)
#define RW_MODBUS_REPLY_BYTES (2u + 2u * (RW_MODBUS_REGISTERS < 125u ? RW_MODBUS_REGISTERS : 125u))

typedef struct {
    uint32_t uptime;
    uint16_t frames, errors, exceptions;
} rw_traffic;

extern rw_traffic rw_modbus_traffic;

/* The line's times are 2 to the power of this as long as its settings say. */
extern volatile uint8_t rw_modbus_stretch;

/* An address, and then a message: a request from its function code on, whose place the reply takes. */
extern uint8_t rw_modbus_frame[];

/* Go on with a reply, or listen. Returns the length of a message that has just come for `address`, or 0. */
uint8_t rw_modbus_turn(uint8_t address);

/* Send a message of `length` bytes in reply, if one is wanted and the line is still free. */
void rw_modbus_reply(uint8_t length);

#ifdef __cplusplus
}
#endif

#endif
