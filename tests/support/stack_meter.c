/* In place of rw_main.c: paints the stack's RAM, and sends each new greatest depth as noise between frames. */
#include "rw_board.h"

#define PAINT 0xC5
#define PAINTED 800

static void report(uintptr_t depth)
{
    rw_board_send(0);
    for (const char *letter = "stack="; *letter; letter++) {
        rw_board_send((uint8_t)*letter);
    }
    for (int shift = 8; shift >= 0; shift -= 4) {
        rw_board_send((uint8_t)"0123456789abcdef"[depth >> shift & 15]);
    }
    rw_board_send(0);
}

int main(void)
{
    volatile uint8_t here = 0;
    volatile uint8_t *const bottom = (volatile uint8_t *)(uintptr_t)(STACK_TOP - PAINTED);
    uintptr_t deepest = 0;
    for (volatile uint8_t *byte = bottom; (uintptr_t)byte < (uintptr_t)&here - 16; byte++) {
        *byte = PAINT;
    }
    rw_setup();
    for (;;) {
        rw_poll();
        volatile uint8_t *byte = bottom;
        while (*byte == PAINT) {
            byte++;
        }
        if (STACK_TOP - (uintptr_t)byte > deepest) {
            deepest = STACK_TOP - (uintptr_t)byte;
            report(deepest);
        }
    }
}
