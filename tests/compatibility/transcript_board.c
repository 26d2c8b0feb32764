/* A board whose bytes never vary: its clock stands still, and it takes a request only when it is idle. */
#include <stdio.h>
#include <stdlib.h>

#include "rw_board.h"
#include "rw_sensors.h"

static int zeros_sent;

void rw_board_init(void) {}
uint32_t rw_board_micros(void) { return 0; }
void rw_board_alarm(bool on) { (void)on; }
void rw_board_watchdog(void) {}
void rw_board_reset(void) { exit(75); }

void rw_board_send(uint8_t byte)
{
    putchar(byte);
    fflush(stdout);
    zeros_sent += byte == 0;
}

void rw_board_poll(void)
{
    static int idle_turns;
    if (++idle_turns % 4 == 0) {
        const int byte = getchar();
        if (byte == EOF) {
            exit(0);
        }
        rw_receive((uint8_t)byte);
    }
}

#if RW_DETECTORS == 0
void rw_sensors_init(void) {}

/* Three cycles, two of them flawed, once OPEN, IDENTIFY, DESCRIBE twice and STREAM have been answered. */
void rw_sensors_poll(void)
{
    static bool done;
    for (int cycle = 0; !done && zeros_sent == 10 && cycle < 3; cycle++) {
        rw_cycle_start();
        rw_sample(0, cycle == 0 ? 0.5f : -2.0f);
        rw_sample(1, 1.5f);
        if (cycle == 1) {
            rw_samples_lost();
        }
        rw_sample(0, 300.0f);
        rw_cycle_end();
    }
    done = zeros_sent >= 10;
}
#endif
