/* A capture firmware. Its channels are generated, in rw_config.c. */
#ifndef RW_CAPTURE_H
#define RW_CAPTURE_H

#include "rw_link.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *name;
    float rate;
    uint8_t encoding;
    bool is_scaled; /* whether a wiring file gave it a calibration */
    float gain, offset;
} rw_channel;

extern const rw_channel rw_channels[RW_CHANNELS];
extern const uint8_t rw_capture_id[12];

/* Whether no record waits to be sent. */
bool rw_capture_is_idle(void);

#ifdef __cplusplus
}
#endif

#endif
