/* Where your sensors plug in. One file that defines rw_sensors_init() and rw_sensors_poll() serves both the
 * capture firmware and the monitor. The generated rw_config.h numbers the channels and gives their rates.
 *
 * Call everything here from rw_sensors_poll(), never from an interrupt. */
#ifndef RW_SENSORS_H
#define RW_SENSORS_H

#include <stdbool.h>
#include <stdint.h>

#include "rw_config.h"

#define RW_VERSION 102 /* as in rw_board.h, which explains it; a compiler complains if the two differ */

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Supplied by you ---- */

/* Called once, after the board is set up. */
void rw_sensors_init(void);

/* Called over and over, also between the bytes of serial traffic. Pass on what is due and return. */
void rw_sensors_poll(void);

/* Only with RW_SENSORS_SLEEP: whether rw_sensors_poll() has nothing to pass on until an interrupt comes. */
bool rw_sensors_idle(void);

/* ---- Supplied by the runtime ---- */

/* A call that names a channel or a detector that this firmware lacks sets rw_last_error, which only you clear.
 * If it passed on data, every detector also reports the sensor fault `missing` at once, until a later cycle is
 * sound, and a recording leaves the cycle out. */
typedef enum { RW_NO_ERROR, RW_BAD_CHANNEL, RW_BAD_DETECTOR } rw_error;
extern rw_error rw_last_error;

/* Sampling runs, be it at rest. From the first call on, the watchdog is fed only while these calls keep coming, and
 * a second without one is a sensor fault. Call it when your timer or sensor has shown a sign of life, at least twice
 * a second. If rw_sensors_init() calls it, the pin shows health only after the next call. */
void rw_sensors_alive(void);

/* A cycle begins. One that was never ended is forgotten.
 *
 * Firmware with a trigger (RW_TRIGGER) cuts the cycles itself, until you first call this. Just pass it every
 * sample, with all channels paced by one clock and in the order of their times, not in blocks. Report losses only
 * between two moments of sampling, after which all channels start again together. Their rates may differ from the
 * trigger's by a factor of up to 20,000. A channel that is more than a few samples out of step is a sensor fault, and
 * a cycle that reaches back to a broken sample counts as broken. Each channel keeps its `before` samples, at four
 * bytes each. */
void rw_cycle_start(void);

/* A channel's next sample, in the units of the recordings: the study's calibration is applied later. Channels
 * may come at different rates and in any order. Samples outside a cycle count for no feature, but do pass them on:
 * they show that a broken sensor is whole again, and that the machine works although no cycle begins. */
void rw_sample(uint8_t channel, float value);

/* The same for whole counts, and many times faster while a channel spans at most 65,535 of them in a cycle. */
void rw_sample_int(uint8_t channel, int32_t counts);

/* The sensor is known to have failed, as by a broken loop. Call it before each such sample, or in place of them
 * all. If sound samples do not follow within half a second, each detector that needs the sensor reports a sensor
 * fault until they do. A cycle with a shorter break is left out, as from a recording, but not time after time. */
void rw_sensor_broken(uint8_t channel);

/* Samples of this cycle were missed. A monitor reports a sensor fault; a recording leaves the cycle out. */
void rw_samples_lost(void);

/* The cycle is complete: a monitor decides, votes and drives the alarm pin. One that lasted only 20 ms, and should
 * last far longer, is taken for a contact's bounce and left out. */
void rw_cycle_end(void);

#if RW_DETECTORS > 0
typedef enum { RW_WARMING, RW_OK, RW_FAULT, RW_SENSOR_FAULT } rw_state;

/* A whole cycle as ready features, in the order of `features` in monitor.json. */
void rw_feed(uint8_t detector, const float *features);

/* The same with all of `unfamiliar.features` there, which begin with those. Only then can the flag be known. */
void rw_feed_all(uint8_t detector, const float *features);

/* The state of a detector; with one fault there is only detector 0. One that the firmware lacks reads as the
 * sensor fault `missing`, here and below. */
rw_state rw_detector_state(uint8_t detector);

/* The last cycle's score, and its sensor faults as rw_link.h numbers them in the status. */
float rw_detector_score(uint8_t detector);
uint8_t rw_detector_sensor_faults(uint8_t detector);

/* The cycles so far, and how often the vote has raised `fault`. */
uint32_t rw_detector_cycles(uint8_t detector);
uint32_t rw_detector_alarms(uint8_t detector);

/* How many cycles in the vote's window alarmed, and whether the alarm is latched. */
uint8_t rw_detector_votes(uint8_t detector);
bool rw_detector_latched(uint8_t detector);

/* Whether the last cycle was like those of the design. It changes no alarm, and neither answer means healthy. It is
 * not known with a sensor fault, nor in firmware that was built without the flag (RW_FLAG is 0). */
typedef enum { RW_NOT_KNOWN, RW_FAMILIAR, RW_UNFAMILIAR } rw_familiarity;
rw_familiarity rw_detector_familiarity(uint8_t detector);

/* The unfamiliar cycles since the last restart. */
uint32_t rw_detector_unfamiliar_cycles(uint8_t detector);

/* For a distance: the feature that moved most (rank 0), or next most, in the cycle that last raised `fault`, and the
 * standard deviations by which it lay above normal. RW_FEATURE_NAMES_0 in rw_config.h names those of detector 0. */
#define RW_MOST_MOVED 3u
#define RW_NO_FEATURE 0xFFFFu /* for a tree, before an alarm, and beyond the last rank */
typedef struct {
    float deviations;
    uint16_t feature;
} rw_move;
rw_move rw_detector_moved(uint8_t detector, uint8_t rank);

/* As from a push button: release the latch, and forget a vote that is reached and any sensor fault whose cause has
 * gone. Within half a second of the last call, as from a button that is held down, it releases only the latch. */
void rw_acknowledge(uint8_t detector);
#endif

#ifdef __cplusplus
}
#endif

#endif
