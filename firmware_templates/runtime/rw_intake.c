/* Who feeds the monitor: its sensors, or a host that has borrowed it. The sensors' cycles pass from here to the
 * features, then to the decision, and then to the survey and the storage. */
#include "rw_board.h"
#include "rw_link.h"
#include "rw_monitor.h"
#include "rw_store.h"
#include "rw_trigger.h"
#if RW_SURVEY
#include "rw_survey.h"
#endif

#define LOAN_MICROS UINT32_C(10000000)

bool rw_has_sampled;

static uint16_t borrower; /* the session that last fed a cycle; 0 while the sensors do */
static bool is_open;      /* a cycle of the sensors' is */

static void hand_to(uint16_t session)
{
    borrower = session;
#if RW_STORAGE && RW_STREAMS > 0
    rw_trims_suspended = session != 0;
#endif
}

/* Cycles from a host and from the sensors never share a vote: the state is cleared when one takes over from
 * the other. The sensors take over at their next cycle once the host has left or fallen silent, so a test
 * that was cut off cannot leave a rig unwatched. */
void rw_monitor_lend(void)
{
    if (borrower == 0) {
        rw_monitor_clear();
    }
    hand_to(rw_link_host.session);
    is_open = false;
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

void rw_monitor_acknowledge(uint8_t detector)
{
    rw_tallies[detector].latched = false;
    rw_monitor_drive();
    keep_state();
}

void rw_acknowledge(uint8_t detector)
{
    if (rw_monitor_has(detector)) {
        rw_monitor_acknowledge(detector);
    }
}

void rw_feed(uint8_t detector, const float *features)
{
    const bool exists = rw_monitor_has(detector);
    rw_has_sampled = true;
    if (!reclaim()) {
        return;
    }
    if (exists) {
        rw_monitor_feed(detector, features);
        keep_state();
    } else {
        rw_monitor_misfed();
    }
}

#if RW_STREAMS > 0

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

void rw_take_start(void)
{
    is_open = reclaim();
    if (is_open) {
        rw_monitor_start();
#if RW_STORAGE
        has_lost = false;
#endif
#if RW_SURVEY
        rw_survey_start();
#endif
    }
}

void rw_take_sample(uint8_t channel, float value)
{
    rw_has_sampled = true;
    if (channel >= RW_CHANNELS) {
        rw_take_bad_channel();
    } else if (is_open) {
#if RW_SURVEY
        if (rw_surveying) {
            rw_survey_sample(channel, value);
        }
#endif
        rw_features_add(channel, value);
    }
}

void rw_take_counts(uint8_t channel, int32_t counts)
{
#if RW_INTEGERS
    rw_has_sampled = true;
    if (channel >= RW_CHANNELS) {
        rw_take_bad_channel();
    } else if (is_open) {
#if RW_SURVEY
        if (rw_surveying) {
            rw_survey_sample(channel, (float)counts);
        }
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
    if (is_open && !is_excused()) {
        rw_monitor_end();
#if RW_SURVEY
        rw_survey_end();
#endif
        keep_state();
    }
    is_open = false;
}

void rw_take_broken(uint8_t channel)
{
    rw_has_sampled = true;
    if (channel >= RW_CHANNELS) {
        rw_take_bad_channel();
    } else if (reclaim()) {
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

void rw_work(void)
{
#if RW_HAS_SENSORS
    if (borrower != 0) { /* the clock wraps after 71 minutes, which must not make a long silence look short */
        const uint32_t now = rw_board_micros();
        if (now - rw_link_host.heard_at > LOAN_MICROS) {
            rw_link_host.heard_at = now - LOAN_MICROS;
        }
    }
#endif
#if RW_STORAGE
    /* A stored latch must not wait for a cycle to come back: it may be what keeps the machine from making one. */
    if (rw_monitor_tick() && (borrower == 0 || (rw_store_has_latch() && reclaim())) && !is_open) {
        keep_state();
    }
#elif RW_KEEPS_TIME
    (void)rw_monitor_tick();
#endif
}
