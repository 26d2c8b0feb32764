/* What outlasts a power cut: each detector's latch and counters, each channel's trim, the restarts, a
 * learned normal, and the nameplate. */
#ifndef RW_STORE_H
#define RW_STORE_H

#include "rw_monitor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Read the newest whole record of this firmware's monitors, restore it, and count this start. Call it once. */
void rw_store_load(void);

/* How often these monitors have started, less the first time; up to 65,535. */
uint16_t rw_store_restarts(void);

/* Put back the sensors' latches and counters, as after a host has borrowed the monitor. */
void rw_store_restore(void);

/* Whether rw_store_restore() would raise the alarm. */
bool rw_store_has_latch(void);

/* Note the sensors' latches and counters, and write them if that is due and the storage can spare it. */
void rw_store_note(void);

/* Write at once, as for a new trim. */
void rw_store_write(void);

/* With RW_LEARNS: write at once, and rw_normal with it. */
void rw_store_write_normal(void);

/* The nameplate is a Modbus address or 0, and then the unit's name, padded with zeros. It outlasts any monitor. */
#define RW_NAMEPLATE_BYTES 32u

/* Whether a page has room for one beside the monitor's state. */
extern const bool rw_store_takes_nameplate;

/* One of its words; 0 if none is stored. */
uint32_t rw_store_nameplate(uint8_t word);

/* Its first byte. */
extern uint8_t rw_store_address;

/* Write this one at once. */
void rw_store_write_nameplate(const uint8_t *bytes);

/* Whether a write, which keeps the processor from sampling, was made in the last few seconds. */
bool rw_store_was_busy(void);

/* Whether the last write failed, as it does once the storage is worn out. */
extern bool rw_store_failed;

#ifdef __cplusplus
}
#endif

#endif
