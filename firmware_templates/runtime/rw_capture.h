/* A capture firmware. Its channels are generated, in rw_config.c. */
#ifndef RW_CAPTURE_H
#define RW_CAPTURE_H

#include "rw_tape.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const uint8_t rw_capture_id[12];

#ifdef __cplusplus
}
#endif

#endif
