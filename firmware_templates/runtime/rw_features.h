/* Statistics of a cycle's samples, in constant memory and float32, without libm. */
#ifndef RW_FEATURES_H
#define RW_FEATURES_H

#include <stdbool.h>
#include <stdint.h>

#include "rw_config.h"

#ifdef __cplusplus
extern "C" {
#endif

#define RW_ENDLESS UINT32_C(0x80000000) /* a cycle's samples beyond these are ignored */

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
    RW_SLOPE,
    RW_FREQUENCY_BAND /* the last: add the number of the stream's filter to it */
} rw_statistic;

typedef union {
    float value;
    int32_t counts;
    uint32_t bits;
} rw_word;

/* A band-pass: speed += drive * (x[n] - x[n-2] - 2 * speed) - spring * output, and then output += speed. */
typedef struct {
    rw_word *state;
    float drive, spring;
    uint16_t drive_factor, spring_factor; /* the same for integers, with their shifts */
    uint8_t drive_shift, spring_shift;
    uint8_t extra_bits; /* the fraction bits that speed has beyond those of output */
    bool is_last;       /* of its stream's */
} rw_filter;

/* The part of one channel that some features are computed from. */
typedef struct {
    uint32_t start, stop; /* the samples that count, stop excluded */
    float gain, offset;
    float rate;           /* 1 where it is unknown */
    uint16_t sums_at;     /* where its running sums begin */
    uint8_t channel;
    uint8_t moments;      /* the highest that its features need, 0 to 4 */
    bool sloped;
#if RW_FILTERS > 0
    uint8_t filters;
    const rw_filter *filter; /* its first, or null */
    rw_word *last_samples;
#endif
} rw_stream;

/* In the order of their channels, and within a channel of their starts. */
extern const rw_stream rw_streams[];
extern const uint8_t rw_first_streams[]; /* by channel, followed by RW_STREAMS */

#if RW_STREAMS > 0
extern rw_word rw_sums[RW_SUMS]; /* tests of RW_SUMS show gcc that no place lies beyond */
extern uint32_t rw_positions[RW_CHANNELS]; /* each channel's samples in this cycle */
#endif

/* With storage: each channel's offset, in the units of the recordings. It is taken off the sensors' samples. */
extern float rw_trims[];
extern bool rw_trims_suspended; /* while the samples are a host's */

void rw_features_start(void);

/* The channel must exist. */
void rw_features_add(uint8_t channel, float value);
void rw_features_add_int(uint8_t channel, int32_t counts); /* only with RW_INTEGERS */

/* A channel's samples in this cycle, within its slice or not. */
uint32_t rw_features_length(uint8_t channel);

/* How many samples counted. A NaN or an infinity among them spoils the stream, which then has none. */
uint32_t rw_features_count(uint8_t stream);

/* A calibrated statistic of the samples so far; NaN if there are none. */
float rw_features_value(uint8_t stream, uint8_t statistic);

bool rw_is_finite(float value);

#ifdef __cplusplus
}
#endif

#endif
