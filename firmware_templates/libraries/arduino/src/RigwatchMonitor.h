/* A fault monitor for a sketch. The sketch defines rw_sensors_init() and rw_sensors_poll() (see rw_sensors.h),
 * calls rw_begin() in setup() and rw_poll() in loop(). rw_config.h lists the channels. */
#ifndef RIGWATCH_MONITOR_H
#define RIGWATCH_MONITOR_H

#include <Arduino.h>

#include "rw_board.h"
#include "rw_sensors.h"

/* `link` is an open port on which `rigwatch hil` and `rigwatch watch` reach the monitor. `alarm_pin` goes high on
 * an alarm; leave it out for none. */
void rw_begin(Stream &link, int alarm_pin = -1);

#endif
