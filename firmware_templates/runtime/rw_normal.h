/* A machine's own normal, which `commission --learn` sends: for each detector, a distance and a threshold that take
 * the place of the design's. rw_link.h has the requests NORMAL and LEARN that carry it.
 *
 * A device with the capability NORMAL (4096) holds its machine's normal. STATUS has the flag 128 while that judges
 * the sensors' cycles. DECIDE and a host's cycles always go by the design.
 *
 * It starts with a u32 id of the machine and a u32 stage: 0 the design is in force, 1 provisional, 2 assured. All
 * zeros is no normal. Each detector follows, padded to whole words, with these fields of a `distance` over n
 * features:
 *
 *   n i32       centre
 *   i16 each    weights: the last w of each row, where w is the most that the normal's length allows
 *   u16         The threshold, in 2^-15
 *   n u8, n u8  exponent plus 127, and spread less 257
 *   u8          shift */
#ifndef RW_NORMAL_H
#define RW_NORMAL_H

#include <stdbool.h>
#include <stdint.h>

#include "rw_config.h"

/* ---- Generated, in rw_config.c ---- */

/* RW_NORMAL_BYTES of them, which are all zero until something is learned. */
extern uint8_t *const rw_normal;

/* Have the models go by it, or by the design. */
void rw_normal_use(bool own);

/* ---- Kept by rw_normal.c ---- */

/* A host that has borrowed the monitor tests the design. */
extern bool rw_normal_suspended;

/* Whether learning has begun, and whether it has given a normal by which the sensors' cycles are judged. */
bool rw_normal_has_machine(void);
bool rw_normal_is_own(void);

uint32_t rw_normal_word(uint16_t at);
void rw_normal_set_word(uint16_t at, uint32_t word);

/* Take a piece of a new normal, which must fit. Pieces come in order, and the old normal holds until the last.
 * Returns whether this was that. */
bool rw_normal_receive(uint16_t offset, const uint8_t *bytes, uint16_t count);

#endif
