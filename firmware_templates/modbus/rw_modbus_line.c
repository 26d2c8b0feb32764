/* Modbus RTU on the wire: frames that silence ends, their CRC, addresses, and the direction pin.
 *
 * Bytes are timed as they arrive, in the interrupt, so a busy main loop cannot join two frames or split one.
 * Each variable has one writer at a time, so no interrupt is ever masked. */
#include "rw_board.h"
#include "rw_modbus.h"

#if RW_MODBUS_BOARD_BUS
#include "rw_board_bus.h"
#endif

#define BROADCAST 0u
#define CRC_START 0xFFFFu
#define CRC_BYTES 2u
#define SHORTEST_FRAME 4u
#define LONGEST_FRAME 256u
#define SECOND UINT32_C(1000000)
#define LATEST_ECHO (SECOND / 4 + RW_MODBUS_SILENCE)
#define WRITE_COIL 5u

/* Written as bytes arrive. */
static volatile struct {
    uint32_t last_at;
    uint16_t length, crc;
    uint16_t tail;  /* its last two bytes */
    uint8_t number; /* of the burst */
    uint8_t bytes;  /* heard in all: shows the main loop that the rest changed while it looked */
    bool spoilt;
    uint8_t start[1 + RW_MODBUS_REQUEST_BYTES];
} burst;

/* Written by the main loop. */
static volatile uint8_t ended; /* the number of the last burst that it saw end */
volatile uint8_t rw_modbus_stretch;
rw_traffic rw_modbus_traffic;
static bool was_modbus;
static uint32_t second_began;

/* The main loop's, but for `unsent` bytes, which belong to whoever sends them. */
uint8_t rw_modbus_frame[1 + RW_MODBUS_REPLY_BYTES + CRC_BYTES];
static uint8_t *const frame = rw_modbus_frame;
static uint8_t reply_length;
static volatile uint8_t unsent;

/* Some lines return each reply, as it is sent or after it. The reply to a write of a coil is that request again, so
 * only the fate of earlier replies tells its echo from a master that repeats itself. */
static struct {
    uint32_t since;
    uint16_t crc;
    bool is_awaited;
    bool never_comes; /* as far as the last reply showed */
} echo;

static uint16_t crc_with(uint16_t crc, uint8_t byte)
{
    crc ^= byte;
    for (uint8_t bit = 0; bit < 8; bit++) {
        crc = (uint16_t)((crc & 1u) ? (crc >> 1) ^ 0xA001u : (unsigned)crc >> 1);
    }
    return crc;
}

/* The CRC of a message followed by its own CRC is 0. */
static bool burst_is_modbus(void)
{
    return burst.length >= SHORTEST_FRAME && burst.crc == 0;
}

rw_burst rw_modbus_hear(uint8_t byte, bool damaged)
{
    const uint32_t now = rw_board_micros(), step = (now - burst.last_at) >> rw_modbus_stretch;
    rw_burst kind = RW_SAME_BURST;
    if (step >= RW_MODBUS_SILENCE || ended == burst.number) {
        kind = burst_is_modbus() ? RW_AFTER_MODBUS : RW_AFTER_OTHER;
        burst.number = (uint8_t)(burst.number + 1);
        burst.length = 0;
        burst.crc = CRC_START;
        burst.spoilt = false;
    } else if (step > RW_MODBUS_LONGEST_STEP) {
        burst.spoilt = true;
    }
    if (damaged || unsent > 0) {
        burst.spoilt = true;
    }
    if (burst.length < sizeof burst.start) {
        burst.start[burst.length] = byte;
    }
    if (burst.length <= LONGEST_FRAME) {
        burst.length = (uint16_t)(burst.length + 1);
    }
    burst.crc = crc_with(burst.crc, byte);
    burst.tail = (uint16_t)(burst.tail >> 8 | (unsigned)byte << 8);
    burst.last_at = now;
    burst.bytes = (uint8_t)(burst.bytes + 1);
    return kind;
}

static uint8_t next_byte(void)
{
    const uint8_t byte = frame[reply_length - unsent];
    unsent = (uint8_t)(unsent - 1);
    return byte;
}

#if RW_MODBUS_SHARED

bool rw_modbus_passes_burst(void)
{
    return ended == burst.number && !was_modbus;
}

bool rw_modbus_is_replying(void)
{
    return unsent > 0;
}

void rw_modbus_send(uint8_t byte, bool last)
{
#if RW_MODBUS_BOARD_BUS
    rw_board_bus_drive(true);
    rw_board_send(byte);
    if (last) {
        rw_board_bus_drive(false);
    }
#else
    (void)last;
    rw_board_send(byte);
#endif
}

#else

void rw_bus_receive(uint8_t byte, bool damaged)
{
    (void)rw_modbus_hear(byte, damaged);
}

bool rw_bus_next(uint8_t *byte)
{
    if (unsent == 0) {
        return false;
    }
    *byte = next_byte();
    return true;
}

#endif

void rw_modbus_reply(uint8_t length)
{
    uint16_t crc = CRC_START;
    length++; /* with the address */
    if (frame[0] == BROADCAST) { /* writes are carried out, and nothing is ever said */
        return;
    }
    if (ended != burst.number) { /* storing an acknowledgement took so long that the master went on */
        return;
    }
    if (frame[1] & RW_MODBUS_EXCEPTION) {
        rw_modbus_traffic.exceptions++;
    }
    for (uint8_t at = 0; at < length; at++) {
        crc = crc_with(crc, frame[at]);
    }
    frame[length++] = (uint8_t)crc;
    frame[length++] = (uint8_t)(crc >> 8);
    echo.never_comes |= echo.is_awaited;
    echo.is_awaited = true;
    echo.since = rw_board_micros();
    echo.crc = crc;
    unsent = reply_length = length;
#if !RW_MODBUS_SHARED
    rw_board_bus_start();
#endif
}

static void await_echo_until(uint32_t now)
{
    const uint32_t waited = now - echo.since;
    if (echo.is_awaited && waited <= INT32_MAX && waited >> rw_modbus_stretch > LATEST_ECHO) {
        echo.is_awaited = false;
        echo.never_comes = true;
    }
}

/* Of the burst in `frame`. One that is damaged may have been the echo, and so shows nothing. */
static bool is_echo(bool is_the_reply, bool intact)
{
    const bool is_repeat = intact && echo.never_comes && frame[1] == WRITE_COIL;
    const bool is = echo.is_awaited && is_the_reply && !is_repeat;
    echo.is_awaited &= intact && !is;
    echo.never_comes &= !is;
    return is;
}

/* A request that more bytes have followed is dropped, as the line is no longer free for its reply. */
static uint8_t listen(uint8_t address)
{
    const uint8_t bytes = burst.bytes, number = burst.number;
    const uint32_t last_at = burst.last_at;
    uint16_t length;
    bool intact, is_the_reply;
    if (number == ended) {
        await_echo_until(rw_board_micros());
        return 0;
    }
    if ((rw_board_micros() - last_at) >> rw_modbus_stretch < RW_MODBUS_SILENCE) {
        return 0;
    }
    length = burst.length;
    is_the_reply = length == reply_length && burst.tail == echo.crc;
    was_modbus = burst_is_modbus();
    intact = was_modbus && !burst.spoilt && length <= LONGEST_FRAME;
    for (uint8_t at = 0; at < sizeof burst.start; at++) {
        frame[at] = burst.start[at];
    }
    if (bytes != burst.bytes) {
        return 0;
    }
    ended = number;
    await_echo_until(last_at);
    if (is_echo(is_the_reply, intact)) {
        return 0;
    }
    if (!intact) {
        rw_modbus_traffic.errors = (uint16_t)(rw_modbus_traffic.errors + (length > 0));
        return 0;
    }
    rw_modbus_traffic.frames++;
    if ((frame[0] == address || frame[0] == BROADCAST) && !(frame[1] & RW_MODBUS_EXCEPTION)) {
        return (uint8_t)(length - 1 - CRC_BYTES);
    }
    return 0;
}

/* After a restart the line may be in the middle of a frame, so nothing counts before the first silence. */
void rw_modbus_setup(void)
{
    burst.last_at = second_began = rw_board_micros();
    burst.crc = CRC_START;
    burst.spoilt = true;
    burst.number = (uint8_t)(ended + 1);
#if RW_MODBUS_BOARD_BUS
    rw_board_bus_init();
#endif
}

uint8_t rw_modbus_turn(uint8_t address)
{
    if (unsent > 0) {
#if RW_MODBUS_SHARED /* a byte at a time, so that sensors are polled in between */
        const uint8_t byte = next_byte();
        rw_modbus_send(byte, unsent == 0);
#endif
        echo.since = rw_board_micros();
        return 0;
    }
    if (rw_board_micros() - second_began >= SECOND) {
        second_began += SECOND;
        rw_modbus_traffic.uptime++;
    }
    return listen(address);
}

bool rw_modbus_is_idle(void)
{
    return ended == burst.number && unsent == 0;
}
