/* Sensors on a micro:bit v1: channel 0 on ring 0 and channel 1 on ring 1, in ADC counts of 0 to 1023 against the
 * supply. A cycle is each second in turn, which suits a machine that runs steadily, such as a pump. If the
 * study has a trigger, that cuts the cycles instead.
 *
 * A wiring file generates better sampling than this, and needs no C: see docs/boards.md.
 *
 *     rigwatch build W --capture --channel PG1:500 --channel Angle:100 --source microbit_adc.c
 *     rigwatch build W --source microbit_adc.c
 *
 * A monitor numbers only the channels that its tree reads, so name the inputs in input_of() before relying on it. */
#include "rw_board.h"
#include "rw_sensors.h"
#include "startup.h"

#if RW_CHANNELS < 1 || RW_CHANNELS > 2
#error "This example reads one or two channels. For more, give each its analog input in input_of()."
#endif
#if RW_HIGHEST_LEVEL > 1023
#error "This example gives counts of 0 to 1023, and the study was recorded with another converter. Scale them, or use a wiring file."
#endif
#if RW_LEAST_CYCLE_MILLIS > 1000 && !RW_TRIGGER
#error "This example's cycles of a second are too short for the study's. Cut them as the recordings were cut, or use a wiring file."
#endif

#define ADC_TASKS_START RW_REGISTER(0x40007000)
#define ADC_EVENTS_END RW_REGISTER(0x40007100)
#define ADC_ENABLE RW_REGISTER(0x40007500)
#define ADC_CONFIG RW_REGISTER(0x40007504)
#define ADC_RESULT RW_REGISTER(0x40007508)
#define TEN_BITS 2u
#define THIRD_OF_INPUT (2u << 2)
#define THIRD_OF_SUPPLY (3u << 5)

#define CYCLE_MICROS 1000000u
#define RATE_IF_UNKNOWN 100.0f
#define MOST_LATE 4u /* periods; beyond that a sample counts as missed */

enum { RING_0 = 4, RING_1 = 3 }; /* the chip's analog inputs */

static const float rates[RW_CHANNELS] = RW_CHANNEL_RATES;
static uint32_t began, period[RW_CHANNELS], due[RW_CHANNELS];

static unsigned input_of(uint8_t channel)
{
    /* For example:
     * #ifdef RW_CHANNEL_ANGLE
     *     if (channel == RW_CHANNEL_ANGLE) return RING_1;
     * #endif */
    return channel == 0 ? RING_0 : RING_1;
}

static uint32_t read_adc(unsigned input)
{
    ADC_CONFIG = TEN_BITS | THIRD_OF_INPUT | THIRD_OF_SUPPLY | RW_BIT(8 + input);
    ADC_EVENTS_END = 0;
    ADC_TASKS_START = 1;
    while (!ADC_EVENTS_END) {
    }
    return ADC_RESULT;
}

static void begin_cycle(void)
{
    for (uint8_t channel = 0; channel < RW_CHANNELS; channel++) {
        due[channel] = 0;
    }
    if (!RW_TRIGGER) {
        rw_cycle_start();
    }
    began = rw_board_micros();
}

void rw_sensors_init(void)
{
    ADC_ENABLE = 1;
    for (uint8_t channel = 0; channel < RW_CHANNELS; channel++) {
        period[channel] = (uint32_t)(1e6f / (rates[channel] > 0.0f ? rates[channel] : RATE_IF_UNKNOWN) + 0.5f);
    }
    begin_cycle();
}

void rw_sensors_poll(void)
{
    const uint32_t elapsed = rw_board_micros() - began;
    bool complete = elapsed >= CYCLE_MICROS;
    for (uint8_t channel = 0; channel < RW_CHANNELS; channel++) {
        if ((RW_TRIGGER || due[channel] < CYCLE_MICROS) && (int32_t)(elapsed - due[channel]) >= 0) {
            if ((elapsed - due[channel]) / MOST_LATE > period[channel]) {
                rw_samples_lost();
            }
            due[channel] += period[channel];
            rw_sample(channel, (float)read_adc(input_of(channel)));
            complete = false;
        }
    }
    if (complete && !RW_TRIGGER) {
        rw_cycle_end();
        begin_cycle();
    }
}
