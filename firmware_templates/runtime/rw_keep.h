/* The cycles that raised each detector's latest alarm, until it raises another. docs/protocol.md gives the bytes. */
#ifndef RW_KEEP_H
#define RW_KEEP_H

#include "rw_link.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Only for the sensors' cycles. */
void rw_keep_start(void);
void rw_keep_end(uint32_t number, bool is_sound); /* after the decisions */

/* The detector has voted on ready features, so the cycles before may be no part of its next alarm. */
void rw_keep_forget(uint8_t detector);

rw_result rw_keep_answer(const rw_request *request);

#ifdef __cplusplus
}
#endif

#endif
