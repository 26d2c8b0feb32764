#include "startup.h"

#include <stddef.h>

extern uint32_t rw_data_load[], rw_data_start[], rw_data_end[], rw_bss_start[], rw_bss_end[];

int main(void);

void rw_start(void)
{
    const uint32_t *from = rw_data_load;
    for (volatile uint32_t *word = rw_data_start; word < rw_data_end; word++) {
        *word = *from++;
    }
    for (volatile uint32_t *word = rw_bss_start; word < rw_bss_end; word++) {
        *word = 0;
    }
    main();
    for (;;) {
    }
}

/* Compilers call these two even in freestanding code. `volatile` stops them from turning each loop back into
 * a call of itself. */
void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int value, size_t size);

void *memcpy(void *to, const void *from, size_t size)
{
    while (size--) {
        ((volatile uint8_t *)to)[size] = ((const uint8_t *)from)[size];
    }
    return to;
}

void *memset(void *to, int value, size_t size)
{
    while (size--) {
        ((volatile uint8_t *)to)[size] = (uint8_t)value;
    }
    return to;
}
