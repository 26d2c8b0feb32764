/* Central moments are updated one sample at a time (Welford; for the third and fourth, Terriberry and Pebay),
 * on samples less the cycle's first. Sums of powers would cancel: in float32 they give a negative variance
 * for a quiet signal at 8,000 ADC counts. Calibration is linear, so it is applied to the results instead. */
#include "rw_sums.h"

#define EXPONENT UINT32_C(0x7F800000)
#define QUIET_NAN UINT32_C(0x7FC00000)

bool rw_is_finite(float value)
{
    rw_word word;
    word.value = value;
    return (word.bits & EXPONENT) != EXPONENT;
}

#if RW_STREAMS > 0

#if RW_STORAGE
float rw_trims[RW_CHANNELS];
bool rw_trims_suspended;
#endif

/* The sum of the deviations times those of their positions follows the moments. */
static uint8_t trend_at(const rw_stream *stream)
{
    return (uint8_t)(MEAN + stream->moments);
}

void rw_features_start(void)
{
    for (uint8_t channel = 0; channel < RW_CHANNELS; channel++) {
        rw_positions[channel] = 0;
    }
    for (uint16_t at = 0; at < RW_SUMS; at++) {
        rw_sums[at].bits = 0;
    }
#if RW_INTEGERS
    for (uint8_t stream = 0; stream < RW_STREAMS; stream++) {
        rw_is_exact[stream] = false;
    }
#endif
}

static void update(rw_word *sum, const rw_stream *stream, float before, float sample)
{
    const float n = before + 1.0f;
    const float delta = sample - sum[FIRST].value - sum[MEAN].value;
    const float share = delta / n;
    sum[MEAN].value += share;
    if (RW_SUMS > M2 && stream->moments >= 2) {
        const float term = delta * share * before;
        if (USED(RW_KURTOSIS) && stream->moments >= 4) {
            const float inner = term * (n * (n - 3.0f) + 3.0f) + 6.0f * sum[M2].value;
            sum[M4].value += share * (share * inner - 4.0f * sum[M3].value);
        }
        if ((USED(RW_SKEWNESS) || USED(RW_KURTOSIS)) && stream->moments >= 3) {
            sum[M3].value += share * (term * (n - 2.0f) - 3.0f * sum[M2].value);
        }
        sum[M2].value += term;
    }
    if (USED(RW_SLOPE) && stream->sloped) {
        sum[trend_at(stream)].value += delta * before * 0.5f;
    }
}

#if RW_FILTERS > 0

/* The filters start as if the signal had always stood at its first sample, so no level reaches them. */
static void run_filters(const rw_stream *stream, uint32_t before, float sample)
{
    rw_word *last = stream->last_samples;
    const float input = before == 0 ? 0.0f : sample - last[LAST_BUT_ONE].value;
    last[LAST_BUT_ONE].value = before == 0 ? sample : last[LAST].value;
    last[LAST].value = sample;
    for (const rw_filter *filter = stream->filter; filter != stream->filter + stream->filters; filter++) {
        rw_word *state = filter->state;
        const float speed = state[SPEED].value;
        state[SPEED].value += filter->drive * (input - (speed + speed)) - filter->spring * state[OUTPUT].value;
        state[OUTPUT].value += state[SPEED].value;
        state[ENERGY].value += state[OUTPUT].value * state[OUTPUT].value;
    }
}

#endif

/* Add the sample that is `before` samples into the stream. */
APART void add_float(uint8_t index, uint32_t before, float sample)
{
    const rw_stream *stream = &rw_streams[index];
    rw_word *sum = rw_sums + stream->sums_at;
    rw_counts_settle(index, before);
    if (!rw_is_finite(sample)) {
        sum[FIRST].bits = QUIET_NAN;
    } else if (before == 0) {
        sum[FIRST].value = sum[LEAST].value = sum[MOST].value = sample;
    } else {
        if (sample < sum[LEAST].value) {
            sum[LEAST].value = sample;
        } else if (sum[MOST].value < sample) {
            sum[MOST].value = sample;
        }
        if (RW_SUMS > MEAN && stream->moments > 0) {
            update(sum, stream, (float)before, sample);
        }
    }
#if RW_FILTERS > 0
    if (stream->filters > 0) {
        run_filters(stream, before, sample);
    }
#endif
}

#if RW_INTEGERS

/* Counts that begin a stream, or that its integer sums cannot take. */
APART void add_slowly(const rw_stream *stream, int32_t counts)
{
    const uint8_t index = (uint8_t)(stream - rw_streams);
    const uint32_t before = rw_positions[stream->channel] - 1 - stream->start;
    rw_word *sum = rw_sums + stream->sums_at;
    if (before == 0) {
        sum[FIRST].counts = sum[LEAST].counts = sum[MOST].counts = counts;
        rw_is_exact[index] = true;
    } else {
        add_float(index, before, (float)counts);
    }
}

#endif

/* Give a sample to each of the channel's streams that it lies in. `whole` is a constant wherever this is called. */
INLINE void add(uint8_t channel, rw_word sample, bool whole)
{
    const uint32_t position = rw_positions[channel];
    if (position >= RW_ENDLESS) {
        return;
    }
    rw_positions[channel] = position + 1;
    for (uint8_t index = rw_first_streams[channel]; index != rw_first_streams[channel + 1]; index++) {
        const rw_stream *stream = &rw_streams[index];
        if (position < stream->start) {
            return;
        }
        if (position >= stream->stop) {
            continue;
        }
        if (!whole) {
            add_float(index, position - stream->start, sample.value);
#if RW_INTEGERS
        } else if (!rw_is_exact[index] || !rw_counts_add(stream, sample.counts)) {
            add_slowly(stream, sample.counts);
#endif
        }
    }
}

void rw_features_add(uint8_t channel, float value)
{
    rw_word sample;
    sample.value = value;
    add(channel, sample, false);
}

#if RW_INTEGERS
void rw_features_add_int(uint8_t channel, int32_t counts)
{
    rw_word sample;
    sample.counts = counts;
    add(channel, sample, true);
}
#endif

uint32_t rw_features_length(uint8_t channel)
{
    return rw_positions[channel];
}

uint32_t rw_features_count(uint8_t index)
{
    const rw_stream *stream = &rw_streams[index];
    const uint32_t position = rw_positions[stream->channel];
    const uint32_t end = position < stream->stop ? position : stream->stop;
    if (end <= stream->start) {
        return 0;
    }
    rw_counts_settle(index, end - stream->start);
    return rw_sums[stream->sums_at + FIRST].bits == QUIET_NAN ? 0 : end - stream->start;
}

/* Newton's method falls towards the root from any start above it; halving the exponent gives a close one. */
static float square_root(float square)
{
    rw_word guess;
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
#if RW_STORAGE
    raw -= rw_trims_suspended ? 0.0f : rw_trims[stream->channel];
#endif
    return stream->gain * raw + stream->offset;
}

static float mean_of(const rw_word *sum, const rw_stream *stream)
{
    return calibrated(stream, sum[FIRST].value) + stream->gain * sum[MEAN].value;
}

static float variance_of(const rw_word *sum, const rw_stream *stream, float divisor)
{
    return sum[M2].value / divisor * stream->gain * stream->gain;
}

static float peak_of(const rw_word *sum, const rw_stream *stream)
{
    const float low = magnitude(calibrated(stream, sum[LEAST].value));
    const float high = magnitude(calibrated(stream, sum[MOST].value));
    return low < high ? high : low;
}

static float shape_of(const rw_word *sum, const rw_stream *stream, float n, uint8_t statistic)
{
    const float spread = sum[M2].value / n;
    if (!(0.0f < spread)) {
        return 0.0f;
    }
    if (!USED(RW_KURTOSIS) || (USED(RW_SKEWNESS) && statistic == RW_SKEWNESS)) {
        const float skewness = sum[M3].value / sum[M2].value / square_root(spread);
        return stream->gain < 0.0f ? -skewness : skewness;
    }
    return sum[M4].value / sum[M2].value / spread;
}

float rw_features_value(uint8_t index, uint8_t statistic)
{
    const rw_stream *stream = &rw_streams[index];
    const rw_word *sum = rw_sums + stream->sums_at;
    const uint32_t count = rw_features_count(index);
    const float n = (float)count;
    const float freedom = count > 1 ? n - 1.0f : 1.0f;
    rw_word missing;
    missing.bits = QUIET_NAN;
    if (count == 0) {
        return missing.value;
    }
    if (statistic == RW_MIN || statistic == RW_MAX) {
        return calibrated(stream, sum[(statistic == RW_MIN) == (stream->gain < 0.0f) ? MOST : LEAST].value);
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
    if ((USED(RW_RMS) || USED(RW_CREST)) && (statistic == RW_RMS || statistic == RW_CREST)) {
        const float mean = mean_of(sum, stream);
        const float rms = square_root(mean * mean + variance_of(sum, stream, n));
        return USED(RW_CREST) && statistic == RW_CREST && 0.0f < rms ? peak_of(sum, stream) / rms : rms;
    }
    if (USED(RW_SLOPE) && statistic == RW_SLOPE) {
        return sum[trend_at(stream)].value / (freedom * n * (n + 1.0f)) * 12.0f * stream->gain * stream->rate;
    }
#if RW_FILTERS > 0
    if (statistic >= RW_FREQUENCY_BAND && statistic - RW_FREQUENCY_BAND < stream->filters) {
        const rw_word *state = stream->filter[statistic - RW_FREQUENCY_BAND].state;
        return magnitude(stream->gain) * square_root(state[ENERGY].value / n);
    }
#endif
    if (statistic == RW_PEAK_TO_PEAK) {
        return magnitude(stream->gain * (sum[MOST].value - sum[LEAST].value));
    }
    return missing.value;
}

#endif
