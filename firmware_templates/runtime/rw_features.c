/* Central moments are updated one sample at a time (Welford; for the third and fourth, Terriberry and Pebay),
 * on samples less the cycle's first. Sums of powers would cancel: in float32 they give a negative variance
 * for a quiet signal at 8,000 ADC counts. Calibration is linear, so it is applied to the results instead. */
#include "rw_features.h"

#define EXPONENT UINT32_C(0x7F800000)
#define QUIET_NAN UINT32_C(0x7FC00000)

typedef union {
    uint32_t bits;
    float value;
} float_bits;

bool rw_is_finite(float value)
{
    float_bits word;
    word.value = value;
    return (word.bits & EXPONENT) != EXPONENT;
}

#if RW_STREAMS > 0

/* Constant, so the compiler drops the statistics that no tree reads. */
#define USED(statistic) ((RW_STATISTICS >> (statistic)) & 1u)
#define SPOILED UINT32_MAX

typedef struct {
    uint32_t seen; /* also those outside the slice */
    float first, least, most;
    float mean;       /* less `first` */
    float m2, m3, m4; /* sums of powers of the deviations from the mean */
#if RW_HAS_SLOPE
    float trend; /* the sum of the deviations times those of their positions */
#endif
} running;

static running sums[RW_STREAMS];

void rw_features_start(void)
{
    for (uint8_t stream = 0; stream < RW_STREAMS; stream++) {
        sums[stream].seen = 0;
    }
}

static void begin(running *sum, float sample)
{
    sum->first = sum->least = sum->most = sample;
    sum->mean = sum->m2 = sum->m3 = sum->m4 = 0.0f;
#if RW_HAS_SLOPE
    sum->trend = 0.0f;
#endif
}

static void update(running *sum, const rw_stream *stream, float before, float sample)
{
    const float n = before + 1.0f;
    const float delta = sample - sum->first - sum->mean;
    const float share = delta / n;
    sum->mean += share;
    if (stream->moments >= 2) {
        const float term = delta * share * before;
        if (USED(RW_KURTOSIS) && stream->moments >= 4) {
            sum->m4 += share * (share * (term * (n * (n - 3.0f) + 3.0f) + 6.0f * sum->m2) - 4.0f * sum->m3);
        }
        if ((USED(RW_SKEWNESS) || USED(RW_KURTOSIS)) && stream->moments >= 3) {
            sum->m3 += share * (term * (n - 2.0f) - 3.0f * sum->m2);
        }
        sum->m2 += term;
    }
#if RW_HAS_SLOPE
    if (stream->sloped) {
        sum->trend += delta * before * 0.5f;
    }
#endif
}

static void add(running *sum, const rw_stream *stream, float sample)
{
    const uint32_t position = sum->seen;
    if (position >= stream->stop) { /* as SPOILED always is */
        return;
    }
    sum->seen++;
    if (position < stream->start) {
        return;
    }
    if (!rw_is_finite(sample)) {
        sum->seen = SPOILED;
    } else if (position == stream->start) {
        begin(sum, sample);
    } else {
        if (sample < sum->least) {
            sum->least = sample;
        } else if (sum->most < sample) {
            sum->most = sample;
        }
        if (stream->moments > 0) {
            update(sum, stream, (float)(position - stream->start), sample);
        }
    }
}

void rw_features_add(uint8_t channel, float sample)
{
    for (uint8_t stream = 0; stream < RW_STREAMS; stream++) {
        if (rw_streams[stream].channel == channel) {
            add(&sums[stream], &rw_streams[stream], sample);
        }
    }
}

uint32_t rw_features_count(uint8_t stream)
{
    const uint32_t seen = sums[stream].seen, start = rw_streams[stream].start;
    return seen == SPOILED || seen < start ? 0 : seen - start;
}

/* Newton's method falls towards the root from any start above it; halving the exponent gives a close one. */
static float square_root(float square)
{
    float_bits guess;
    float root;
    if (!(0.0f < square)) {
        return square;
    }
    guess.value = square;
    guess.bits = (guess.bits >> 1) + UINT32_C(0x1FC00001);
    do {
        root = guess.value;
        guess.value = 0.5f * (root + square / root);
    } while (guess.value < root);
    return root;
}

static float magnitude(float value)
{
    return value < 0.0f ? -value : value;
}

static float calibrated(const rw_stream *stream, float raw)
{
    return stream->gain * raw + stream->offset;
}

static float mean_of(const running *sum, const rw_stream *stream)
{
    return calibrated(stream, sum->first) + stream->gain * sum->mean;
}

static float variance_of(const running *sum, const rw_stream *stream, float divisor)
{
    return sum->m2 / divisor * stream->gain * stream->gain;
}

static float rms_of(const running *sum, const rw_stream *stream, float n)
{
    const float mean = mean_of(sum, stream);
    return square_root(mean * mean + variance_of(sum, stream, n));
}

static float crest_of(const running *sum, const rw_stream *stream, float n)
{
    const float low = magnitude(calibrated(stream, sum->least));
    const float high = magnitude(calibrated(stream, sum->most));
    const float rms = rms_of(sum, stream, n);
    return 0.0f < rms ? (low < high ? high : low) / rms : 0.0f;
}

static float shape_of(const running *sum, const rw_stream *stream, float n, rw_statistic statistic)
{
    const float spread = sum->m2 / n;
    if (!(0.0f < spread)) {
        return 0.0f;
    }
    if (USED(RW_SKEWNESS) && statistic == RW_SKEWNESS) {
        const float skewness = sum->m3 / sum->m2 / square_root(spread);
        return stream->gain < 0.0f ? -skewness : skewness;
    }
    return sum->m4 / sum->m2 / spread;
}

float rw_features_value(uint8_t index, rw_statistic statistic)
{
    const running *sum = &sums[index];
    const rw_stream *stream = &rw_streams[index];
    const uint32_t count = rw_features_count(index);
    const float n = (float)count;
    const float freedom = count > 1 ? n - 1.0f : 1.0f;
    if (count == 0) {
        float_bits missing;
        missing.bits = QUIET_NAN;
        return missing.value;
    }
    if (statistic == RW_MIN || statistic == RW_MAX) {
        return calibrated(stream, (statistic == RW_MIN) == (stream->gain < 0.0f) ? sum->most : sum->least);
    }
    if (USED(RW_MEAN) && statistic == RW_MEAN) {
        return mean_of(sum, stream);
    }
    if ((USED(RW_VARIANCE) || USED(RW_STD)) && (statistic == RW_VARIANCE || statistic == RW_STD)) {
        const float variance = variance_of(sum, stream, freedom);
        return USED(RW_STD) && statistic == RW_STD ? square_root(variance) : variance;
    }
    if ((USED(RW_SKEWNESS) || USED(RW_KURTOSIS)) && (statistic == RW_SKEWNESS || statistic == RW_KURTOSIS)) {
        return shape_of(sum, stream, n, statistic);
    }
    if (USED(RW_RMS) && statistic == RW_RMS) {
        return rms_of(sum, stream, n);
    }
    if (USED(RW_CREST) && statistic == RW_CREST) {
        return crest_of(sum, stream, n);
    }
#if RW_HAS_SLOPE
    if (statistic == RW_SLOPE) {
        return sum->trend / (freedom * n * (n + 1.0f)) * 12.0f * stream->gain * stream->rate;
    }
#endif
    return magnitude(stream->gain * (sum->most - sum->least));
}

#endif
