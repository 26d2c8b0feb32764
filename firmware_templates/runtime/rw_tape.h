/* The sensors' cycles as records, for a capture firmware and a monitor alike. Records go to a queue while a host
 * listens, and in a monitor also to the cycle that rw_keep.c may keep. rw_link.h has the frames that carry them.
 *
 * After STREAM, a capture firmware or a monitor sends frames of kind `A2` (DATA) unasked, with the open session, and
 * with detector and result 0. Their sequence counts from 0, so a gap shows a lost frame; they are never sent again.
 * A repeated STREAM changes nothing, and serves as a sign of life. The payload is a series of whole records:
 *
 *   00 to EF  A sample of that channel follows, in its encoding.
 *   F9        From a monitor: the open cycle was only a gate's bounce.
 *   FA        From a monitor: the cycle ends, and was left out or had a sensor fault.
 *   FB        From a monitor, in place of FE: a u32 follows, the number of the cycle since the reset.
 *   FC        A sample did not fit its channel's encoding.
 *   FD        Records were lost here.
 *   FE, FF    A cycle starts, or ends.
 *
 * A capture's stream ends with the session. A monitor's also ends after 5 s without a request. It borrows nothing,
 * and its samples are those of the sensors, before the trims. After `FC` or `FD`, a monitor sends no more samples of
 * that cycle.
 *
 * On a UART that it shares with Modbus, a monitor sends no DATA. Each reply to STREAM then holds a u16 sequence and
 * the records that wait, so the host asks again at once. */
#ifndef RW_TAPE_H
#define RW_TAPE_H

#include "rw_link.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A record starts with a channel's number, or is one of these. */
enum {
    RW_MARK_CANCEL = 0xF9,
    RW_MARK_REJECTED,
    RW_MARK_NUMBERED, /* a start, with the cycle's number */
    RW_MARK_UNFIT,
    RW_MARK_OVERRUN,
    RW_MARK_START,
    RW_MARK_END
};

typedef struct {
    const char *name;
    float rate;
    uint8_t encoding;
    bool is_scaled; /* whether it has a calibration */
    float gain, offset;
} rw_channel;

/* Generated. A monitor's last channel is not among them if it only triggers. */
extern const rw_channel rw_channels[RW_TAPED_CHANNELS];

/* Of the open cycle. The channel must exist. */
void rw_tape_sample(uint8_t channel, float value);
void rw_tape_counts(uint8_t channel, int32_t counts);

rw_result rw_tape_describe(const rw_request *request);

/* ---- With RW_KEPT_BYTES ---- */

/* Where the next sample's record is copied, and where the room ends. A sample that cannot be copied makes both null. */
extern uint8_t *rw_tape_copy, *rw_tape_copy_end;

/* ---- With RW_TAPE_BYTES ---- */

void rw_tape_mark(uint8_t mark, uint32_t number);

/* Answer RW_STREAM. */
rw_result rw_tape_stream(const rw_request *request);

/* Send a frame, if one is due and the link is free. */
void rw_tape_work(void);

/* Whether no frame is due. */
bool rw_tape_is_idle(void);

#ifdef __cplusplus
}
#endif

#endif
