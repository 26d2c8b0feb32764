/* From cycles to a state: sensor checks, warm-up, the vote, the latch and the alarm pin. */
#ifndef RW_MONITOR_H
#define RW_MONITOR_H

#include "rw_features.h"
#include "rw_sensors.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RW_MISSING = 1,
    RW_STUCK = 2,
    RW_OUT_OF_RANGE = 4,
    RW_NO_CYCLES = 8,
    RW_TOO_LONG = 16,
    RW_GATE = 32,
    RW_NO_SENSORS = 64
};

#define RW_NO_SUSPECT 0xFFFFu
#define RW_KEEPS_TIME (RW_TIMEOUT || RW_HAS_SENSORS)

/* ---- Generated, in rw_config.c ---- */

typedef struct {
    uint8_t stream;
    uint8_t statistic;
} rw_recipe;

/* What a working sensor delivers in a cycle. */
typedef struct {
    float low, high, min_span;
    uint32_t min_samples; /* within the slice */
    uint32_t max_samples; /* in the whole cycle */
    uint16_t source; /* a stream; without streams, a feature */
} rw_limits;

typedef struct {
    const rw_recipe *recipe;
    const rw_limits *limits;
    uint16_t features, limit_count, warmup;
    uint8_t votes, window;
    bool latch, pin_on_sensor_fault;
    uint8_t id_and_config_id[12];
    uint8_t recipe_id[8];
#if RW_TIMEOUT
    uint32_t timeout; /* in tenths of a second; 0 for none */
#endif
#if RW_FLAG
    uint16_t flag_features; /* which begin with `features`, in `recipe` too; 0 if it has no flag */
    uint8_t flag_id[8];
#endif
} rw_detector;

#if RW_FLAG
#define rw_flag_features(detector) (rw_detectors[detector].flag_features)
#else
#define rw_flag_features(detector) 0u
#endif

extern const rw_detector rw_detectors[RW_DETECTORS];

/* The stateless decision of one detector's model. */
bool rw_decide(uint8_t detector, const float *features, float *score);

/* With RW_FLAG, for a detector that has one: whether these flag_features are unfamiliar. `score` is its model's. */
bool rw_flags(uint8_t detector, const float *features, float score);

/* With RW_DISTANCES: as a distance's own function for what moved most. Returns how many it names, so 0 for trees. */
uint8_t rw_find_moved(uint8_t detector, const float *features, uint16_t *which, float *deviations);

/* ---- Kept by rw_monitor.c ---- */

typedef struct {
    uint32_t history; /* a bit for each vote, the latest lowest */
    uint32_t cycles;
    uint32_t alarms;  /* how often the vote has raised `fault` */
    uint32_t micros;  /* from the end of the last cycle to its decision */
    float score;
    uint16_t warmed;
    uint16_t suspect; /* the first channel, or feature, that failed its check */
    uint16_t culprit; /* the suspect that goes with `broken` */
    uint16_t culprit_before;
    uint8_t sensor_faults, votes;
    uint8_t broken; /* the open cycle's sensor faults so far: a sensor broke, or the monitor was misfed */
    uint8_t covered; /* the sensor faults that stood when held ones took their place, with `culprit_before` */
    bool alarm, latched, has_voted;
    bool is_held; /* the cause of its sensor faults is present */
#if RW_TIMEOUT
    uint32_t fed_at; /* by rw_tenths */
#endif
#if RW_FLAG
    uint32_t unfamiliar_cycles;
    uint8_t familiarity;
#endif
#if RW_DISTANCES || RW_KEPT_CYCLES
    bool has_raised; /* the last cycle raised `fault` */
#endif
#if RW_DISTANCES
    uint8_t moves;
    uint16_t moved[RW_MOST_MOVED];
    float deviations[RW_MOST_MOVED];
#endif
} rw_tally;

extern rw_tally rw_tallies[RW_DETECTORS];

/* Whether there is such a detector; if not, rw_last_error says so. All else here takes only numbers that exist. */
bool rw_monitor_has(uint8_t detector);

rw_state rw_monitor_state(uint8_t detector);

/* Whether the alarm is raised, however the pin shows that. */
bool rw_monitor_pin(void);

/* Drive the pin, which shows no health while the sensors have yet to start. Without any, it always shows the alarm. */
extern bool rw_monitor_is_starting;
#if RW_HAS_SENSORS
void rw_monitor_drive(void);
#else
#define rw_monitor_drive() ((void)0)
#endif

float rw_monitor_feature(uint8_t detector, uint16_t feature);

#if RW_DECIDED
/* Those of the last cycle of samples, with the flag's. What records them then need not work them out again. */
extern float rw_decided[RW_DETECTORS][RW_LONGEST_ROW];
#endif

/* With RW_KEEPS_TIME: tenths of a second since the reset. rw_monitor_tick() counts them, says if there was
 * one, and minds the timeout. */
extern uint32_t rw_tenths;
bool rw_monitor_tick(void);

/* Data came for a channel or a detector that there is not, so none of the rest can be trusted. */
void rw_monitor_misfed(void);

/* Whether the detector needs the channel. */
bool rw_monitor_reads(uint8_t detector, uint8_t channel);

/* Show these sensor faults until a call without any, whatever cycles and acknowledgements come. */
void rw_monitor_hold(uint8_t detector, uint8_t faults, uint16_t suspect);

/* The machine works, and no cycle comes. */
void rw_monitor_blame_gate(void);

/* Forget whatever only a cycle could clear, as the pin may keep the machine from making one. */
void rw_monitor_release(uint8_t detector);

/* As their namesakes in rw_sensors.h, whoever has the monitor. */
void rw_monitor_clear(void);
void rw_monitor_start(void);
void rw_monitor_sample(uint8_t channel, float value);
void rw_monitor_sample_int(uint8_t channel, int32_t counts); /* only with RW_INTEGERS */
void rw_monitor_spoil(void);                                 /* rw_samples_lost() */
void rw_monitor_blame(uint8_t channel);                      /* rw_sensor_broken(), for the open cycle */
void rw_monitor_end(void);
void rw_monitor_feed(uint8_t detector, const float *features, bool has_all); /* rw_feed(), or rw_feed_all() */

/* ---- Kept by rw_intake.c ---- */

/* A host that feeds cycles borrows the monitor from its sensors. */
void rw_monitor_lend(void);
bool rw_monitor_is_lent(void);

/* Release the detector, and store that unless the monitor is lent. */
void rw_monitor_acknowledge(uint8_t detector);

/* The same from a button or a coil, which counts as held for so many tenths of a second after each call. */
void rw_monitor_press(uint8_t detector, uint8_t tenths);

/* Likewise set its latch, as when flashing has erased it. */
void rw_monitor_latch(uint8_t detector);

#ifdef __cplusplus
}
#endif

#endif
