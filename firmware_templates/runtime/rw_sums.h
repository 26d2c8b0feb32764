/* The running sums, which rw_features.c keeps in floats and rw_counts.c in integers. Not for other use. */
#ifndef RW_SUMS_H
#define RW_SUMS_H

#include "rw_features.h"

#ifdef __GNUC__
#define INLINE static inline __attribute__((always_inline))
#define APART static __attribute__((noinline))
#else
#define INLINE static inline
#define APART static
#endif

/* Constant, so the compiler drops the statistics that no tree reads. */
#define USED(statistic) ((RW_STATISTICS >> (statistic)) & 1u)

/* A stream's floats lie at these places, up to the highest moment that it needs, and its trend follows. MEAN is
 * less FIRST, and M2 to M4 are sums of powers of the deviations from the mean. A NaN in FIRST spoils the stream. */
enum { FIRST, LEAST, MOST, MEAN, M2, M3, M4 };

/* A stream's `last_samples`, and a filter's `state`, which ends with the sum of its outputs' squares. */
enum { LAST, LAST_BUT_ONE };
enum { SPEED, OUTPUT, ENERGY };

#if RW_INTEGERS
/* By stream: whether its sums are integers. They start so if its first sample is whole counts. */
extern bool rw_is_exact[];

/* Add its channel's latest sample to such a stream. Returns false, having changed nothing, if the stream would
 * span too much. */
bool rw_counts_add(const rw_stream *stream, int32_t counts);

/* If the stream is kept in integers, turn its sums of `taken` samples into floats, in which it then goes on. */
void rw_counts_settle(uint8_t stream, uint32_t taken);
#else
#define rw_counts_settle(stream, taken) ((void)0)
#endif

#endif
