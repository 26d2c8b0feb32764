/* Statistics of a cycle's samples, in constant memory and float32, without libm. */
#ifndef RW_FEATURES_H
#define RW_FEATURES_H

#include <stdbool.h>
#include <stdint.h>

#include "rw_config.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    RW_MEAN,
    RW_VARIANCE,
    RW_STD,
    RW_SKEWNESS,
    RW_KURTOSIS,
    RW_MIN,
    RW_MAX,
    RW_RMS,
    RW_PEAK_TO_PEAK,
    RW_CREST,
    RW_SLOPE
} rw_statistic;

/* The part of one channel that some features are computed from. */
typedef struct {
    uint32_t start, stop; /* the samples that count, stop excluded */
    float gain, offset;
    float rate;           /* 1 where it is unknown */
    uint16_t sums_at;     /* where its running sums begin */
    uint8_t channel;
    uint8_t moments;      /* the highest that its features need, 0 to 4 */
    bool sloped;
} rw_stream;

extern const rw_stream rw_streams[];

void rw_features_start(void);
void rw_features_add(uint8_t channel, float sample);

/* How many samples counted. A NaN or an infinity among them spoils the stream, which then has none. */
uint32_t rw_features_count(uint8_t stream);

/* A calibrated statistic of the samples so far; NaN if there are none. */
float rw_features_value(uint8_t stream, rw_statistic statistic);

bool rw_is_finite(float value);

#ifdef __cplusplus
}
#endif

#endif
