/* What the boards without a C library share. */
#ifndef RW_STARTUP_H
#define RW_STARTUP_H

#include <stdint.h>

#define RW_REGISTER(address) (*(volatile uint32_t *)(address))
#define RW_BIT(number) (UINT32_C(1) << (number))

/* The first instruction after a reset. */
void rw_reset(void);

/* Give variables their first values and run main(). Needs a stack. */
void rw_start(void);

#endif
