/* Records are appended, page after page in a circle, each with a rising number and a CRC. The newest whole one
 * counts. It is never written over, nor is its page erased, so a power cut leaves it or its successor.
 *
 * Wear is bounded by an allowance of writes. A new latch needs none, and a release that finds none waits, so the
 * stored state only ever errs towards the alarm. */
#include "rw_store.h"

#include "rw_board.h"
#include "rw_board_storage.h"
#if RW_LEARNS
#include "rw_normal.h"
#endif

#define BLANK UINT32_MAX
#define LATCHED UINT32_C(0x80000000)
#define MOST_ALLOWED 4u
#define TENTHS_PER_ALLOWANCE UINT32_C(12000) /* 20 minutes */
#define TENTHS_PER_COUNT UINT32_C(36000)     /* counters alone are written once an hour */
#define TENTHS_BUSY 100u                     /* the slowest erase, and the sensors' catching up after it */

/* A record: its number; each detector's cycles, and its alarms with LATCHED; the trims; a hash of the monitors;
 * the CRC. Another monitor on the same channels takes over the trims, and nothing else. The count of restarts is
 * XORed into the hash's lower half, so a record from before they were counted reads as having none. */
#define TRIMS_AT (1u + 2u * RW_DETECTORS)
#define MONITORS_AT (TRIMS_AT + RW_CHANNELS)
#define CRC_AT (MONITORS_AT + 1u)
#define RECORD_BYTES (4ul * (CRC_AT + 1u))
#define PER_PAGE (1ul * RW_STORAGE_PAGE_SIZE / RECORD_BYTES)
#define SLOTS ((uint32_t)(PER_PAGE * RW_STORAGE_PAGES))
#define NONE UINT32_MAX
#define MOST_RESTARTS UINT32_C(0xFFFF) /* which also bounds the wear of a board that restarts for ever */

#if PER_PAGE < 1 || RW_STORAGE_PAGES < 2
#error "The storage needs two pages that each hold the monitor's state. Choose a smaller design, or no storage."
#endif

bool rw_store_failed;

static rw_word record[CRC_AT + 1]; /* the sensors' present state */
static bool stored_latches[RW_DETECTORS];
static uint32_t newest = NONE; /* its slot */
static uint32_t written_at, allowed_at;
static uint8_t allowance = MOST_ALLOWED;
static bool counts_changed, has_written;

static uint32_t crc_of(uint32_t crc, uint32_t bits)
{
    crc ^= bits;
    for (uint8_t bit = 0; bit < 32; bit++) {
        crc = (crc & 1u) ? (crc >> 1) ^ UINT32_C(0xEDB88320) : crc >> 1;
    }
    return crc;
}

/* It starts from a hash of the channels and their scales, so that other firmware's records do not pass. */
static uint32_t record_crc(void)
{
    uint32_t crc = RW_STORE_CHANNELS;
    for (uint16_t at = 0; at < CRC_AT; at++) {
        crc = crc_of(crc, record[at].bits);
    }
    return crc;
}

static uint32_t offset_of(uint32_t slot, uint16_t at)
{
    return (uint32_t)(slot / PER_PAGE * RW_STORAGE_PAGE_SIZE + slot % PER_PAGE * RECORD_BYTES + 4ul * at);
}

static void read_record(uint32_t slot)
{
    for (uint16_t at = 0; at <= CRC_AT; at++) {
        record[at].bits = slot == NONE ? 0 : rw_board_storage_read(offset_of(slot, at));
    }
}

/* Whether the slot holds the record; or with `blank`, nothing. */
static bool holds(uint32_t slot, bool blank)
{
    for (uint16_t at = 0; at <= CRC_AT; at++) {
        if (rw_board_storage_read(offset_of(slot, at)) != (blank ? BLANK : record[at].bits)) {
            return false;
        }
    }
    return true;
}

static bool try_slot(uint32_t slot)
{
    if (!holds(slot, true)) {
        return false;
    }
    record[0].bits++; /* also after a failed try, which may yet read as whole one day */
    record[CRC_AT].bits = record_crc();
    for (uint16_t at = 0; at <= CRC_AT; at++) {
        rw_board_storage_write(offset_of(slot, at), record[at].bits);
    }
    return holds(slot, false);
}

/* An erase can take seconds. On the first round a page may need none; later it may only look blank, if the power
 * failed while it was erased. */
static bool is_unused(uint32_t first)
{
    uint32_t slot = first;
    while (record[0].bits < SLOTS && slot < first + PER_PAGE && holds(slot, true)) {
        slot++;
    }
    return slot == first + PER_PAGE;
}

#if RW_LEARNS

/* A learned normal lies between the records, in whole slots: a zero, which is no record's number, its words, and
 * a CRC. The last whole one in the newest record's page counts. So it is written when it changes, and ahead of a
 * page's first record. */
#define NORMAL_CRC_AT (1u + RW_NORMAL_BYTES / 4u)
#define NORMAL_SLOTS (NORMAL_CRC_AT / (CRC_AT + 1u) + 1u)
#define NORMAL_SEED ((uint32_t)(RW_STORE_CHANNELS ^ RW_STORE_MONITORS))

#if NORMAL_SLOTS >= PER_PAGE
#error "A page of the storage cannot hold both a learned normal and the monitor's state."
#endif

static bool normal_is_due;

static bool holds_normal(uint32_t slot)
{
    uint32_t crc = NORMAL_SEED;
    if (rw_board_storage_read(offset_of(slot, 0)) != 0) {
        return false;
    }
    for (uint16_t at = 1; at < NORMAL_CRC_AT; at++) {
        crc = crc_of(crc, rw_board_storage_read(offset_of(slot, at)));
    }
    return crc == rw_board_storage_read(offset_of(slot, NORMAL_CRC_AT));
}

static bool try_normal(uint32_t slot)
{
    uint32_t crc = NORMAL_SEED;
    for (uint32_t next = slot; next < slot + NORMAL_SLOTS; next++) {
        if (next / PER_PAGE != slot / PER_PAGE || !holds(next, true)) {
            return false;
        }
    }
    rw_board_storage_write(offset_of(slot, 0), 0);
    for (uint16_t at = 1; at < NORMAL_CRC_AT; at++) {
        const uint32_t word = rw_normal_word((uint16_t)(at - 1u));
        rw_board_storage_write(offset_of(slot, at), word);
        crc = crc_of(crc, word);
    }
    rw_board_storage_write(offset_of(slot, NORMAL_CRC_AT), crc);
    return holds_normal(slot);
}

/* One from before another monitor ran is overruled, as that may have changed the trims. */
static void load_normal(bool is_known)
{
    const uint32_t first = newest - (uint32_t)(newest % PER_PAGE);
    for (uint32_t slot = (uint32_t)(first + PER_PAGE - NORMAL_SLOTS + 1u); newest != NONE && slot-- > first;) {
        rw_board_watchdog();
        if (holds_normal(slot)) {
            for (uint16_t at = 1; is_known && at < NORMAL_CRC_AT; at++) {
                rw_normal_set_word((uint16_t)(at - 1u), rw_board_storage_read(offset_of(slot, at)));
            }
            normal_is_due = !is_known;
            return;
        }
    }
}

void rw_store_write_normal(void)
{
    normal_is_due = true;
    rw_store_write();
}

#else
#define NORMAL_SLOTS 0u
#endif

/* The nameplate begins a page, where firmware with records of any size finds it: a rising number, its words, and a
 * CRC that depends on no monitor. The newest whole one counts. It is copied to each page that is begun. */
#define PLATE_WORDS (RW_NAMEPLATE_BYTES / 4u)
#define PLATE_SLOTS ((PLATE_WORDS + 1u) / (CRC_AT + 1u) + 1u)
#define PLATE_SEED UINT32_C(0x74696E75)
#define NO_PAGE UINT8_MAX

const bool rw_store_takes_nameplate = PLATE_SLOTS + NORMAL_SLOTS < PER_PAGE;
uint8_t rw_store_address;

static uint8_t plate_page = NO_PAGE;
static const uint8_t *new_plate; /* until it is written */

static uint32_t plate_offset(uint8_t page, uint8_t at)
{
    return (uint32_t)(1ul * page * RW_STORAGE_PAGE_SIZE + 4ul * at);
}

static uint32_t plate_word(uint8_t page, uint8_t at)
{
    return page == NO_PAGE ? 0 : rw_board_storage_read(plate_offset(page, at));
}

uint32_t rw_store_nameplate(uint8_t word)
{
    return plate_word(plate_page, (uint8_t)(word + 1u));
}

static void find_plate(void)
{
    plate_page = NO_PAGE;
    for (uint8_t page = 0; rw_store_takes_nameplate && page < RW_STORAGE_PAGES; page++) {
        uint32_t crc = PLATE_SEED;
        for (uint8_t at = 0; at <= PLATE_WORDS; at++) {
            crc = crc_of(crc, plate_word(page, at));
        }
        if (crc == plate_word(page, PLATE_WORDS + 1u) && plate_word(page, 0) > plate_word(plate_page, 0)) {
            plate_page = page;
        }
    }
    rw_store_address = (uint8_t)rw_store_nameplate(0);
}

/* The nameplate is read first, as one of only two pages must be erased even if it holds that. */
static void begin_page(uint8_t page)
{
    uint32_t words[1u + PLATE_WORDS], crc = PLATE_SEED;
    for (uint8_t at = 0; at <= PLATE_WORDS; at++) {
        words[at] = plate_word(plate_page, at);
    }
    for (uint8_t at = 0; new_plate && at < RW_NAMEPLATE_BYTES; at++) {
        words[1u + at / 4u] = words[1u + at / 4u] >> 8 | (uint32_t)new_plate[at] << 24;
    }
    if (!is_unused((uint32_t)(page * PER_PAGE))) {
        rw_board_storage_erase(page);
    }
    if (new_plate || plate_page != NO_PAGE) {
        words[0]++;
        for (uint8_t at = 0; at <= PLATE_WORDS; at++) {
            rw_board_storage_write(plate_offset(page, at), words[at]);
            crc = crc_of(crc, words[at]);
        }
        rw_board_storage_write(plate_offset(page, PLATE_WORDS + 1u), crc);
        record[0].bits += PLATE_SLOTS;
        find_plate();
        if (plate_page == page) {
            new_plate = 0;
        }
    }
}

/* Try the rest of the newest record's page, unless a new nameplate needs a new one, and then each other page. That
 * of the nameplate is spared if another can be taken. */
static bool append(void)
{
    const uint32_t first = newest - (uint32_t)(newest % PER_PAGE);
    const uint32_t from = newest == NONE ? 0 : new_plate ? first + (uint32_t)PER_PAGE : newest + 1;
    const uint32_t to = newest == NONE ? SLOTS : first + SLOTS;
#if RW_LEARNS
    bool lacks_normal = normal_is_due;
#endif
    for (uint32_t at = from; at < to; at++) {
        const uint32_t slot = at % SLOTS;
        rw_board_watchdog();
        if (slot % PER_PAGE == 0) {
            if (slot / PER_PAGE == plate_page && (RW_STORAGE_PAGES > 2 || newest == NONE)) {
                at += (uint32_t)PER_PAGE - 1u;
                record[0].bits += (uint32_t)PER_PAGE;
                continue;
            }
            begin_page((uint8_t)(slot / PER_PAGE));
        }
#if RW_LEARNS
        if (slot % PER_PAGE == 0) {
            lacks_normal = rw_normal_has_machine();
        }
        if (lacks_normal) {
            lacks_normal = !try_normal(slot);
            at += lacks_normal ? 0 : NORMAL_SLOTS - 1u;
            record[0].bits += lacks_normal ? 1 : NORMAL_SLOTS; /* is_unused() counts slots by it */
            continue;
        }
#endif
        if (try_slot(slot)) {
#if RW_LEARNS
            normal_is_due = false;
#endif
            newest = slot;
            return true;
        }
    }
    return false;
}

static rw_word *alarms_of(uint8_t detector)
{
    return &record[2u + 2u * detector];
}

/* Unless it `may_release`, the record keeps the latches that are stored. */
static void write_record(bool may_release)
{
    bool latched[RW_DETECTORS];
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        latched[detector] = alarms_of(detector)->bits & LATCHED;
        stored_latches[detector] = latched[detector] || (stored_latches[detector] && !may_release);
        alarms_of(detector)->bits |= stored_latches[detector] ? LATCHED : 0;
    }
#if RW_STREAMS > 0
    for (uint8_t channel = 0; channel < RW_CHANNELS; channel++) {
        record[TRIMS_AT + channel].value = rw_trims[channel];
    }
#endif
    rw_store_failed = !append();
    written_at = rw_tenths;
    has_written = true;
    counts_changed = false;
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        alarms_of(detector)->bits &= latched[detector] ? UINT32_MAX : ~LATCHED;
    }
}

void rw_store_write(void)
{
    write_record(true);
}

void rw_store_write_nameplate(const uint8_t *bytes)
{
    new_plate = bytes;
    record[0].bits += (uint32_t)PER_PAGE; /* is_unused() counts slots by it */
    write_record(false);
    rw_store_failed |= new_plate != 0;
    new_plate = 0;
}

void rw_store_note(void)
{
    bool raised = false, released = false;
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        const rw_tally *tally = &rw_tallies[detector];
        raised |= tally->latched && !stored_latches[detector];
        released |= stored_latches[detector] && !tally->latched;
        counts_changed |= record[1u + 2u * detector].bits != tally->cycles;
        record[1u + 2u * detector].bits = tally->cycles;
        alarms_of(detector)->bits = (tally->alarms & ~LATCHED) | (tally->latched ? LATCHED : 0);
    }
    for (; rw_tenths - allowed_at >= TENTHS_PER_ALLOWANCE; allowed_at += TENTHS_PER_ALLOWANCE) {
        allowance = (uint8_t)(allowance + (allowance < MOST_ALLOWED));
    }
    if (allowance > 0 && (released || (counts_changed && rw_tenths - written_at >= TENTHS_PER_COUNT))) {
        allowance--;
        write_record(true);
    } else if (raised) {
        write_record(false);
    }
}

bool rw_store_was_busy(void)
{
    return has_written && rw_tenths - written_at < TENTHS_BUSY;
}

bool rw_store_has_latch(void)
{
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        if (alarms_of(detector)->bits & LATCHED) {
            return true;
        }
    }
    return false;
}

void rw_store_restore(void)
{
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        rw_tally *tally = &rw_tallies[detector];
        tally->cycles = record[1u + 2u * detector].bits;
        tally->alarms = alarms_of(detector)->bits & ~LATCHED;
        tally->latched = alarms_of(detector)->bits & LATCHED;
    }
}

uint16_t rw_store_restarts(void)
{
    return (uint16_t)(record[MONITORS_AT].bits ^ RW_STORE_MONITORS);
}

/* Backwards, as a page's later records are newer: few then need their CRC worked out. */
void rw_store_load(void)
{
    uint32_t highest = 0, restarts;
    bool is_known;
    find_plate();
    for (uint32_t slot = SLOTS; slot-- > 0;) {
        const uint32_t number = rw_board_storage_read(offset_of(slot, 0));
        rw_board_watchdog();
        if (number > highest && number != BLANK) {
            read_record(slot);
            if (record[CRC_AT].bits == record_crc()) {
                highest = number;
                newest = slot;
            }
        }
    }
    read_record(newest);
    restarts = (uint32_t)(record[MONITORS_AT].bits ^ RW_STORE_MONITORS);
    is_known = newest != NONE && restarts <= MOST_RESTARTS;
    for (uint16_t at = 1; !is_known && at < TRIMS_AT; at++) {
        record[at].bits = 0;
    }
    rw_store_restore();
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        stored_latches[detector] = rw_tallies[detector].latched;
    }
#if RW_STREAMS > 0
    for (uint8_t channel = 0; channel < RW_CHANNELS; channel++) {
        rw_trims[channel] = record[TRIMS_AT + channel].value;
    }
#endif
#if RW_LEARNS
    load_normal(is_known);
#endif
    if (!is_known || restarts < MOST_RESTARTS) {
        record[MONITORS_AT].bits = (uint32_t)RW_STORE_MONITORS ^ (is_known ? restarts + 1 : 0);
        write_record(false);
        has_written = false; /* no sample was due yet */
    }
}
