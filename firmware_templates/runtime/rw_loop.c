/* The main loop. It knows a protocol only by its turn, so a second protocol is another file and a line here.
 *
 * Data flows from the sensors through the features to the decision, and from there to the outputs. Each file uses
 * only those in rows below its own, and the board:
 *
 *   rw_loop
 *   rw_acquire, or the user's sensors    rw_requests, rw_modbus: what a host or a master asks
 *   rw_trigger
 *   rw_intake, or rw_capture
 *   rw_keep
 *   rw_tape, rw_survey, rw_store, rw_breaks, rw_motion, rw_watchdog
 *   rw_monitor                           rw_link
 *   rw_features                          rw_modbus_line
 *   rw_counts, rw_normal
 *   rw_config, and its models */
#include "rw_board.h"
#include "rw_link.h"
#include "rw_watchdog.h"
#if RW_DETECTORS > 0
#include "rw_store.h"
#else
#include "rw_capture.h"
#endif
#if RW_TAPED_CHANNELS
#include "rw_tape.h"
#endif
#if RW_KEPT_CYCLES
#include "rw_keep.h"
#endif
#if RW_MODBUS
#include "rw_modbus.h"
#endif

void rw_setup(void)
{
    rw_board_init();
#if RW_STORAGE
    rw_store_load();
#endif
#if RW_HAS_SENSORS && RW_DETECTORS > 0
    rw_monitor_is_starting = true;
    rw_monitor_drive();
#elif RW_DETECTORS > 0 && !RW_HIGH_WHEN_HEALTHY
    rw_board_alarm(true);
#endif
#if RW_MODBUS
    rw_modbus_setup();
#endif
#if RW_HAS_SENSORS
    rw_sensors_init();
#endif
#if RW_HAS_SENSORS && RW_DETECTORS > 0
    rw_was_alive = false;
    rw_monitor_is_starting = rw_is_supervised || rw_restart_cause == RW_CAUSE_NO_CLOCK;
    rw_monitor_drive();
#endif
}

static rw_result answer(const rw_request *request)
{
    switch (request->type) {
#if RW_MODBUS
    case RW_BUS:
        return rw_modbus_describe(request);
#endif
#if RW_TAPED_CHANNELS
    case RW_DESCRIBE:
        return rw_tape_describe(request);
#endif
#if RW_TAPE_BYTES
    case RW_STREAM:
        return rw_tape_stream(request);
#endif
#if RW_KEPT_CYCLES
    case RW_KEPT:
        return rw_keep_answer(request);
#endif
    default:
        return rw_answer(request);
    }
}

static bool serve_link(void)
{
    const rw_turn turn = rw_link_turn();
    if (turn == RW_ASKED) {
        rw_link_reply(answer(&rw_link_request));
    }
    return turn != RW_AT_REST;
}

/* Sensors are polled between bytes, so traffic delays a sample by one byte's time or one request's work. */
void rw_poll(void)
{
    uint8_t turns = UINT8_MAX; /* endless noise must not starve the watchdog */
    rw_watchdog_turn();
    do {
#if RW_HAS_SENSORS
        rw_sensors_poll();
#endif
        rw_work();
#if RW_TAPE_BYTES
        rw_tape_work();
#endif
#if RW_MODBUS
        rw_modbus_poll();
#endif
    } while (serve_link() && --turns > 0);
}

static bool sensors_may_sleep(void)
{
#if defined(RW_LIBRARY) /* an application that links the library knows best when its sensors are due */
    return true;
#elif !RW_SENSORS_SLEEP
    return !RW_HAS_SENSORS;
#elif RW_TAPE_BYTES
    return rw_sensors_idle() && rw_tape_is_idle();
#else
    return rw_sensors_idle();
#endif
}

bool rw_may_sleep(void)
{
#if RW_MODBUS
    if (!rw_modbus_is_idle()) {
        return false;
    }
#endif
    return sensors_may_sleep() && rw_link_is_idle();
}
