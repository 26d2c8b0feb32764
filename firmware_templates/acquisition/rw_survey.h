/* A record of one of the sensors' cycles, held until a host has read it. docs/protocol.md gives the bytes. */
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
