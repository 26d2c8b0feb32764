/* Frames in and out, and the specification of the serial protocol, version 1. Kinds and records are in hexadecimal,
 * and the tables of fields give offset, type and meaning.
 *
 * A host sends requests, and the device answers each intact one, in order. The line is 8N1 without flow control, at
 * 115,200 baud unless the board says otherwise. Numbers are little-endian; `f32` is an IEEE 754 single, and `text`
 * is UTF-8 ended by a zero byte.
 *
 * `hil` needs at least OPEN, IDENTIFY, RECIPE and DECIDE.
 *
 * ---- Frames ----
 *
 *   0       u8   Version: 1. In a reply: the device's own.
 *   1       u8   Kind. In a reply: the request's, with bit 7 set.
 *   2       u8   Detector, from 0. In a reply: the request's.
 *   3       u8   Result: 0. In a reply: see below.
 *   4       u16  Session. In a reply: the request's.
 *   6       u16  Sequence: new for every transmission, retries too. In a reply: the request's.
 *   8            Payload. In a reply: empty unless the result is 0.
 *   last 4  u32  CRC-32 of all before it.
 *
 * The CRC is zlib's: reflected polynomial `0xEDB88320`, started and finished with `0xFFFFFFFF`. The frame is then
 * encoded with COBS and followed by a zero byte. A device also sends a zero before each frame, which ends any boot
 * noise. Empty frames are ignored.
 *
 * A device says nothing to a frame that is too short, is too long for it, fails COBS or the CRC, or has bit 7 of its
 * kind set. To any other it gives the first result that applies:
 *
 *   5  OTHER_VERSION  The version is not the device's.
 *   3  NO_SESSION     The session is 0, or is not the open one and the kind is not OPEN.
 *   1  UNSUPPORTED    The device does not know the kind.
 *   2  MALFORMED      The payload has the wrong length, or the detector, channel or encoding does not exist.
 *   4  TOO_EARLY      A step before this one is missing.
 *   0  DONE           Otherwise.
 *
 * For example, an OPEN of session `0x1234` is `03 01 01 01 03 34 12 01 05 ab cc 14 6f 00` on the wire.
 *
 * `tests/compatibility/protocol_1_*.txt` hold whole conversations.
 *
 * ---- Sessions ----
 *
 * The host picks a random session other than 0 and sends OPEN. An OPEN with a new session replaces the old one and
 * sets the next step to 0; a repeated one changes nothing. Neither touches the monitor's state. A device starts
 * without a session, so NO_SESSION tells a host that it has restarted. The host then opens a new session and checks
 * the identity again.
 *
 * ---- Requests ----
 *
 *   01  OPEN       Request and reply are empty.
 *   02  IDENTIFY   Reply: identity.
 *   03  CLOSE      Reply: empty; the session ends.
 *   04  RESET      Reply: none: the device restarts, and answers the host's retry with NO_SESSION. One that cannot
 *                  says UNSUPPORTED.
 *   10  DECIDE     Needs DECIDE. Request: an f32 for each feature. Reply: f32 score, u8 alarm, u32 microseconds that
 *                  it took.
 *   11  STATUS     Needs STATE. Reply: status.
 *   12  FEATURES   Needs SAMPLES. Request: u16 first feature. Reply: an f32 for each feature of the last cycle from
 *                  there on, 16 at most. With 32,768 added, those of its flag.
 *   13  RECIPE     Reply: 8 bytes: the hash of this detector's recipe. Firmware with a flag adds the flag's id (8
 *                  bytes) and its number of features (u16), which is 0 for a detector without one.
 *   14  TRIMS      Needs STORAGE. Request: u16 first channel. Reply: an f32 for each channel's trim from there on,
 *                  16 at most. With 32,768 added, a u32 for each instead: a hash of its name, calibration and wire.
 *                  Firmware that lacks those gives nothing.
 *   15  IMAGE      Reply: 8 bytes: the image's hash; with STORAGE, 4 more: a hash of what its trims hold for.
 *   16  NORMAL     Needs NORMAL. Request: u16 first word. Reply: the learned normal (rw_normal.h) from there on, 16
 *                  words at most; empty beyond its end.
 *   17  NAMEPLATE  Needs STORAGE. Reply: u8 stored Modbus address or 0, and 31 bytes of the unit's name, padded with
 *                  zeros. Firmware that has no room for it says UNSUPPORTED.
 *   18  SURVEY     Needs SURVEY. Request: see rw_survey.h. Reply: a record of one of the sensors' cycles.
 *   20  DESCRIBE   Needs CAPTURE, STREAM or KEPT. Request: u8 channel. Reply: f32 samples per second (0 if unknown),
 *                  u8 encoding, text name; with a calibration, f32 gain and f32 offset. A monitor refuses a channel
 *                  whose samples it does not give, and leaves a name of over 50 bytes empty.
 *   21  STREAM     Needs CAPTURE or STREAM. Request: nothing; or, to end a monitor's stream, one byte. Reply: empty,
 *                  and DATA follows (rw_tape.h).
 *   23  KEPT       Needs KEPT. Request: u8 rank, u32 offset. Reply: the cycles of this detector's latest alarm
 *                  (rw_keep.h).
 *   30  BUS        Needs MODBUS. Request: nothing; or, for emulators with fast clocks, a u8 N up to 12 that makes
 *                  Modbus's times 2^N as long in this session. Reply: the Modbus settings: u8 address in force, u8
 *                  parity (0 none, 1 even, 2 odd), u8 stop bits, u8 whether the UART is shared, u32 baud, u32
 *                  microseconds of silence between frames, u32 the device's clock in microseconds.
 *
 * Features are in the order of `features` in `monitor.json`. DECIDE changes no state, so it can be repeated freely.
 * Encoding 0 is f32, and 1 is i16. OPEN, CLOSE, RESET and IMAGE ignore their detector and any payload.
 *
 * ---- Steps ----
 *
 * Kinds with bit 6 set change the monitor's state. Each payload starts with a u16 step number, counted from 0 in
 * each session. With `ahead = (number - next step) mod 65536`, the device takes the step if `ahead` is 0, answers
 * TOO_EARLY if it is below 32,768, and otherwise answers DONE without taking it again. So a retry never feeds a
 * sample or a vote twice.
 *
 *   40  CLEAR        Needs STATE. Returns every detector to its state after a reset.
 *   41  FEED         Needs STATE. After the number: an f32 for each feature. Counts one cycle for this detector. It
 *                    also takes all of unfamiliar.features, if they fit the longest payload.
 *   42  CYCLE_START  Needs SAMPLES. Begins a cycle, and forgets an unfinished one.
 *   43  SAMPLES      Needs SAMPLES. After the number: u8 channel, u8 encoding, samples. Adds samples, neither sliced
 *                    nor calibrated.
 *   44  CYCLE_END    Needs SAMPLES. Computes the features, and counts the cycle for every detector.
 *   45  ACKNOWLEDGE  Needs STATE. Acknowledges this detector. Firmware without IMAGE releases only its latch.
 *   46  TRIM         Needs STORAGE. After the number: u8 channel, a finite f32. Stores the channel's trim. It
 *                    applies to the sensors' samples, not to a host's.
 *   47  LATCH        Needs STORAGE, and IMAGE. Sets and stores this detector's latch.
 *   48  LEARN        Needs NORMAL. After the number: u16 offset, bytes. Takes a piece of a normal. Pieces go in
 *                    order from 0, and the last stores it and puts it in force.
 *   49  NAME         Needs STORAGE, and NAMEPLATE. After the number: 32 bytes, as NAMEPLATE gives them. Stores them.
 *                    The address is in force at once.
 *
 * The reply to SAMPLES is empty; the others give the detector's present status. Channels are numbered in the order
 * in which the detectors' recipes first name them; one that only triggers comes last, and needs no SAMPLES.
 *
 * Any step but ACKNOWLEDGE, TRIM, LATCH, LEARN and NAME borrows the monitor from the device's own sensors, and the
 * first one clears its state. The sensors take it back, cleared again but for a stored latch, when the session ends.
 * They also end a session that has been silent for 10 s, once they have a cycle, a sensor fault or a stored latch to
 * tell of.
 *
 * ---- Identity ----
 *
 *   0   8 bytes  This detector's id, in the order of its hexadecimal digits; for a capture, a hash of its channels
 *   8   4 bytes  Its config_id, likewise
 *   12  u16      Its number of features
 *   14  u16      Buffer: bytes of unanswered requests that the device can hold; at least 32
 *   16  u16      The longest payload that it takes; at least 8
 *   18  u16      Capabilities
 *   20  u8       Detectors; 0 for a capture, which answers for detector 0
 *   21  u8       Channels
 *   22  text     The board's name
 *
 * Capabilities are 1 DECIDE, 2 STATE, 4 SAMPLES, 8 CAPTURE, 16 SENSORS (it reads its own), 32 TEST_PATTERN (what it
 * captures is generated), 128 STORAGE, 256 MODBUS, 1024 SURVEY, 2048 REMARKS, 4096 NORMAL, 16384 STREAM and 32768
 * KEPT.
 *
 * The `id` does not say how the features are computed, so a host also asks each detector for RECIPE. The reply is a
 * hash of `recipe` and any `trigger` in `monitor.json`: the channels, features, rates, slices, calibration and how
 * cycles are cut. A host that holds the monitor refuses firmware that answers UNSUPPORTED.
 *
 * IMAGE gives `image_id` of `build.json`: a hash of every source that was compiled, the board's settings and the
 * compiler. So it differs with the wiring, the Modbus settings and your own files. A library's covers only the
 * library, and a gateway's only its monitors. A host must allow for UNSUPPORTED, here and for NAMEPLATE.
 *
 * ---- Status ----
 *
 *   0   u8              State: 0 warming, 1 ok, 2 fault, 3 sensor_fault
 *   1   u8              Flags: 1 the last cycle alarmed, 2 latched, 4 the alarm is raised, however the pin shows it,
 *                       8 fed by a host, 16 its sensors have passed on nothing since the reset, 32 the last write to
 *                       its storage failed
 *   2   u8              Alarms in the vote's window
 *   3   u8              Sensor faults: 1 missing, 2 stuck, 4 out of range, 8 no cycles, 16 too long, 32 a dead gate
 *   4   u16             With a sensor fault: the first channel that failed, or feature of a ready table; 65,535 if
 *                       no one did
 *   6   u32             Cycles since the state was cleared
 *   10  f32             The last cycle's score
 *   14  u32             Microseconds from the end of that cycle to its decision
 *   18  u8              Bytes lost to a full receive buffer since the reset, up to 255
 *   19  u8              With SENSORS: why it last started: 0 unknown, 1 power, 2 the reset pin, 3 the watchdog, 4
 *                       software, 5 a brownout, 6 its crystal did not start
 *   20  u16             With STORAGE: its restarts
 *   22  u8              With REMARKS, like all that follows: 1 with STORAGE, else 0. Offsets 19 and 20 then hold 0
 *                       where they do not apply.
 *   23  u8              The last cycle was: 0 not known, 1 familiar, 2 unfamiliar
 *   24  u32             Unfamiliar cycles since the state was cleared
 *   28  3 x (u16, f32)  The features that moved most when a distance last raised fault, or 65,535, each with its
 *                       standard deviations above normal
 *
 * A status may end before offset 19. A device without SENSORS gives the state of a host's cycles here, although its
 * pin and its bus show no health.
 *
 * ---- Flow and retries ----
 *
 * A host keeps the bytes that it has sent beyond the last answered request within the device's buffer. As replies
 * come in order, each shows that all earlier transmissions are answered or lost, and the lost ones are sent again at
 * once. After a silence, the host sends a zero and repeats only the oldest request. A reply counts only if its
 * session, sequence, kind and detector match an open transmission.
 *
 * ---- Later versions ----
 *
 * Version 1 may gain kinds, capability bits, flag bits, one-byte records from `F0` to `F8`, and fields at the end of
 * the identity, the status and the replies to DECIDE, RECIPE, IMAGE and DESCRIBE. A host ignores bits and trailing
 * bytes that it does not know, and leaves out a captured cycle that holds an unknown record. Any other change takes
 * a new version, which keeps the framing and the first eight bytes. */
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
