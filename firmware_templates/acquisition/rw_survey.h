/* A record of one of the sensors' cycles, held until a host has read it with the request SURVEY of rw_link.h.
 *
 * A monitor records its sensors' cycles for commissioning only in a session that has asked.
 *
 *   channel u8, mark u16, idle_start u16, idle_stop u16
 *       Sets from which sample of a cycle the channel is timed, and which are summed. The reply is empty.
 *   ticket u8, first u16
 *       Reads the record from word first. The first cycle to end is held until a request has another ticket.
 *
 * The reply to a read has the device's microseconds (u32), its count of losses (u16), the number of the held cycle
 * or 0 (u32), and up to 12 words of 4 bytes. The record has five words for each channel: its samples, the
 * microseconds from the mark to its last sample, and as floats the idle sum, the minimum and the maximum. For each
 * detector there follow its alarm (u8), sensor faults (u8) and suspect (u16), and a float for each feature of the
 * widest detector. Times and sums are taken only in a session that has set a channel up.
 *
 * With STREAM or KEPT, a detector's floats go on with its flag's features, and the record has more words: for each
 * detector, those by which the widest flag exceeds the widest detector, and last the cycle's number as in a stream. */
#ifndef RW_SURVEY_H
#define RW_SURVEY_H

#include "rw_link.h"

/* Whether a host wants the samples of the cycle under way timed. Only then is rw_survey_sample() called. */
extern bool rw_surveying;

void rw_survey_start(void);
void rw_survey_sample(uint8_t channel, float value); /* before the features take it */
void rw_survey_lost(void);
void rw_survey_end(uint32_t place); /* after the decisions; with RW_DECIDED, its number as in a stream */

rw_result rw_survey_answer(const rw_request *request);

#endif
