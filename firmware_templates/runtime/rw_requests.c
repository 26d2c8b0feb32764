/* The monitor's answers to a host. */
#include "rw_board.h"
#include "rw_link.h"
#include "rw_monitor.h"
#include "rw_store.h"
#include "rw_trigger.h"
#if RW_LEARNS
#include "rw_normal.h"
#endif
#if RW_SURVEY
#include "rw_survey.h"
#endif

#define STEP_BYTES 2u
#define SAMPLES_AT 4u
#define FEATURES_PER_REPLY 16u
#define OF_THE_FLAG 0x8000u
#define OF_THE_WIRES 0x8000u

#if RW_REMARKS
static void put_remarks(uint8_t detector)
{
    rw_put(0, !RW_HAS_SENSORS + 2 * !RW_STORAGE); /* in place of the fields that this firmware lacks */
    rw_put(RW_STORAGE, 1);
    rw_put((uint8_t)rw_detector_familiarity(detector), 1);
    rw_put(rw_detector_unfamiliar_cycles(detector), 4);
    for (uint8_t rank = 0; rank < RW_MOST_MOVED; rank++) {
        const rw_move move = rw_detector_moved(detector, rank);
        rw_put(move.feature, 2);
        rw_put_float(move.deviations);
    }
}
#endif

static void put_status(uint8_t detector)
{
    const rw_tally *tally = &rw_tallies[detector];
    int flags = tally->alarm | tally->latched << 1 | rw_monitor_pin() << 2 | rw_monitor_is_lent() << 3;
    flags |= (RW_HAS_SENSORS && !rw_has_sampled) << 4;
#if RW_STORAGE
    flags |= rw_store_failed << 5;
#endif
#if RW_LEARNS
    flags |= rw_normal_is_own() << 7;
#endif
    rw_put((uint8_t)rw_monitor_state(detector), 1);
    rw_put((uint8_t)flags, 1);
    rw_put(tally->votes, 1);
    rw_put(tally->sensor_faults, 1);
    rw_put(tally->suspect, 2);
    rw_put(tally->cycles, 4);
    rw_put_float(tally->score);
    rw_put(tally->micros, 4);
    rw_put(rw_link_overruns(), 1);
#if RW_HAS_SENSORS
    rw_put(rw_restart_cause, 1);
#endif
#if RW_STORAGE
    rw_put(rw_store_restarts(), 2);
#endif
#if RW_REMARKS
    put_remarks(detector);
#endif
}

static void put_decision(uint8_t detector, const float *features)
{
    float score;
    const uint32_t began = rw_board_micros();
    const bool alarm = rw_decide(detector, features, &score);
    const uint32_t micros = rw_board_micros() - began;
    rw_put_float(score);
    rw_put(alarm, 1);
    rw_put(micros, 4);
}

static bool feeds_all(const rw_request *request)
{
    const unsigned all = rw_flag_features(request->detector);
    return all > 0 && request->type == RW_FEED && request->length == STEP_BYTES + 4u * all;
}

/* Decide on the features that end the payload, or feed them as a cycle. */
static void use_features(const rw_request *request)
{
    float features[RW_LONGEST_ROW];
    const bool has_all = feeds_all(request);
    const uint16_t count = has_all ? rw_flag_features(request->detector) : rw_detectors[request->detector].features;
    const uint8_t *bytes = request->payload + (request->type == RW_FEED ? STEP_BYTES : 0);
    for (uint16_t at = 0; at < count; at++, bytes += 4) {
        features[at] = rw_get_float(bytes);
    }
    if (request->type == RW_FEED) {
        rw_monitor_feed(request->detector, features, has_all);
    } else {
        put_decision(request->detector, features);
    }
}

#if RW_STREAMS > 0

static void put_features(uint8_t detector, uint16_t first)
{
    uint16_t features = rw_detectors[detector].features;
    if (RW_FLAG && first >= OF_THE_FLAG) {
        features = rw_flag_features(detector);
        first = (uint16_t)(first - OF_THE_FLAG);
    }
    for (uint16_t at = first; at < features && (unsigned)(at - first) < FEATURES_PER_REPLY; at++) {
        rw_put_float(rw_monitor_feature(detector, at));
    }
}

static bool holds_samples(const rw_request *request)
{
    const uint8_t *payload = request->payload;
    if (request->length < SAMPLES_AT || payload[2] >= RW_CHANNELS || payload[3] > RW_INT16) {
        return false;
    }
    return (request->length & (payload[3] == RW_INT16 ? 1u : 3u)) == 0;
}

/* By way of offset binary, so that an image needs only the unsigned conversion to float. */
static float from_int16(const uint8_t *bytes)
{
    return (float)(uint32_t)(rw_get_16(bytes) ^ 0x8000u) - 32768.0f;
}

static void add_samples(const rw_request *request)
{
    const bool whole = request->payload[3] == RW_INT16;
    for (unsigned at = SAMPLES_AT; at < request->length; at += whole ? 2u : 4u) {
        const uint8_t *bytes = request->payload + at;
#if RW_INTEGERS
        if (whole) { /* so that a replay tests the path that the sensors take */
            rw_monitor_sample_int(request->payload[2], (int32_t)(rw_get_16(bytes) ^ 0x8000u) - INT32_C(0x8000));
            continue;
        }
#endif
        rw_monitor_sample(request->payload[2], whole ? from_int16(bytes) : rw_get_float(bytes));
    }
}

#endif

#if RW_STORAGE && RW_STREAMS > 0

/* Or else, for each channel, a hash of what its trim is measured on. */
static void put_trims(uint16_t asked)
{
    static const uint32_t wires[RW_CHANNELS] = {RW_STORE_WIRES};
    const uint16_t first = asked % OF_THE_WIRES;
    for (uint16_t at = first; at < RW_CHANNELS && (unsigned)(at - first) < FEATURES_PER_REPLY; at++) {
        rw_put(asked >= OF_THE_WIRES ? wires[at] : rw_float_bits(rw_trims[at]), 4);
    }
}

static bool holds_trim(const rw_request *request)
{
    const uint8_t *payload = request->payload;
    return request->length == 7 && payload[2] < RW_CHANNELS && rw_is_finite(rw_get_float(payload + 3));
}

#endif

#if RW_LEARNS

#define PIECE_AT 4u

static void put_normal(uint16_t first)
{
    for (uint16_t at = first; at < RW_NORMAL_BYTES / 4 && (unsigned)(at - first) < FEATURES_PER_REPLY; at++) {
        rw_put(rw_normal_word(at), 4);
    }
}

static bool holds_piece(const rw_request *request)
{
    return request->length > PIECE_AT &&
           (uint32_t)rw_get_16(request->payload + STEP_BYTES) + request->length - PIECE_AT <= RW_NORMAL_BYTES;
}

#endif

/* Whether this firmware knows the request, and whether its payload is as it should be. */
static rw_result examine(const rw_request *request)
{
    const bool in_range = request->detector < RW_DETECTORS;
    const unsigned feature_bytes = in_range ? 4u * rw_detectors[request->detector].features : 0;
    unsigned length;
    switch (request->type) {
    case RW_IDENTIFY:
    case RW_STATUS:
        length = 0;
        break;
    case RW_RECIPE: /* apart from the two above, as that saves stack on a Cortex-M0 */
        return in_range && request->length == 0 ? RW_DONE : RW_MALFORMED;
    case RW_DECIDE:
        length = feature_bytes;
        break;
    case RW_FEED:
        length = in_range && feeds_all(request) ? request->length : STEP_BYTES + feature_bytes;
        break;
#if RW_STORAGE
    case RW_NAMEPLATE:
    case RW_NAME:
        if (!rw_store_takes_nameplate) {
            return RW_UNSUPPORTED;
        }
        length = request->type == RW_NAME ? STEP_BYTES + RW_NAMEPLATE_BYTES : 0;
        break;
#endif
#if RW_STORAGE && RW_STREAMS > 0
    case RW_TRIM:
        return in_range && holds_trim(request) ? RW_DONE : RW_MALFORMED;
    case RW_TRIMS:
        length = 2;
        break;
#endif
#if RW_LEARNS
    case RW_LEARN:
        return in_range && holds_piece(request) ? RW_DONE : RW_MALFORMED;
    case RW_NORMAL:
        length = 2;
        break;
#endif
#if RW_STREAMS > 0
    case RW_SAMPLES:
        return in_range && holds_samples(request) ? RW_DONE : RW_MALFORMED;
    case RW_FEATURES:
    case RW_CYCLE_START:
    case RW_CYCLE_END:
#endif
#if RW_STORAGE
    case RW_LATCH:
#endif
    case RW_CLEAR:
    case RW_ACKNOWLEDGE:
        length = 2;
        break;
    default:
        return RW_UNSUPPORTED;
    }
    return in_range && request->length == length ? RW_DONE : RW_MALFORMED;
}

static void take_step(const rw_request *request)
{
    if (request->type == RW_ACKNOWLEDGE) { /* also meant for a monitor that its sensors feed */
        rw_monitor_acknowledge(request->detector);
        return;
    }
#if RW_STORAGE
    if (request->type == RW_LATCH) {
        rw_monitor_latch(request->detector);
        return;
    }
    if (request->type == RW_NAME) {
        rw_store_write_nameplate(request->payload + STEP_BYTES);
        return;
    }
#endif
#if RW_STORAGE && RW_STREAMS > 0
    if (request->type == RW_TRIM) {
        rw_trims[request->payload[2]] = rw_get_float(request->payload + 3);
        rw_store_write();
        return;
    }
#endif
#if RW_LEARNS
    if (request->type == RW_LEARN) {
        const uint16_t offset = rw_get_16(request->payload + STEP_BYTES);
        if (rw_normal_receive(offset, request->payload + PIECE_AT, (uint16_t)(request->length - PIECE_AT))) {
            rw_store_write_normal();
        }
        return;
    }
#endif
    rw_monitor_lend();
    switch (request->type) {
    case RW_FEED:
        use_features(request);
        break;
#if RW_STREAMS > 0
    case RW_CYCLE_START:
        rw_monitor_start();
        break;
    case RW_SAMPLES:
        add_samples(request);
        break;
    case RW_CYCLE_END:
        rw_monitor_end();
        break;
#endif
    default:
        rw_monitor_clear();
    }
}

/* A step that comes again, because its reply was lost, is answered but not taken. */
static rw_result answer_step(const rw_request *request)
{
    const uint16_t ahead = (uint16_t)(rw_get_16(request->payload) - rw_link_host.next_step);
    if (ahead == 0) {
        rw_link_host.next_step++;
        take_step(request);
    } else if (ahead < 0x8000u) {
        return RW_TOO_EARLY;
    }
    if (request->type != RW_SAMPLES) {
        put_status(request->detector);
    }
    return RW_DONE;
}

rw_result rw_answer(const rw_request *request)
{
    const uint8_t detector = request->detector;
    const rw_result result = examine(request);
#if RW_SURVEY
    if (request->type == RW_SURVEY_REQUEST) {
        return rw_survey_answer(request);
    }
#endif
    if (result != RW_DONE) {
        return result;
    }
    switch (request->type) {
    case RW_IDENTIFY:
        rw_put_identity(rw_detectors[detector].id_and_config_id, rw_detectors[detector].features);
        break;
    case RW_RECIPE:
        rw_put_bytes(rw_detectors[detector].recipe_id, sizeof rw_detectors[0].recipe_id);
#if RW_FLAG
        rw_put_bytes(rw_detectors[detector].flag_id, sizeof rw_detectors[0].flag_id);
        rw_put(rw_flag_features(detector), 2);
#endif
        break;
    case RW_DECIDE:
        use_features(request);
        break;
    case RW_STATUS:
        put_status(detector);
        break;
#if RW_STREAMS > 0
    case RW_FEATURES:
        put_features(detector, rw_get_16(request->payload));
        break;
#endif
#if RW_STORAGE && RW_STREAMS > 0
    case RW_TRIMS:
        put_trims(rw_get_16(request->payload));
        break;
#endif
#if RW_STORAGE
    case RW_NAMEPLATE:
        for (uint8_t word = 0; word < RW_NAMEPLATE_BYTES / 4u; word++) {
            rw_put(rw_store_nameplate(word), 4);
        }
        break;
#endif
#if RW_LEARNS
    case RW_NORMAL:
        put_normal(rw_get_16(request->payload));
        break;
#endif
    default:
        return answer_step(request);
    }
    return RW_DONE;
}
