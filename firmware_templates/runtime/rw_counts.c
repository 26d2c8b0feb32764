/* The fast path: whole counts are summed exactly, as powers of their distance from the stream's first sample.
 *
 * While a stream spans at most 65,535 counts, each term is a product of two 16-bit numbers, which small chips
 * multiply quickly. A power that needs several such products has a 64-bit lane for each, and no lane can overflow
 * within the 2^31 samples that a stream takes. A wider sample, or a float, settles the sums into those of
 * rw_features.c, where the stream goes on. So does the end of the cycle. */
#include "rw_sums.h"

#define WIDEST UINT32_C(65535)
/* In a filter's input and speed, whose range then leaves room for its largest gain. Its output is kept at four
 * times this, as the spring's factor is a quarter of the spring. */
#define ONE_COUNT 4096
#define LIMBS 8u

/* The lanes take two words each. Those of the trend follow the highest moment's. */
enum { SUM_1 = MEAN, SUM_2 = SUM_1 + 2, SUM_3 = SUM_2 + 2, SUM_4 = SUM_3 + 4 };

bool rw_is_exact[RW_STREAMS];

static uint8_t trend_at(const rw_stream *stream)
{
    return (uint8_t)(stream->moments < 3 ? SUM_1 + 2 * stream->moments : stream->moments < 4 ? SUM_4 : SUM_4 + 6);
}

/* ---- A sample ---- */

INLINE uint32_t product(uint16_t a, uint16_t b)
{
#ifdef __AVR__ /* or gcc widens the factors first, and takes three times as long */
    __asm__("" : "+r"(a), "+r"(b));
#endif
    return (uint32_t)a * b;
}

INLINE void add(rw_word *lane, uint32_t term)
{
    if ((lane[0].bits += term) < term) {
        lane[1].bits++;
    }
}

INLINE void add_signed(rw_word *lane, uint32_t term, bool negative)
{
    if (negative) {
        const uint32_t was = lane[0].bits;
        lane[0].bits = was - term;
        if (was < term) {
            lane[1].bits--;
        }
    } else {
        add(lane, term);
    }
}

/* Into three lanes: the low half squared, the product of the halves, and the high half squared. */
INLINE void add_square(rw_word *lanes, uint16_t high, uint16_t low)
{
    add(lanes, product(low, low));
    add(lanes + 2, product(high, low));
    add(lanes + 4, product(high, high));
}

INLINE void add_powers(rw_word *sum, uint8_t moments, uint16_t size, bool negative)
{
    const uint32_t square = product(size, size);
    const uint16_t high = (uint16_t)(square >> 16), low = (uint16_t)square;
    add_signed(sum + SUM_1, size, negative);
    if (RW_SUMS > SUM_2 && moments >= 2) {
        add(sum + SUM_2, square);
    }
    if ((USED(RW_SKEWNESS) || USED(RW_KURTOSIS)) && moments >= 3) {
        add_signed(sum + SUM_3, product(size, low), negative);
        add_signed(sum + SUM_3 + 2, product(size, high), negative);
    }
    if (USED(RW_KURTOSIS) && moments >= 4) {
        add_square(sum + SUM_4, high, low);
    }
}

#if RW_FILTERS > 0

/* value * factor / 2^16, rounded down. */
INLINE int32_t scaled(int32_t value, uint16_t factor)
{
    return (value >> 16) * (int32_t)factor + (int32_t)(product((uint16_t)value, factor) >> 16);
}

INLINE void run_filters(const rw_stream *stream, int32_t step)
{
    rw_word *last = stream->last_samples;
    const rw_filter *filter = stream->filter;
    const int32_t input = (step - last[LAST_BUT_ONE].counts) * ONE_COUNT;
    last[LAST_BUT_ONE] = last[LAST];
    last[LAST].counts = step;
    do {
        rw_word *state = filter->state;
        const int32_t pull = input - 2 * (state[SPEED].counts >> filter->extra_bits);
        uint32_t size;
        state[SPEED].counts += (scaled(pull, filter->drive_factor) >> filter->drive_shift)
                               - (scaled(state[OUTPUT].counts, filter->spring_factor) >> filter->spring_shift);
        state[OUTPUT].bits += 4 * (uint32_t)(state[SPEED].counts >> filter->extra_bits); /* only the sum must fit */
        size = (uint32_t)(state[OUTPUT].counts < 0 ? -state[OUTPUT].counts : state[OUTPUT].counts);
        add_square(state + ENERGY, (uint16_t)(size >> 16), (uint16_t)size);
    } while (!filter++->is_last);
}

#endif

APART void add_trend(const rw_stream *stream, uint16_t size, bool negative)
{
    const uint32_t before = rw_positions[stream->channel] - 1 - stream->start;
    rw_word *lanes = rw_sums + stream->sums_at + trend_at(stream);
    add_signed(lanes, product(size, (uint16_t)before), negative);
    add_signed(lanes + 2, product(size, (uint16_t)(before >> 16)), negative);
}

/* Returns false, having changed nothing, if the stream would span too much. */
INLINE bool widen(rw_word *sum, int32_t counts)
{
    if (counts < sum[LEAST].counts) {
        if (sum[MOST].bits - (uint32_t)counts > WIDEST) {
            return false;
        }
        sum[LEAST].counts = counts;
    } else if (counts > sum[MOST].counts) {
        if ((uint32_t)counts - sum[LEAST].bits > WIDEST) {
            return false;
        }
        sum[MOST].counts = counts;
    }
    return true;
}

bool rw_counts_add(const rw_stream *stream, int32_t counts)
{
    rw_word *sum = rw_sums + stream->sums_at;
    int32_t step;
    if (!widen(sum, counts)) {
        return false;
    }
    step = counts - sum[FIRST].counts;
    if (RW_SUMS > SUM_1 && stream->moments > 0) {
        if (step < 0) {
            add_powers(sum, stream->moments, (uint16_t)-step, true);
        } else {
            add_powers(sum, stream->moments, (uint16_t)step, false);
        }
    }
    if (USED(RW_SLOPE) && stream->sloped) {
        add_trend(stream, (uint16_t)(step < 0 ? -step : step), step < 0);
    }
#if RW_FILTERS > 0
    if (stream->filter) {
        run_filters(stream, step);
    }
#endif
    return true;
}

/* ---- Settling, in numbers of 128 bits: two's complement, the lowest limb first ---- */

typedef uint16_t wide[LIMBS];

/* sum += term * factor * 65536^shift, for a factor within 65,535 of zero. */
static void add_multiple(uint16_t *sum, const uint16_t *term, int32_t factor, uint8_t shift)
{
    const uint16_t flip = factor < 0 ? 0xFFFFu : 0u, size = (uint16_t)(factor < 0 ? -factor : factor);
    uint32_t carry = 0;
    for (uint8_t at = shift; at < LIMBS; at++, carry >>= 16) {
        carry += (uint32_t)term[at - shift] * size + (uint16_t)(sum[at] ^ flip);
        sum[at] = (uint16_t)(carry ^ flip);
    }
}

static void widened(uint16_t *number, uint32_t low, uint32_t high, bool is_signed)
{
    number[0] = (uint16_t)low;
    number[1] = (uint16_t)(low >> 16);
    number[2] = (uint16_t)high;
    number[3] = (uint16_t)(high >> 16);
    for (uint8_t at = 4; at < LIMBS; at++) {
        number[at] = is_signed && high >> 31 ? 0xFFFFu : 0u;
    }
}

/* The sum that so many lanes stand for. Of three, which hold a square, the middle one counts twice. */
static void gather(uint16_t *sum, const rw_word *lane, uint8_t lanes, bool is_signed)
{
    widened(sum, lane[0].bits, lane[1].bits, is_signed);
    for (uint8_t at = 1; at < lanes; at++) {
        wide term;
        widened(term, lane[2 * at].bits, lane[2 * at + 1].bits, is_signed);
        add_multiple(sum, term, lanes == 3 && at == 1 ? 2 : 1, at);
    }
}

static float as_float(const uint16_t *number)
{
    const uint16_t flip = number[LIMBS - 1] >> 15 ? 0xFFFFu : 0u;
    uint8_t at = LIMBS - 1;
    float size;
    while (at > 1 && number[at] == flip) {
        at--;
    }
    size = (float)((uint32_t)(uint16_t)(number[at] ^ flip) << 16 | (uint16_t)(number[at - 1] ^ flip));
    for (at--; at > 0; at--) {
        size = size * 65536.0f + (float)(uint32_t)(uint16_t)(number[at - 1] ^ flip);
    }
    return flip ? -1.0f - size : size;
}

/* The sum of the steps times their positions' distances from the middle one. */
APART float settled_trend(const rw_word *sum, const rw_stream *stream, uint32_t taken)
{
    wide trend, steps;
    gather(trend, sum + trend_at(stream), 2, true);
    gather(steps, sum + SUM_1, 1, true);
    add_multiple(trend, trend, 1, 0);
    add_multiple(trend, steps, -(int32_t)((taken - 1) & 0xFFFFu), 0);
    add_multiple(trend, steps, -(int32_t)((taken - 1) >> 16), 1);
    return 0.5f * as_float(trend);
}

/* The sums move exactly to the whole count nearest the mean, by which FIRST moves too. From there to the mean is
 * half a count at most, so floats can go that last bit without cancelling. */
APART void settle_moments(rw_word *sum, uint8_t moments, uint32_t taken)
{
    static const uint8_t places[] = {SUM_1, SUM_2, SUM_3, SUM_4}, lanes[] = {1, 1, 2, 3};
    wide powers[5];
    float mean, about[5];
    int32_t nearest;
    widened(powers[0], taken, 0, false);
    for (uint8_t k = 1; k <= moments; k++) {
        gather(powers[k], sum + places[k - 1], lanes[k - 1], k & 1u);
    }
    mean = as_float(powers[1]) / (float)taken;
    nearest = (int32_t)(mean < 0.0f ? mean - 0.5f : mean + 0.5f);
    for (uint8_t pass = 1; pass <= moments; pass++) {
        for (uint8_t k = moments; k >= pass; k--) {
            add_multiple(powers[k], powers[k - 1], -nearest, 0);
        }
    }
    for (uint8_t k = 0; k <= moments; k++) {
        about[k] = as_float(powers[k]);
    }
    sum[FIRST].counts += nearest;
    sum[MEAN].value = mean = about[1] / about[0];
    for (uint8_t pass = 1; pass <= moments; pass++) {
        for (uint8_t k = moments; k >= pass; k--) {
            about[k] -= mean * about[k - 1];
        }
        if (pass > 1) {
            sum[MEAN + pass - 1].value = about[pass];
        }
    }
}

#if RW_FILTERS > 0

APART void settle_filters(const rw_stream *stream, int32_t first)
{
    rw_word *last = stream->last_samples;
    last[LAST].value = (float)(last[LAST].counts + first);
    last[LAST_BUT_ONE].value = (float)(last[LAST_BUT_ONE].counts + first);
    for (uint8_t at = 0; at < stream->filters; at++) {
        rw_word *state = stream->filter[at].state;
        const int32_t speed = state[SPEED].counts >> stream->filter[at].extra_bits;
        wide energy;
        gather(energy, state + ENERGY, 3, false);
        state[SPEED].value = (float)speed * (1.0f / ONE_COUNT);
        state[OUTPUT].value = (float)state[OUTPUT].counts * (0.25f / ONE_COUNT);
        state[ENERGY].value = as_float(energy) * (0.0625f / ONE_COUNT / ONE_COUNT);
    }
}

#endif

void rw_counts_settle(uint8_t index, uint32_t taken)
{
    const rw_stream *stream = &rw_streams[index];
    rw_word *sum = rw_sums + stream->sums_at;
    if (!rw_is_exact[index]) {
        return;
    }
    rw_is_exact[index] = false;
#if RW_FILTERS > 0
    if (stream->filters > 0) {
        settle_filters(stream, sum[FIRST].counts);
    }
#endif
    if (RW_SUMS > SUM_1 && stream->moments > 0) {
        const bool sloped = USED(RW_SLOPE) && stream->sloped;
        const float trend = sloped ? settled_trend(sum, stream, taken) : 0.0f;
        settle_moments(sum, stream->moments, taken);
        if (sloped) {
            sum[MEAN + stream->moments].value = trend;
        }
    }
    for (uint8_t at = FIRST; at <= MOST; at++) {
        sum[at].value = (float)sum[at].counts;
    }
}
