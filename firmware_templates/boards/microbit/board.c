/* nRF51822 on its 16 MHz crystal. Registers are named as in Nordic's nrf51.svd. */
#include "cortex_m.h"
#include "rw_board.h"

#define CLOCK_TASKS_HFCLKSTART RW_REGISTER(0x40000000)
#define CLOCK_EVENTS_HFCLKSTARTED RW_REGISTER(0x40000100)
#define UART0_TASKS_STARTRX RW_REGISTER(0x40002000)
#define UART0_TASKS_STARTTX RW_REGISTER(0x40002008)
#define UART0_EVENTS_RXDRDY RW_REGISTER(0x40002108)
#define UART0_EVENTS_TXDRDY RW_REGISTER(0x4000211C)
#define UART0_INTENSET RW_REGISTER(0x40002304)
#define UART0_ENABLE RW_REGISTER(0x40002500)
#define UART0_PSELTXD RW_REGISTER(0x4000250C)
#define UART0_PSELRXD RW_REGISTER(0x40002514)
#define UART0_RXD RW_REGISTER(0x40002518)
#define UART0_TXD RW_REGISTER(0x4000251C)
#define UART0_BAUDRATE RW_REGISTER(0x40002524)
#define TIMER0_TASKS_START RW_REGISTER(0x40008000)
#define TIMER0_TASKS_CAPTURE(n) RW_REGISTER(0x40008040 + 4 * (n))
#define TIMER0_EVENTS_COMPARE(n) RW_REGISTER(0x40008140 + 4 * (n))
#define TIMER0_INTENSET RW_REGISTER(0x40008304)
#define TIMER0_BITMODE RW_REGISTER(0x40008508)
#define TIMER0_PRESCALER RW_REGISTER(0x40008510)
#define TIMER0_CC(n) RW_REGISTER(0x40008540 + 4 * (n))
#define WDT_TASKS_START RW_REGISTER(0x40010000)
#define WDT_CRV RW_REGISTER(0x40010504)
#define WDT_RR(n) RW_REGISTER(0x40010600 + 4 * (n))
#define GPIO_OUTSET RW_REGISTER(0x50000508)
#define GPIO_OUTCLR RW_REGISTER(0x5000050C)
#define GPIO_PIN_CNF(n) RW_REGISTER(0x50000700 + 4 * (n))

#if RW_BAUD == 9600
#define BAUDRATE 0x00275000
#elif RW_BAUD == 57600
#define BAUDRATE 0x00EBF000
#elif RW_BAUD == 115200
#define BAUDRATE 0x01D7E000
#elif RW_BAUD == 230400
#define BAUDRATE 0x03AFB000
#elif RW_BAUD == 460800
#define BAUDRATE 0x075F7000
#elif RW_BAUD == 1000000
#define BAUDRATE 0x10000000
#else
#error "baud must be 9600, 57600, 115200, 230400, 460800 or 1000000. Change it in board.toml."
#endif

enum { UART0_IRQ = 2, TIMER0_IRQ = 8 };
enum { PIN_OUTPUT = 0x3, PIN_INPUT_PULLED_UP = 0xC };
enum { CC_NOW, CC_WAKE };
#define SLEEP_MICROS 100000

static bool sending;

static void uart_interrupt(void)
{
    while (UART0_EVENTS_RXDRDY) {
        UART0_EVENTS_RXDRDY = 0; /* first: reading RXD raises it again if another byte waits */
        rw_receive((uint8_t)UART0_RXD);
    }
}

static void timer_interrupt(void)
{
    TIMER0_EVENTS_COMPARE(CC_WAKE) = 0;
}

RW_BOARD_VECTORS static const rw_handler vectors[] = {
    [UART0_IRQ] = uart_interrupt,
    [TIMER0_IRQ] = timer_interrupt,
};

static void start_uart(void)
{
    GPIO_OUTSET = RW_BIT(RW_TX_PIN);
    GPIO_PIN_CNF(RW_TX_PIN) = PIN_OUTPUT;
    GPIO_PIN_CNF(RW_RX_PIN) = PIN_INPUT_PULLED_UP;
    UART0_PSELTXD = RW_TX_PIN;
    UART0_PSELRXD = RW_RX_PIN;
    UART0_BAUDRATE = BAUDRATE;
    UART0_ENABLE = 4;
    UART0_INTENSET = RW_BIT(2); /* RXDRDY */
    UART0_TASKS_STARTTX = 1;
    UART0_TASKS_STARTRX = 1;
    rw_enable_interrupt(UART0_IRQ);
}

void rw_board_init(void)
{
    WDT_CRV = 2 * 32768;
    WDT_TASKS_START = 1;

    GPIO_OUTCLR = RW_BIT(RW_ALARM_PIN);
    GPIO_PIN_CNF(RW_ALARM_PIN) = PIN_OUTPUT;

    /* The RC oscillator that runs after a reset is too inexact for a UART. */
    CLOCK_EVENTS_HFCLKSTARTED = 0;
    CLOCK_TASKS_HFCLKSTART = 1;
    while (!CLOCK_EVENTS_HFCLKSTARTED) {
    }

    TIMER0_BITMODE = 3;   /* 32 bits */
    TIMER0_PRESCALER = 4; /* 16 MHz / 2^4 */
    TIMER0_INTENSET = RW_BIT(16 + CC_WAKE);
    TIMER0_TASKS_START = 1;
    rw_enable_interrupt(TIMER0_IRQ);

    start_uart();
}

void rw_board_poll(void)
{
    if (rw_may_sleep()) {
        TIMER0_CC(CC_WAKE) = rw_board_micros() + SLEEP_MICROS;
        rw_sleep();
    }
}

static void finish_sending(void)
{
    while (sending && !UART0_EVENTS_TXDRDY) {
    }
}

void rw_board_send(uint8_t byte)
{
    finish_sending();
    UART0_EVENTS_TXDRDY = 0;
    UART0_TXD = byte;
    sending = true;
}

uint32_t rw_board_micros(void)
{
    TIMER0_TASKS_CAPTURE(CC_NOW) = 1;
    return TIMER0_CC(CC_NOW);
}

void rw_board_alarm(bool on)
{
    if (on) {
        GPIO_OUTSET = RW_BIT(RW_ALARM_PIN);
    } else {
        GPIO_OUTCLR = RW_BIT(RW_ALARM_PIN);
    }
}

void rw_board_watchdog(void)
{
    WDT_RR(0) = 0x6E524635;
}

void rw_board_reset(void)
{
    finish_sending();
    rw_restart();
}
