/* Sensors on an Arduino Uno: channel 0 on pin A0, channel 1 on A1, and so on, in ADC counts of 0 to 1023 against
 * the 5 V supply. A cycle lasts while pin D2 is high, as from a valve's drive signal; give it a pull-down.
 *
 * A wiring file generates better sampling than this, and needs no C: see docs/boards.md.
 *
 *     rigwatch build W --board uno --capture --channel PG1:500 --channel Angle:100 --source uno_adc.c
 *     rigwatch build W --board uno --source uno_adc.c
 *
 * A monitor numbers only the channels that its tree reads, and `build` prints their numbers. They may differ
 * from the capture's, so name the pins in pin_of() before relying on it. */
#include <avr/io.h>

#include "rw_board.h"
#include "rw_sensors.h"

#if RW_CHANNELS < 1 || RW_CHANNELS > 6
#error "An Uno has six analogue pins, and a ready table's monitor takes features, through rw_feed()."
#endif
#if RW_HIGHEST_LEVEL > 1023
#error "This example gives counts of 0 to 1023, and the study was recorded with another converter. Scale them, or use a wiring file."
#endif
#if RW_TRIGGER
#error "This example cuts cycles by a pin, and the study by its trigger. Use a wiring file."
#endif

#define RATE_IF_UNKNOWN 100.0f
#define MOST_LATE 4 /* periods; beyond that a sample counts as missed */

static const float rates[RW_CHANNELS] = RW_CHANNEL_RATES;
static uint32_t period[RW_CHANNELS], due[RW_CHANNELS];
static bool in_cycle;

static uint8_t pin_of(uint8_t channel)
{
    /* For example:
     * #ifdef RW_CHANNEL_ANGLE
     *     if (channel == RW_CHANNEL_ANGLE) return 1;
     * #endif */
    return channel;
}

/* Takes 104 microseconds: 13 ticks of the 125 kHz ADC clock. */
static uint16_t read_adc(uint8_t pin)
{
    ADMUX = (uint8_t)(_BV(REFS0) | pin);
    ADCSRA |= _BV(ADSC);
    loop_until_bit_is_clear(ADCSRA, ADSC);
    return ADC;
}

void rw_sensors_init(void)
{
    ADCSRA = _BV(ADEN) | _BV(ADPS2) | _BV(ADPS1) | _BV(ADPS0); /* 16 MHz / 128 */
    for (uint8_t channel = 0; channel < RW_CHANNELS; channel++) {
        period[channel] = (uint32_t)(1e6f / (rates[channel] > 0.0f ? rates[channel] : RATE_IF_UNKNOWN) + 0.5f);
        due[channel] = rw_board_micros();
    }
    in_cycle = bit_is_set(PIND, PIND2); /* a cycle that is under way is left out */
}

static void sample_if_due(uint8_t channel)
{
    const int32_t late = (int32_t)(rw_board_micros() - due[channel]);
    if (late < 0) {
        return;
    }
    if (in_cycle && (uint32_t)late / MOST_LATE > period[channel]) {
        rw_samples_lost();
    }
    due[channel] += period[channel];
    rw_sample(channel, (float)read_adc(pin_of(channel)));
}

void rw_sensors_poll(void)
{
    const bool moving = bit_is_set(PIND, PIND2);
    if (moving && !in_cycle) {
        for (uint8_t channel = 0; channel < RW_CHANNELS; channel++) {
            due[channel] = rw_board_micros();
        }
        rw_cycle_start();
    } else if (in_cycle && !moving) {
        rw_cycle_end();
    }
    in_cycle = moving;
    for (uint8_t channel = 0; channel < RW_CHANNELS; channel++) { /* between cycles too, to show a dead D2 */
        sample_if_due(channel);
    }
}
