/* Who feeds the monitor: its sensors, or a host that has borrowed it. The sensors' cycles pass from here to the
 * features, then to the decision, and then to the survey, the kept cycles and the storage.
 * What the sensors show between cycles, a break, a dead gate or a standstill of the sampling, becomes a sensor
 * fault here too. */
#include "rw_board.h"
#include "rw_breaks.h"
#include "rw_link.h"
#include "rw_monitor.h"
#include "rw_motion.h"
#include "rw_store.h"
#include "rw_trigger.h"
#include "rw_watchdog.h"
#if RW_LEARNS
#include "rw_normal.h"
#endif
#if RW_SURVEY
#include "rw_survey.h"
#endif
#if RW_TAPED_CHANNELS
#include "rw_tape.h"
#endif
#if RW_KEPT_CYCLES
#include "rw_keep.h"
#endif
#if !RW_TAPE_BYTES
#define rw_tape_mark(mark, number) ((void)0)
#endif

#define LOAN_MICROS UINT32_C(10000000)
#define STALLED_TENTHS 10u
#define HELD_TENTHS 5u
#define READS_CHANNELS (RW_HAS_SENSORS && RW_STREAMS > 0)

bool rw_has_sampled;

static uint16_t borrower; /* the session that last fed a cycle; 0 while the sensors do */
static bool is_open;      /* a cycle of the sensors' is */
static bool is_plain;     /* and its samples concern nothing but the features */

static void hand_to(uint16_t session)
{
    borrower = session;
#if RW_STORAGE && RW_STREAMS > 0
    rw_trims_suspended = session != 0;
#endif
#if RW_LEARNS
    rw_normal_suspended = session != 0;
#endif
}

/* Cycles from a host and from the sensors never share a vote: the state is cleared when one takes over from
 * the other. The sensors take over once the host has left, or has fallen silent and they have something to tell,
 * so a test that was cut off cannot leave a rig unwatched. */
void rw_monitor_lend(void)
{
    if (borrower == 0) {
        rw_monitor_clear();
    }
    hand_to(rw_link_host.session);
    is_open = is_plain = false;
}

bool rw_monitor_is_lent(void)
{
    return borrower != 0;
}

static bool reclaim(void)
{
    if (borrower == 0) {
        return true;
    }
    if (borrower == rw_link_host.session) {
        if (rw_board_micros() - rw_link_host.heard_at < LOAN_MICROS) {
            return false;
        }
        rw_link_host.session = 0; /* should the host return, it learns that its state is gone */
    }
    hand_to(0);
    rw_monitor_clear();
#if RW_STORAGE
    rw_store_restore();
    rw_monitor_drive();
#endif
    return true;
}

/* A host's test cycles are never stored, so they can neither raise nor release the machine's latch. */
static void keep_state(void)
{
#if RW_STORAGE
    if (borrower == 0) {
        rw_store_note();
    }
#endif
}

/* ---- Faults that last for as long as their cause ---- */

#if RW_HAS_SENSORS

static uint8_t silent_tenths; /* of sensors that are supervised */

static bool is_stalled(void)
{
    return silent_tenths == STALLED_TENTHS || rw_restart_cause == RW_CAUSE_NO_CLOCK;
}

static void show_causes(void)
{
    for (uint8_t detector = 0; borrower == 0 && detector < RW_DETECTORS; detector++) {
        uint8_t faults = is_stalled() ? RW_MISSING : 0;
        uint16_t suspect = RW_NO_SUSPECT;
#if READS_CHANNELS
        for (uint8_t channel = 0; faults == 0 && channel < RW_CHANNELS; channel++) {
            if (rw_breaks_stands(channel) && rw_monitor_reads(detector, channel)) {
                faults = RW_OUT_OF_RANGE;
                suspect = channel;
            }
        }
#endif
        rw_monitor_hold(detector, faults, suspect);
    }
}

#endif

void rw_monitor_acknowledge(uint8_t detector)
{
#if READS_CHANNELS
    if (borrower == 0) {
        rw_breaks_acknowledge();
        show_causes();
    }
#endif
    rw_monitor_release(detector);
    keep_state();
}

void rw_monitor_latch(uint8_t detector)
{
    rw_tallies[detector].latched = true;
    rw_monitor_drive();
    keep_state();
}

/* A button that is jammed must not wipe out every fault as it comes, so while it is held it frees only the latch. */
void rw_monitor_press(uint8_t detector, uint8_t tenths)
{
    static uint32_t held_until[RW_DETECTORS];
    if (held_until[detector] <= rw_tenths) {
        rw_monitor_acknowledge(detector);
    } else if (rw_tallies[detector].latched) {
        rw_tallies[detector].latched = false;
        rw_monitor_drive();
        keep_state();
    }
    if (RW_KEEPS_TIME) {
        held_until[detector] = rw_tenths + tenths;
    }
}

void rw_acknowledge(uint8_t detector)
{
    if (rw_monitor_has(detector) && reclaim()) { /* like the sensors' cycles, it leaves a host's test alone */
        rw_monitor_press(detector, HELD_TENTHS);
    }
}

static void feed(uint8_t detector, const float *features, bool has_all)
{
    const bool exists = rw_monitor_has(detector);
    rw_has_sampled = true;
    if (!reclaim()) {
        return;
    }
    if (exists) {
        rw_monitor_feed(detector, features, has_all);
#if RW_KEPT_CYCLES
        rw_keep_forget(detector);
#endif
        keep_state();
    } else {
        rw_monitor_misfed();
    }
}

void rw_feed(uint8_t detector, const float *features)
{
    feed(detector, features, false);
}

void rw_feed_all(uint8_t detector, const float *features)
{
    feed(detector, features, true);
}

#if RW_STREAMS > 0

/* ---- Cycles that are left out: they are not counted, and the state stays as it was ---- */

#if RW_STORAGE

/* Samples that the monitor's own write costs are no sensor's fault, and must not stop the machine. The cycle that
 * lost them is left out, and so is the next if a trigger finds that it may have begun in the gap. */
#define CYCLES_PER_GAP 2u

static bool has_lost;
static uint8_t excuses;

static bool is_excused(void)
{
    const bool excused = has_lost && excuses > 0;
    excuses = (uint8_t)(excused ? excuses - 1 : 0);
    return excused;
}

#else
#define is_excused() false
#endif

#if RW_BOUNCE_SAMPLES

/* Sensors of the user's own pass a gate's bounce on as cycles, which are brief by the clock and by their samples.
 * Those of one burst count once. Many bursts without a true cycle are more likely a sensor that gives nothing. */
#define BOUNCE_MICROS UINT32_C(25000)
#define BURST_MICROS UINT32_C(100000)
#define MOST_BURSTS 4u

static uint32_t opened_at, burst_at;
static uint8_t bursts;

static bool is_bounce(void)
{
    const uint32_t now = rw_board_micros();
    if (now - opened_at > BOUNCE_MICROS || rw_features_length(0) > RW_BOUNCE_SAMPLES) {
        bursts = 0;
        return false;
    }
    if (bursts == 0 || (bursts <= MOST_BURSTS && now - burst_at > BURST_MICROS)) {
        bursts++;
        burst_at = now;
    }
    return bursts <= MOST_BURSTS;
}

#else
#define is_bounce() false
#endif

/* A passing break spoils a cycle, and so does a pause with the gate open. Neither should stop the machine, nor
 * may they blind the monitor: the third such cycle in a row is judged, as is any while over a third are spoiled. */
#define DOUBT_PER_CYCLE 2u
#define MOST_DOUBT 4u

static bool has_broken, is_overdue, break_stands;
static uint8_t doubt;

static bool is_forgiven(void)
{
    bool spoiled = has_broken && !break_stands;
#if RW_MISSED_CYCLES
    spoiled = spoiled || (is_overdue && rw_motion_rested);
#endif
    if (!spoiled || doubt >= MOST_DOUBT) {
        doubt = (uint8_t)(doubt - (!spoiled && doubt > 0));
        return false;
    }
    doubt = (uint8_t)(doubt + DOUBT_PER_CYCLE);
#if RW_SURVEY
    rw_survey_lost();
#endif
    return true;
}

/* ---- The sensors' cycles ---- */

#if RW_DECIDED

static uint32_t ended; /* since the reset, with those that were left out */

static void record_end(bool is_judged)
{
    bool is_sound = is_judged;
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        is_sound = is_sound && rw_tallies[detector].sensor_faults == 0;
    }
    ended++;
    rw_tape_mark(is_sound ? RW_MARK_END : RW_MARK_REJECTED, 0);
#if RW_KEPT_CYCLES
    if (is_judged) {
        rw_keep_end(ended, is_sound);
    }
#endif
}

#else
#define ended 0u
#define record_end(is_judged) ((void)0)
#endif

void rw_take_start(void)
{
    is_open = reclaim();
    is_plain = is_open && !rw_breaks_pending;
    has_broken = is_overdue = false;
    if (is_open) {
        rw_monitor_start();
#if RW_STORAGE
        has_lost = false;
#endif
#if RW_BOUNCE_SAMPLES
        opened_at = rw_board_micros();
#endif
#if RW_SURVEY
        rw_survey_start();
#endif
#if RW_KEPT_CYCLES
        rw_keep_start();
#endif
        rw_tape_mark(RW_MARK_NUMBERED, ended + 1);
    }
}

/* Returns whether the sample belongs to a cycle. With a trigger, that has told rw_breaks.c of it already. */
static bool examine(uint8_t channel, rw_word sample, bool whole)
{
    const bool is_sound = RW_TRIGGER || !rw_breaks_pending || rw_breaks_sample(channel);
#if RW_MISSED_CYCLES
    if (is_sound && (!is_open || is_overdue)) {
        rw_motion_sample(channel, sample, whole);
    }
#else
    (void)is_sound, (void)sample, (void)whole;
#endif
    return is_open;
}

void rw_take_sample(uint8_t channel, float value)
{
    rw_word sample;
    sample.value = value;
    rw_has_sampled = true;
    if (channel >= RW_CHANNELS) {
        rw_take_bad_channel();
    } else if (is_plain || examine(channel, sample, false)) {
#if RW_SURVEY
        if (rw_surveying) {
            rw_survey_sample(channel, value);
        }
#endif
#if RW_TAPED_CHANNELS
        rw_tape_sample(channel, value);
#endif
        rw_features_add(channel, value);
    }
}

void rw_take_counts(uint8_t channel, int32_t counts)
{
#if RW_INTEGERS
    rw_word sample;
    sample.counts = counts;
    rw_has_sampled = true;
    if (channel >= RW_CHANNELS) {
        rw_take_bad_channel();
    } else if (is_plain || examine(channel, sample, true)) {
#if RW_SURVEY
        if (rw_surveying) {
            rw_survey_sample(channel, (float)counts);
        }
#endif
#if RW_TAPED_CHANNELS
        rw_tape_counts(channel, counts);
#endif
        rw_features_add_int(channel, counts);
    }
#else
    rw_take_sample(channel, (float)counts);
#endif
}

void rw_take_loss(void)
{
    if (borrower == 0) {
        rw_monitor_spoil();
#if RW_STORAGE
        has_lost = true;
        if (rw_store_was_busy()) {
            excuses = CYCLES_PER_GAP;
        }
#endif
#if RW_SURVEY
        rw_survey_lost();
#endif
    }
}

void rw_take_end(void)
{
    if (is_open && is_bounce()) {
        rw_take_cancel();
        return;
    }
    if (is_open && !is_excused() && !is_forgiven()) {
        rw_monitor_end();
        record_end(true);
#if RW_SURVEY
        rw_survey_end(ended);
#endif
        keep_state();
    } else if (is_open) {
        record_end(false);
    }
#if RW_MISSED_CYCLES
    if (is_open || borrower != 0) {
        rw_motion_restart();
    }
#endif
    is_open = is_plain = false;
}

void rw_take_cancel(void)
{
    if (is_open) {
        rw_tape_mark(RW_MARK_CANCEL, 0);
    }
    is_open = is_plain = false;
}

void rw_take_broken(uint8_t channel)
{
    rw_has_sampled = true;
    if (channel >= RW_CHANNELS) {
        rw_take_bad_channel();
        return;
    }
    if (!RW_TRIGGER) {
        rw_breaks_report(channel);
    }
    is_plain = false;
    if (is_open) {
        has_broken = true;
        rw_monitor_blame(channel);
    }
}

void rw_take_bad_channel(void)
{
    rw_last_error = RW_BAD_CHANNEL;
    if (reclaim()) {
        rw_monitor_misfed();
    }
}

#endif

/* ---- The main loop's turn ---- */

#if RW_HAS_SENSORS

static void mind_sensors(void)
{
    bool is_whole = true, has_news;
    if (rw_was_alive || !rw_is_supervised) {
        silent_tenths = 0;
    } else if (silent_tenths < STALLED_TENTHS) {
        silent_tenths++;
    }
    rw_was_alive = false;
    has_news = is_stalled();
#if READS_CHANNELS
    break_stands = rw_breaks_tick();
    doubt = break_stands ? 0 : doubt;
    has_news = has_news || break_stands;
    is_whole = !rw_breaks_pending;
#endif
#if RW_STORAGE
    has_news = has_news || rw_store_has_latch(); /* it may be what keeps the machine from making a cycle */
#endif
    if (has_news || borrower != rw_link_host.session) {
        (void)reclaim();
    }
    show_causes();
    if (silent_tenths == 0 && (is_whole || has_news || borrower != 0)) {
        rw_monitor_is_starting = false;
    }
    rw_monitor_drive();
    if (!is_open) {
        keep_state();
    }
}

#endif

void rw_work(void)
{
#if RW_HAS_SENSORS
    if (borrower != 0) { /* the clock wraps after 71 minutes, which must not make a long silence look short */
        const uint32_t now = rw_board_micros();
        if (now - rw_link_host.heard_at > LOAN_MICROS) {
            rw_link_host.heard_at = now - LOAN_MICROS;
        }
    }
#if RW_MISSED_CYCLES
    if (is_open && !is_overdue && rw_motion_is_overdue()) {
        is_overdue = true;
        is_plain = false;
    }
    if (rw_motion_missed && reclaim()) {
        rw_motion_missed = false;
        rw_monitor_blame_gate();
    }
#endif
    if (rw_monitor_tick()) {
        mind_sensors();
    }
#elif RW_KEEPS_TIME
    (void)rw_monitor_tick();
#endif
}
