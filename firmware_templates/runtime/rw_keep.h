/* The cycles that raised each detector's latest alarm, until it raises another. A host reads them with the request
 * KEPT of rw_link.h.
 *
 * Every reply to KEPT starts with a u32 that counts the detector's alarms since the reset. If it changes between two
 * replies, a newer alarm has taken the place. With rank 255, this follows:
 *
 *   u8        The cycles that are kept; 0 before the first alarm
 *   u8        Whether a learned normal judged them
 *   u16       The features in a row
 *   f32       The score of the cycle that raised the alarm
 *   u32, u32  The device's microseconds then, and the tenths of a second since
 *
 * Rank 0 is the cycle that raised the alarm, and higher ranks are the earlier ones of its vote. Up to 56 bytes of
 * the cycle follow, from the offset on:
 *
 *   u32                             Its number, as in a stream
 *   u32                             1 if no detector found a sensor fault in it
 *   u32                             The bytes of its records; 0 unless all its samples are there
 *   An f32 for each channel         The trim that was in force
 *   A row of f32 for each detector  Its features, then those of its flag as far as the row goes
 *   Records                         Its samples, as in a stream */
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
