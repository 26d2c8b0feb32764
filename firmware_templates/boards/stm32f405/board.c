/* STM32F405 on its internal 16 MHz oscillator, so that it runs whatever crystal a board has. USART1 is on PB6
 * (TX) and PB7 (RX). Registers are named as in ST's SVD files. */
#include "cortex_m.h"
#include "rw_board.h"

#define RCC_CR RW_REGISTER(0x40023800)
#define RCC_CFGR RW_REGISTER(0x40023808)
#define RCC_AHB1ENR RW_REGISTER(0x40023830)
#define RCC_APB1ENR RW_REGISTER(0x40023840)
#define RCC_APB2ENR RW_REGISTER(0x40023844)
#define GPIOB_MODER RW_REGISTER(0x40020400)
#define GPIOB_PUPDR RW_REGISTER(0x4002040C)
#define GPIOB_BSRR RW_REGISTER(0x40020418)
#define GPIOB_AFRL RW_REGISTER(0x40020420)
#define USART1_SR RW_REGISTER(0x40011000)
#define USART1_DR RW_REGISTER(0x40011004)
#define USART1_BRR RW_REGISTER(0x40011008)
#define USART1_CR1 RW_REGISTER(0x4001100C)
#define TIM2_CR1 RW_REGISTER(0x40000000)
#define TIM2_EGR RW_REGISTER(0x40000014)
#define TIM2_CNT RW_REGISTER(0x40000024)
#define TIM2_PSC RW_REGISTER(0x40000028)
#define TIM2_ARR RW_REGISTER(0x4000002C)
#define IWDG_KR RW_REGISTER(0x40003000)
#define IWDG_PR RW_REGISTER(0x40003004)
#define IWDG_RLR RW_REGISTER(0x40003008)

#define RCC_CR_HSION RW_BIT(0)
#define RCC_AHB1ENR_GPIOBEN RW_BIT(1)
#define RCC_APB1ENR_TIM2EN RW_BIT(0)
#define RCC_APB2ENR_USART1EN RW_BIT(4)
#define USART1_SR_ORE RW_BIT(3)
#define USART1_SR_RXNE RW_BIT(5)
#define USART1_SR_TC RW_BIT(6)
#define USART1_SR_TXE RW_BIT(7)
#define USART1_CR1_RE RW_BIT(2)
#define USART1_CR1_TE RW_BIT(3)
#define USART1_CR1_RXNEIE RW_BIT(5)
#define USART1_CR1_UE RW_BIT(13)
#define TIM2_CR1_CEN RW_BIT(0)
#define TIM2_EGR_UG RW_BIT(0)

#define CLOCK_HZ 16000000
#define BAUD_DIVISOR ((CLOCK_HZ + RW_BAUD / 2) / RW_BAUD)
#if BAUD_DIVISOR < 16 || BAUD_DIVISOR > 0xFFFF || BAUD_DIVISOR * RW_BAUD > CLOCK_HZ / 100 * 101 || \
    BAUD_DIVISOR * RW_BAUD < CLOCK_HZ / 100 * 99
#error "baud must be within 1% of 16 MHz divided by 16 or more. Change it in board.toml."
#endif

enum { USART1_IRQ = 37 };
enum { TX_PIN = 6, RX_PIN = 7 };
enum { MODE_OUTPUT = 1, MODE_ALTERNATE = 2, PULL_UP = 1, ALTERNATE_USART1 = 7 };
enum { IWDG_UNLOCK = 0x5555, IWDG_RELOAD = 0xAAAA, IWDG_START = 0xCCCC };

extern uint32_t rw_vectors_start[];

static void uart_interrupt(void)
{
    /* An overrun raises this interrupt too. Reading SR and then DR clears both flags. */
    if (USART1_SR & (USART1_SR_RXNE | USART1_SR_ORE)) {
        rw_receive((uint8_t)USART1_DR);
    }
}

RW_BOARD_VECTORS static const rw_handler vectors[] = {[USART1_IRQ] = uart_interrupt};

/* `bits` with a pin's field of `width` bits set to `value`. */
static uint32_t with_field(uint32_t bits, unsigned width, unsigned pin, uint32_t value)
{
    return (bits & ~((RW_BIT(width) - 1) << width * pin)) | value << width * pin;
}

static void start_clocks(void)
{
    RCC_CR |= RCC_CR_HSION; /* as after a reset, in case a bootloader chose another clock */
    RCC_CFGR = 0;
    RCC_AHB1ENR |= RCC_AHB1ENR_GPIOBEN;
    RCC_APB1ENR |= RCC_APB1ENR_TIM2EN;
    RCC_APB2ENR |= RCC_APB2ENR_USART1EN;
    (void)RCC_APB2ENR; /* a peripheral ignores writes for two cycles after its clock starts */

    TIM2_PSC = CLOCK_HZ / 1000000 - 1;
    TIM2_ARR = 0xFFFFFFFF;
    TIM2_EGR = TIM2_EGR_UG; /* the prescaler is loaded only by an update */
    TIM2_CR1 = TIM2_CR1_CEN;
}

static void start_uart(void)
{
    GPIOB_AFRL = with_field(with_field(GPIOB_AFRL, 4, TX_PIN, ALTERNATE_USART1), 4, RX_PIN, ALTERNATE_USART1);
    GPIOB_PUPDR = with_field(GPIOB_PUPDR, 2, RX_PIN, PULL_UP);
    GPIOB_MODER = with_field(with_field(GPIOB_MODER, 2, TX_PIN, MODE_ALTERNATE), 2, RX_PIN, MODE_ALTERNATE);
    USART1_BRR = BAUD_DIVISOR;
    USART1_CR1 = USART1_CR1_UE | USART1_CR1_TE | USART1_CR1_RE | USART1_CR1_RXNEIE;
    rw_enable_interrupt(USART1_IRQ);
}

void rw_board_init(void)
{
    SCB_VTOR = (uint32_t)rw_vectors_start;
    IWDG_KR = IWDG_START;
    IWDG_KR = IWDG_UNLOCK;
    IWDG_PR = 3; /* about 32 kHz / 32 */
    IWDG_RLR = 2000;

    start_clocks();
    rw_board_alarm(false);
    GPIOB_MODER = with_field(GPIOB_MODER, 2, RW_ALARM_PIN, MODE_OUTPUT);
    start_uart();

    /* SysTick ends a sleep ten times a second, in time to feed the watchdog. */
    SYSTICK_LOAD = CLOCK_HZ / 10 - 1;
    SYSTICK_VAL = 0;
    SYSTICK_CTRL = 0x7; /* count the core's clock, and interrupt */
}

void rw_board_poll(void)
{
    rw_sleep();
}

void rw_board_send(uint8_t byte)
{
    while (!(USART1_SR & USART1_SR_TXE)) {
    }
    USART1_DR = byte;
}

uint32_t rw_board_micros(void)
{
    return TIM2_CNT;
}

void rw_board_alarm(bool on)
{
    GPIOB_BSRR = on ? RW_BIT(RW_ALARM_PIN) : RW_BIT(16 + RW_ALARM_PIN);
}

void rw_board_watchdog(void)
{
    IWDG_KR = IWDG_RELOAD;
}

void rw_board_reset(void)
{
    while (!(USART1_SR & USART1_SR_TC)) {
    }
    rw_restart();
}
