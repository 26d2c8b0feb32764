/* Each cycle is written into a slot that nothing needs, and nothing is ever moved. A detector needs the slots of its
 * latest alarm, and those of its latest cycles that alarmed, which its next alarm may consist of. */
#include "rw_keep.h"

#include "rw_board.h"
#include "rw_monitor.h"
#if RW_KEPT_BYTES
#include "rw_tape.h"
#endif
#if RW_LEARNS
#include "rw_normal.h"
#endif

#define REQUEST_BYTES 5u
#define BYTES_PER_REPLY 56u
#define ABOUT 0xFFu /* in place of a cycle's rank */

typedef struct {
    uint32_t number;
    uint32_t is_sound; /* no detector found a sensor fault */
    uint32_t bytes;    /* of records; 0 if they are not the whole cycle */
    float trims[RW_CHANNELS];
    float features[RW_DETECTORS][RW_KEPT_ROW];
#if RW_KEPT_BYTES
    uint8_t records[RW_KEPT_BYTES];
#endif
} slot;

/* Of slots, the newest first. */
typedef struct {
    uint8_t length, slots[RW_KEPT_CYCLES];
} list;

static const uint8_t most_kept[RW_DETECTORS] = RW_KEPT_EACH;
static slot slots[RW_KEPT_SLOTS];
static uint8_t open_slot;

static struct {
    uint32_t serial; /* counts its alarms since the reset */
    uint32_t micros, tenths;
    float score;
    list alarmed, kept;
    bool by_own_normal;
} latest[RW_DETECTORS];

static bool holds(const list *some, uint8_t wanted)
{
    for (uint8_t at = 0; at < some->length; at++) {
        if (some->slots[at] == wanted) {
            return true;
        }
    }
    return false;
}

static bool is_needed(uint8_t wanted)
{
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        if (holds(&latest[detector].alarmed, wanted) || holds(&latest[detector].kept, wanted)) {
            return true;
        }
    }
    return false;
}

void rw_keep_start(void)
{
#if RW_KEPT_BYTES
    rw_tape_copy = slots[open_slot].records;
    rw_tape_copy_end = rw_tape_copy + RW_KEPT_BYTES;
#endif
}

static void fill(slot *cycle, uint32_t number, bool is_sound)
{
    cycle->number = number;
    cycle->is_sound = is_sound;
#if RW_KEPT_BYTES
    cycle->bytes = is_sound && rw_tape_copy ? (uint32_t)(rw_tape_copy - cycle->records) : 0;
#endif
#if RW_STORAGE
    for (uint8_t channel = 0; channel < RW_CHANNELS; channel++) {
        cycle->trims[channel] = rw_trims[channel];
    }
#endif
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        for (uint16_t at = 0; at < RW_KEPT_ROW; at++) {
            cycle->features[detector][at] = rw_decided[detector][at];
        }
    }
}

static void note_alarm(uint8_t detector)
{
    const rw_tally *tally = &rw_tallies[detector];
    list *alarmed = &latest[detector].alarmed, *kept = &latest[detector].kept;
    for (uint8_t at = RW_KEPT_CYCLES - 1; at > 0; at--) {
        alarmed->slots[at] = alarmed->slots[at - 1];
    }
    alarmed->slots[0] = open_slot;
    alarmed->length++;
    /* The vote has just been reached, so it consists of the latest that alarmed. Under a latch from before the
     * reset, whose own cycles are gone, that raises nothing. */
    if (tally->has_raised || (latest[detector].serial == 0 && tally->votes >= rw_detectors[detector].votes)) {
        for (uint8_t at = 0; at < RW_KEPT_CYCLES; at++) {
            kept->slots[at] = alarmed->slots[at];
        }
        kept->length = alarmed->length;
        latest[detector].serial++;
        latest[detector].micros = rw_board_micros();
        latest[detector].tenths = rw_tenths;
        latest[detector].score = tally->score;
#if RW_LEARNS
        latest[detector].by_own_normal = rw_normal_is_own();
#endif
    }
    if (alarmed->length == most_kept[detector]) {
        alarmed->length--;
    }
}

void rw_keep_end(uint32_t number, bool is_sound)
{
    bool has_alarmed = false;
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        const rw_tally *tally = &rw_tallies[detector];
        if (tally->sensor_faults == 0 && tally->alarm && tally->has_voted) {
            has_alarmed = true;
            note_alarm(detector);
        }
    }
    if (has_alarmed) {
        fill(&slots[open_slot], number, is_sound);
        for (open_slot = 0; is_needed(open_slot); open_slot++) { /* there is one more than can be needed */
        }
    }
}

void rw_keep_forget(uint8_t detector)
{
    latest[detector].alarmed.length = 0;
}

static void put_about(uint8_t detector)
{
    rw_put(latest[detector].kept.length, 1);
    rw_put(latest[detector].by_own_normal, 1);
    rw_put(RW_KEPT_ROW, 2);
    rw_put_float(latest[detector].score);
    rw_put(latest[detector].micros, 4);
    rw_put(rw_tenths - latest[detector].tenths, 4);
}

rw_result rw_keep_answer(const rw_request *request)
{
    const uint8_t detector = request->detector, rank = request->payload[0];
    uint32_t offset;
    if (request->length != REQUEST_BYTES || detector >= RW_DETECTORS) {
        return RW_MALFORMED;
    }
    offset = rw_get_16(request->payload + 1) | (uint32_t)rw_get_16(request->payload + 3) << 16;
    rw_put(latest[detector].serial, 4);
    if (rank == ABOUT) {
        put_about(detector);
    } else if (rank < latest[detector].kept.length && offset < sizeof(slot)) {
        const uint32_t left = (uint32_t)sizeof(slot) - offset;
        const uint8_t *bytes = (const uint8_t *)&slots[latest[detector].kept.slots[rank]];
        rw_put_bytes(bytes + offset, (uint8_t)(left < BYTES_PER_REPLY ? left : BYTES_PER_REPLY));
    }
    return RW_DONE;
}
