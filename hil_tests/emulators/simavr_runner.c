/* An AVR under simavr, with its first UART on standard input and output.
 *
 *     simavr_runner MCU HERTZ IMAGE.bin ADDRESS
 *
 * The chip starts at ADDRESS, where the image is put. An image above address 0 is a bootloader: it starts with
 * the first byte received, as an Uno's does when its port is opened. Analog input N carries a sine of N + 1 Hz
 * over the middle half of the supply, and pin PD2 is high for the last 1.0 s of every 1.25 s, as a cycle's signal.
 * Changes of port B, which has the alarm pin, are told on standard error.
 * The chip's time does not run ahead of the wall clock while it is idle. */
#define _POSIX_C_SOURCE 200809L

#include <math.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <simavr/avr_adc.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>

#define SUPPLY_MILLIVOLTS 5000
#define ANALOG_INPUTS 6
#define TAU 6.283185307179586

static avr_t *avr;
static FILE *serial_out;
static uint8_t input[4096];
static ssize_t length, taken;
static bool uart_is_full;

static avr_irq_t *uart(int line)
{
    return avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), line);
}

static void on_uart(avr_irq_t *irq, uint32_t value, void *unused)
{
    (void)unused;
    if (irq == uart(UART_IRQ_OUTPUT)) {
        fputc((int)value, serial_out);
    } else if (value) {
        uart_is_full = irq == uart(UART_IRQ_OUT_XOFF);
    }
}

static void on_conversion(avr_irq_t *irq, uint32_t value, void *unused)
{
    (void)irq, (void)value, (void)unused;
    double seconds = (double)avr->cycle / avr->frequency;
    for (int n = 0; n < ANALOG_INPUTS; n++) {
        double level = 0.5 + 0.25 * sin(TAU * (n + 1) * seconds);
        avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, n), (uint32_t)(level * SUPPLY_MILLIVOLTS));
    }
}

static void on_port_b(avr_irq_t *irq, uint32_t value, void *unused)
{
    (void)unused;
    if (value != irq->value) {
        fprintf(stderr, "port B 0x%02x\n", (unsigned)value);
    }
}

static void drive_cycle_pin(void)
{
    avr_irq_t *pin = avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('D'), 2);
    avr_raise_irq(pin, avr->cycle / (avr->frequency / 4) % 5 != 0);
}

static void skip_sleep(avr_t *chip, avr_cycle_count_t cycles)
{
    (void)chip, (void)cycles; /* exchange() waits instead, where input can end the wait */
}

static double wall_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Move bytes both ways, waiting up to `milliseconds` for input. */
static void exchange(int milliseconds)
{
    struct pollfd waiting = {0, POLLIN, 0};
    fflush(serial_out);
    if (taken == length && poll(&waiting, 1, milliseconds) > 0) {
        taken = 0;
        if ((length = read(0, input, sizeof input)) <= 0) {
            exit(0);
        }
    }
    while (taken < length && !uart_is_full) {
        avr_raise_irq(uart(UART_IRQ_INPUT), input[taken++]);
    }
}

static void connect_pins(void)
{
    uint32_t flags = 0;
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
    avr_irq_register_notify(uart(UART_IRQ_OUTPUT), on_uart, NULL);
    avr_irq_register_notify(uart(UART_IRQ_OUT_XON), on_uart, NULL);
    avr_irq_register_notify(uart(UART_IRQ_OUT_XOFF), on_uart, NULL);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_OUT_TRIGGER), on_conversion, NULL);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('B'), IOPORT_IRQ_REG_PORT), on_port_b, NULL);
    avr->vcc = avr->avcc = avr->aref = SUPPLY_MILLIVOLTS;
    avr->sleep = skip_sleep;
}

static void run(void)
{
    double lead = 0; /* seconds by which the chip is ahead */
    for (;;) {
        double start = wall_clock();
        avr_cycle_count_t first = avr->cycle;
        while (avr->cycle - first < avr->frequency / 1000) {
            int state = avr_run(avr);
            if (state == cpu_Done || state == cpu_Crashed) {
                fprintf(stderr, "simavr: the chip stopped at %#x\n", (unsigned)avr->pc);
                return;
            }
        }
        lead = fmax(lead + (double)(avr->cycle - first) / avr->frequency - (wall_clock() - start), 0);
        int wait = lead > 0.005 ? (int)(lead * 1000) : 0;
        exchange(wait);
        drive_cycle_pin();
        lead -= wait / 1000.0;
    }
}

int main(int count, char **arguments)
{
    serial_out = fdopen(dup(1), "wb");
    dup2(2, 1); /* simavr prints its own messages */
    FILE *image = count == 5 ? fopen(arguments[3], "rb") : NULL;
    if (!image || !(avr = avr_make_mcu_by_name(arguments[1])) || avr_init(avr) != 0) {
        fputs("simavr: no such chip, or no image\n", stderr);
        return 1;
    }
    avr->frequency = (uint32_t)atol(arguments[2]);
    avr->pc = avr->reset_pc = (avr_flashaddr_t)atol(arguments[4]);
    avr->codeend = avr->flashend;
    if (avr->pc > avr->flashend || !fread(avr->flash + avr->pc, 1, avr->flashend + 1 - avr->pc, image)) {
        fputs("simavr: the image lies outside the flash\n", stderr);
        return 1;
    }
    connect_pins();
    if (avr->pc) {
        avr_regbit_set(avr, avr->reset_flags.extrf);
        poll(&(struct pollfd){0, POLLIN, 0}, 1, -1);
    }
    run();
    return 1;
}
