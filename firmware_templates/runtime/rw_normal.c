#include "rw_normal.h"

enum { MACHINE_WORD, STAGE_WORD };

bool rw_normal_suspended;

static uint8_t coming[RW_NORMAL_BYTES];
static uint16_t received;

uint32_t rw_normal_word(uint16_t at)
{
    uint32_t word = 0;
    for (unsigned byte = 4; byte-- > 0;) {
        word = word << 8 | rw_normal[4u * at + byte];
    }
    return word;
}

void rw_normal_set_word(uint16_t at, uint32_t word)
{
    for (unsigned byte = 0; byte < 4; byte++, word >>= 8) {
        rw_normal[4u * at + byte] = (uint8_t)word;
    }
}

bool rw_normal_has_machine(void)
{
    return rw_normal_word(MACHINE_WORD) != 0;
}

bool rw_normal_is_own(void)
{
    return rw_normal_word(STAGE_WORD) != 0;
}

bool rw_normal_receive(uint16_t offset, const uint8_t *bytes, uint16_t count)
{
    if (offset != 0 && offset != received) {
        return false;
    }
    for (received = offset; count > 0; count--) {
        coming[received++] = *bytes++;
    }
    if (received < RW_NORMAL_BYTES) {
        return false;
    }
    while (received > 0) {
        received--;
        rw_normal[received] = coming[received];
    }
    return true;
}
