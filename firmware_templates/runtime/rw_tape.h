/* The sensors' cycles as records, for a capture firmware and a monitor alike. docs/protocol.md gives the bytes.
 * Records go to a queue while a host listens, and in a monitor also to the cycle that rw_keep.c may keep. */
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
