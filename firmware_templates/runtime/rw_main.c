#include "rw_board.h"

int main(void)
{
    rw_setup();
    for (;;) {
        rw_poll();
    }
}
