#include "rw_survey.h"

#include "rw_board.h"
#include "rw_monitor.h"

#define WORDS_PER_REPLY 12u
#define FURTHER (RW_LONGEST_ROW - RW_MAX_FEATURES) /* features that only a flag has */

enum { READ_BYTES = 3, SETUP_BYTES = 7 };

typedef struct {
    rw_word length, micros, idle_sum, least, greatest;
} channel_record;

typedef struct {
    rw_word outcome, features[RW_MAX_FEATURES];
} detector_record;

static struct {
    channel_record channels[RW_CHANNELS];
    detector_record detectors[RW_DETECTORS];
#if RW_DECIDED && FURTHER > 0
    rw_word further[RW_DETECTORS][FURTHER];
#endif
#if RW_DECIDED
    rw_word place;
#endif
} held;

static struct {
    uint32_t marked_at, last_at;
    float idle_sum;
    uint16_t mark, idle_start, idle_stop; /* samples from the start of a cycle */
} watched[RW_CHANNELS];

bool rw_surveying;

static uint32_t held_cycle; /* 0 while none is held */
static uint16_t listener, losses;
static uint8_t ticket;
static bool is_wanted; /* the cycle under way */
static bool is_set_up; /* without that, a host costs the samples no time */

static bool is_heard(void)
{
    return listener != 0 && listener == rw_link_host.session;
}

void rw_survey_start(void)
{
    is_wanted = is_heard();
    rw_surveying = is_wanted && is_set_up;
    for (uint8_t channel = 0; channel < RW_CHANNELS; channel++) {
        watched[channel].idle_sum = 0.0f;
    }
}

void rw_survey_sample(uint8_t channel, float value)
{
    const uint32_t position = rw_features_length(channel);
    watched[channel].last_at = rw_board_micros();
    if (position <= watched[channel].mark) {
        watched[channel].marked_at = watched[channel].last_at;
    }
    if (position >= watched[channel].idle_start && position < watched[channel].idle_stop) {
        watched[channel].idle_sum += value;
    }
}

void rw_survey_lost(void)
{
    losses++;
}

static void hold_features(uint8_t number)
{
#if RW_DECIDED
    for (uint16_t at = 0; at < RW_MAX_FEATURES; at++) {
        held.detectors[number].features[at].value = rw_decided[number][at];
    }
#if FURTHER > 0
    for (uint16_t at = 0; at < FURTHER; at++) {
        held.further[number][at].value = rw_decided[number][RW_MAX_FEATURES + at];
    }
#endif
#else
    for (uint16_t at = 0; at < rw_detectors[number].features; at++) {
        held.detectors[number].features[at].value = rw_monitor_feature(number, at);
    }
#endif
}

void rw_survey_end(uint32_t place)
{
    if (!is_wanted || held_cycle != 0) {
        return;
    }
    held_cycle = rw_tallies[0].cycles;
#if RW_DECIDED
    held.place.bits = place;
#endif
    (void)place;
    for (uint8_t channel = 0; channel < RW_CHANNELS; channel++) {
        held.channels[channel].length.bits = rw_features_length(channel);
        held.channels[channel].micros.bits = watched[channel].last_at - watched[channel].marked_at;
        held.channels[channel].idle_sum.value = watched[channel].idle_sum;
    }
    for (uint8_t number = 0; number < RW_DETECTORS; number++) {
        const rw_detector *detector = &rw_detectors[number];
        const rw_tally *tally = &rw_tallies[number];
        held.detectors[number].outcome.bits =
            tally->alarm | (uint32_t)tally->sensor_faults << 8 | (uint32_t)tally->suspect << 16;
        hold_features(number);
        for (uint16_t at = 0; at < detector->limit_count; at++) {
            const uint8_t stream = (uint8_t)detector->limits[at].source;
            channel_record *record = &held.channels[rw_streams[stream].channel];
            record->least.value = rw_features_value(stream, RW_MIN);
            record->greatest.value = rw_features_value(stream, RW_MAX);
        }
    }
}

/* A new ticket releases the held cycle, so a request that comes twice does no harm. */
static void read_out(uint8_t asked, uint16_t first)
{
    if (asked != ticket || listener != rw_link_host.session) {
        held_cycle = 0;
    }
    ticket = asked;
    rw_put(rw_board_micros(), 4);
    rw_put(losses, 2);
    rw_put(held_cycle, 4);
    for (uint16_t at = first; held_cycle != 0 && at < sizeof held / 4 && at < first + WORDS_PER_REPLY; at++) {
        rw_put(((const rw_word *)&held)[at].bits, 4);
    }
}

rw_result rw_survey_answer(const rw_request *request)
{
    const uint8_t *payload = request->payload;
    if (request->length == READ_BYTES) {
        is_set_up = is_set_up && is_heard();
        read_out(payload[0], rw_get_16(payload + 1));
    } else if (request->length == SETUP_BYTES && payload[0] < RW_CHANNELS) {
        watched[payload[0]].mark = rw_get_16(payload + 1);
        watched[payload[0]].idle_start = rw_get_16(payload + 3);
        watched[payload[0]].idle_stop = rw_get_16(payload + 5);
        is_set_up = true;
        rw_surveying = is_wanted = false;
        held_cycle = 0;
    } else {
        return RW_MALFORMED;
    }
    listener = rw_link_host.session;
    return RW_DONE;
}
