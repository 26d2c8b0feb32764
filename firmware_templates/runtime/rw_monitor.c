#include "rw_monitor.h"

#include "rw_board.h"
#if RW_LEARNS
#include "rw_normal.h"
#endif

#define TENTH_MICROS UINT32_C(100000)
#define TENTHS_PER_BEAT 5u

rw_tally rw_tallies[RW_DETECTORS];
uint32_t rw_tenths;
rw_error rw_last_error;
bool rw_monitor_is_starting;

static bool in_cycle;

bool rw_monitor_has(uint8_t detector)
{
    if (detector >= RW_DETECTORS) {
        rw_last_error = RW_BAD_DETECTOR;
    }
    return detector < RW_DETECTORS;
}

rw_state rw_monitor_state(uint8_t detector)
{
    const rw_tally *tally = &rw_tallies[detector];
    if (tally->latched) {
        return RW_FAULT;
    }
    if (tally->sensor_faults != 0) {
        return RW_SENSOR_FAULT;
    }
    if (tally->votes >= rw_detectors[detector].votes) {
        return RW_FAULT;
    }
    return tally->has_voted ? RW_OK : RW_WARMING;
}

rw_state rw_detector_state(uint8_t detector)
{
    return rw_monitor_has(detector) ? rw_monitor_state(detector) : RW_SENSOR_FAULT;
}

float rw_detector_score(uint8_t detector)
{
    return rw_monitor_has(detector) ? rw_tallies[detector].score : 0.0f;
}

uint32_t rw_detector_cycles(uint8_t detector)
{
    return rw_monitor_has(detector) ? rw_tallies[detector].cycles : 0;
}

uint32_t rw_detector_alarms(uint8_t detector)
{
    return rw_monitor_has(detector) ? rw_tallies[detector].alarms : 0;
}

uint8_t rw_detector_votes(uint8_t detector)
{
    return rw_monitor_has(detector) ? rw_tallies[detector].votes : 0;
}

uint8_t rw_detector_sensor_faults(uint8_t detector)
{
    return rw_monitor_has(detector) ? rw_tallies[detector].sensor_faults : (uint8_t)RW_MISSING;
}

bool rw_detector_latched(uint8_t detector)
{
    return rw_monitor_has(detector) && rw_tallies[detector].latched;
}

rw_familiarity rw_detector_familiarity(uint8_t detector)
{
    if (rw_detector_sensor_faults(detector) != 0) {
        return RW_NOT_KNOWN;
    }
#if RW_FLAG
    return (rw_familiarity)rw_tallies[detector].familiarity;
#else
    return RW_NOT_KNOWN;
#endif
}

uint32_t rw_detector_unfamiliar_cycles(uint8_t detector)
{
    if (!rw_monitor_has(detector)) {
        return 0;
    }
#if RW_FLAG
    return rw_tallies[detector].unfamiliar_cycles;
#else
    return 0;
#endif
}

rw_move rw_detector_moved(uint8_t detector, uint8_t rank)
{
    rw_move move;
    move.deviations = 0.0f;
    move.feature = RW_NO_FEATURE;
    if (rw_monitor_has(detector) && rank < RW_MOST_MOVED) {
#if RW_DISTANCES
        if (rank < rw_tallies[detector].moves) {
            move.deviations = rw_tallies[detector].deviations[rank];
            move.feature = rw_tallies[detector].moved[rank];
        }
#endif
    }
    return move;
}

bool rw_monitor_pin(void)
{
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        const rw_state state = rw_monitor_state(detector);
        if (state == RW_FAULT || (state == RW_SENSOR_FAULT && rw_detectors[detector].pin_on_sensor_fault)) {
            return true;
        }
    }
    return false;
}

#if RW_HAS_SENSORS
void rw_monitor_drive(void)
{
    const bool beating = !RW_HEARTBEAT || rw_tenths / TENTHS_PER_BEAT % 2 == 0;
    rw_board_alarm(RW_HIGH_WHEN_HEALTHY ? beating && !rw_monitor_pin() && !rw_monitor_is_starting : rw_monitor_pin());
}
#endif

void rw_monitor_clear(void)
{
    uint8_t *bytes = (uint8_t *)rw_tallies;
    for (unsigned at = 0; at < sizeof rw_tallies; at++) {
        bytes[at] = 0;
    }
    in_cycle = false;
#if RW_TIMEOUT
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        rw_tallies[detector].fed_at = rw_tenths;
    }
#endif
    rw_monitor_drive();
}

void rw_monitor_release(uint8_t detector)
{
    rw_tally *tally = &rw_tallies[detector];
    tally->latched = false;
    if (tally->votes >= rw_detectors[detector].votes) {
        tally->history = tally->votes = 0;
        tally->has_voted = false;
    }
#if RW_TIMEOUT
    if (tally->sensor_faults != 0 || !tally->has_voted) { /* time for the machine to start again */
        tally->fed_at = rw_tenths;
    }
#endif
    if (!(RW_HAS_SENSORS && tally->is_held)) {
        tally->sensor_faults = 0;
    }
    tally->covered = 0;
    rw_monitor_drive();
}

void rw_monitor_hold(uint8_t detector, uint8_t faults, uint16_t suspect)
{
    rw_tally *tally = &rw_tallies[detector];
    if (faults != 0 && !tally->is_held) { /* those that the same cause explains end with it */
        tally->covered = tally->sensor_faults & (uint8_t)~faults;
        tally->culprit_before = tally->suspect;
    }
    if (faults != 0 || tally->is_held) {
        tally->sensor_faults = faults != 0 ? faults : tally->covered;
        tally->suspect = tally->sensor_faults == faults ? suspect : tally->culprit_before;
    }
    tally->is_held = faults != 0;
}

static void vote(const rw_detector *settings, rw_tally *tally)
{
    const bool was_raised = tally->latched || tally->votes >= settings->votes;
    tally->votes = (uint8_t)(tally->votes - ((tally->history >> (settings->window - 1)) & 1u) + tally->alarm);
    tally->history = tally->history << 1 | tally->alarm;
    tally->has_voted = true;
    if (tally->votes >= settings->votes) {
        tally->latched = settings->latch;
        tally->alarms += !was_raised;
#if RW_DISTANCES || RW_KEPT_CYCLES
        tally->has_raised = !was_raised;
#endif
    }
}

#if RW_LEARNS
#define goes_by_own_normal() (rw_normal_is_own() && !rw_normal_suspended)
#else
#define goes_by_own_normal() false
#endif

/* Checks come first, into the tally: a cycle that fails one neither votes nor counts as warm-up. */
static void conclude(uint8_t detector, const float *features, uint32_t began)
{
    const rw_detector *settings = &rw_detectors[detector];
    rw_tally *tally = &rw_tallies[detector];
#if RW_LEARNS
    rw_normal_use(goes_by_own_normal());
#endif
    tally->alarm = rw_decide(detector, features, &tally->score);
    tally->cycles++;
#if RW_DISTANCES || RW_KEPT_CYCLES
    tally->has_raised = false;
#endif
    if (tally->sensor_faults == 0) {
        if (tally->warmed < settings->warmup) {
            tally->warmed++;
        } else {
            vote(settings, tally);
        }
    }
#if RW_TIMEOUT
    tally->fed_at = rw_tenths;
#endif
    rw_monitor_drive();
    tally->micros = rw_board_micros() - began;
#if RW_LEARNS
    rw_normal_use(false);
#endif
}

/* What is only said of a cycle, and so waits until the pin is driven. `has_all`: the flag's features are there. */
static void remark(uint8_t detector, const float *features, bool has_all)
{
    rw_tally *tally = &rw_tallies[detector];
#if RW_DISTANCES
    if (tally->has_raised) {
#if RW_LEARNS
        rw_normal_use(goes_by_own_normal());
#endif
        tally->moves = rw_find_moved(detector, features, tally->moved, tally->deviations);
#if RW_LEARNS
        rw_normal_use(false);
#endif
    }
#endif
#if RW_FLAG
    tally->familiarity = RW_NOT_KNOWN;
    has_all = has_all || rw_flag_features(detector) == rw_detectors[detector].features;
    if (has_all && rw_flag_features(detector) > 0 && tally->sensor_faults == 0 && !goes_by_own_normal()) {
        const bool is_unfamiliar = rw_flags(detector, features, tally->score);
        tally->familiarity = is_unfamiliar ? RW_UNFAMILIAR : RW_FAMILIAR;
        tally->unfamiliar_cycles += is_unfamiliar;
    }
#endif
    (void)tally, (void)features, (void)has_all;
}

static void blame(rw_tally *tally, uint8_t faults, uint16_t suspect)
{
    if (tally->sensor_faults == 0 && faults != 0) {
        tally->sensor_faults = faults;
        tally->suspect = suspect;
    } else if (RW_HAS_SENSORS && tally->is_held && tally->covered == 0) { /* no break explains these two */
        tally->covered = faults & (RW_GATE | RW_NO_CYCLES);
        tally->culprit_before = RW_NO_SUSPECT;
    }
}

void rw_monitor_misfed(void)
{
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        rw_tally *tally = &rw_tallies[detector];
        tally->sensor_faults = tally->broken = RW_MISSING;
        tally->suspect = tally->culprit = RW_NO_SUSPECT;
    }
    rw_monitor_drive();
}

void rw_monitor_blame_gate(void)
{
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        blame(&rw_tallies[detector], RW_GATE, RW_NO_SUSPECT);
    }
    rw_monitor_drive();
}

static uint8_t range_faults(const rw_limits *limits, float least, float most)
{
    return least < limits->low || limits->high < most ? RW_OUT_OF_RANGE : 0;
}

#if RW_STREAMS > 0

static bool samples_lost;

static uint8_t stream_faults(const rw_limits *limits)
{
    const uint8_t stream = (uint8_t)limits->source;
    uint8_t faults;
    if (samples_lost || rw_features_count(stream) < limits->min_samples) {
        return RW_MISSING;
    }
    faults = range_faults(limits, rw_features_value(stream, RW_MIN), rw_features_value(stream, RW_MAX));
    if (rw_features_length(rw_streams[stream].channel) > limits->max_samples) {
        faults |= RW_TOO_LONG;
    }
    return rw_features_value(stream, RW_PEAK_TO_PEAK) < limits->min_span ? faults | RW_STUCK : faults;
}

float rw_monitor_feature(uint8_t detector, uint16_t feature)
{
    const rw_recipe *recipe = &rw_detectors[detector].recipe[feature];
    return rw_features_value(recipe->stream, recipe->statistic);
}

void rw_monitor_start(void)
{
    rw_features_start();
    in_cycle = true;
    samples_lost = false;
    for (uint8_t detector = 0; RW_HAS_SENSORS && detector < RW_DETECTORS; detector++) {
        rw_tallies[detector].broken = 0;
    }
}

void rw_monitor_sample(uint8_t channel, float value)
{
    if (in_cycle) {
        rw_features_add(channel, value);
    }
}

#if RW_INTEGERS
void rw_monitor_sample_int(uint8_t channel, int32_t counts)
{
    if (in_cycle) {
        rw_features_add_int(channel, counts);
    }
}
#endif

void rw_monitor_spoil(void)
{
    samples_lost = true;
}

/* Every detector depends on the trigger's channel. */
bool rw_monitor_reads(uint8_t detector, uint8_t channel)
{
    const rw_detector *settings = &rw_detectors[detector];
    for (uint16_t at = 0; at < settings->limit_count; at++) {
        if (rw_streams[settings->limits[at].source].channel == channel) {
            return true;
        }
    }
#if RW_TRIGGER
    return channel == RW_TRIGGER_CHANNEL;
#else
    return false;
#endif
}

void rw_monitor_blame(uint8_t channel)
{
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        rw_tally *tally = &rw_tallies[detector];
        if (tally->broken == 0 && rw_monitor_reads(detector, channel)) {
            tally->broken = RW_OUT_OF_RANGE;
            tally->culprit = channel;
        }
    }
}

#if RW_DECIDED
float rw_decided[RW_DETECTORS][RW_LONGEST_ROW];
#endif

void rw_monitor_end(void)
{
    const uint32_t began = rw_board_micros();
#if RW_DECIDED
#define row_of(detector) rw_decided[detector]
#else
    float row[RW_LONGEST_ROW];
#define row_of(detector) row
#endif
    for (uint8_t detector = 0; in_cycle && detector < RW_DETECTORS; detector++) {
        const rw_detector *settings = &rw_detectors[detector];
        rw_tally *tally = &rw_tallies[detector];
        float *features = row_of(detector);
        if (!(RW_HAS_SENSORS && tally->is_held)) {
            tally->sensor_faults = 0;
        }
        if (RW_HAS_SENSORS) {
            blame(tally, tally->broken, tally->culprit);
        }
        for (uint16_t at = 0; at < settings->limit_count; at++) {
            const rw_limits *limits = &settings->limits[at];
            blame(tally, stream_faults(limits), rw_streams[limits->source].channel);
        }
        for (uint16_t feature = 0; feature < settings->features; feature++) {
            features[feature] = rw_monitor_feature(detector, feature);
        }
        conclude(detector, features, began);
    }
    for (uint8_t detector = 0; RW_REMARKS && in_cycle && detector < RW_DETECTORS; detector++) {
        const uint16_t own = rw_detectors[detector].features, all = rw_flag_features(detector);
        float *features = row_of(detector);
        for (uint16_t feature = RW_DECIDED || RW_DETECTORS == 1 ? own : 0; feature < own || feature < all; feature++) {
            features[feature] = rw_monitor_feature(detector, feature);
        }
        remark(detector, features, true);
    }
    in_cycle = false;
}

#endif

/* Limits on samples say nothing about ready features, so a monitor with streams leaves these unchecked. */
void rw_monitor_feed(uint8_t detector, const float *features, bool has_all)
{
    const uint32_t began = rw_board_micros();
    const rw_detector *settings = &rw_detectors[detector];
    rw_tally *tally = &rw_tallies[detector];
    if (!(RW_HAS_SENSORS && tally->is_held)) {
        tally->sensor_faults = 0;
    }
    for (uint16_t at = 0; RW_STREAMS == 0 && at < settings->limit_count; at++) {
        const rw_limits *limits = &settings->limits[at];
        const float value = features[limits->source];
        const bool missing = limits->min_samples > 0 && !rw_is_finite(value);
        blame(tally, missing ? (uint8_t)RW_MISSING : range_faults(limits, value, value), limits->source);
    }
    conclude(detector, features, began);
    remark(detector, features, has_all);
}

#if RW_KEEPS_TIME

bool rw_monitor_tick(void)
{
    static uint32_t counted; /* the clock at the last whole tenth */
    static bool has_begun;
    const uint32_t now = rw_board_micros();
    if (!has_begun) {
        has_begun = true;
        counted = now;
    }
    if (now - counted < TENTH_MICROS) {
        return false;
    }
    for (; now - counted >= TENTH_MICROS; counted += TENTH_MICROS) {
        rw_tenths++;
    }
#if RW_TIMEOUT
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        const uint32_t timeout = rw_detectors[detector].timeout;
        if (timeout != 0 && rw_tenths - rw_tallies[detector].fed_at > timeout) {
            blame(&rw_tallies[detector], RW_NO_CYCLES, RW_NO_SUSPECT);
        }
    }
#endif
    return true;
}

#endif
