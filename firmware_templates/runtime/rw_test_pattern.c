/* Stands in for sensors in a capture firmware, to try the link: cycles of half a second, in which channel c
 * counts from 1000 * (c mod 32) upwards, starting over after 1000 samples. */
#include "rw_board.h"
#include "rw_sensors.h"

#define CYCLE_MICROS UINT32_C(500000)

static const float rates[RW_CHANNELS] = RW_CHANNEL_RATES;
static uint32_t began, taken[RW_CHANNELS];

static void begin_cycle(void)
{
    began = rw_board_micros();
    for (uint8_t channel = 0; channel < RW_CHANNELS; channel++) {
        taken[channel] = 0;
    }
    rw_cycle_start();
}

void rw_sensors_init(void)
{
    begin_cycle();
}

void rw_sensors_poll(void)
{
    const uint32_t elapsed = rw_board_micros() - began;
    const float seconds = (float)(elapsed < CYCLE_MICROS ? elapsed : CYCLE_MICROS) / 1e6f;
    for (uint8_t channel = 0; channel < RW_CHANNELS; channel++) {
        while ((float)taken[channel] < seconds * rates[channel]) {
            rw_sample(channel, (float)(1000u * (channel % 32u) + taken[channel]++ % 1000u));
        }
    }
    if (elapsed >= CYCLE_MICROS) {
        rw_cycle_end();
        begin_cycle();
    }
}
