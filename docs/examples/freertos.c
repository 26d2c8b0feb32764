/* The monitor in a FreeRTOS task. docs/export.md says what else it needs. */
#include "FreeRTOS.h"
#include "queue.h"
#include "task.h"

#include "rw_board.h"
#include "rw_sensors.h"

enum { CYCLE_START = 254, CYCLE_END = 255 }; /* any other event is a sample of that channel */

typedef struct {
    uint8_t event;
    int16_t counts;
} reading;

static TaskHandle_t monitor;
static QueueHandle_t readings;
static volatile uint8_t lost;
static volatile rw_state latest_state; /* for other tasks to read */

static void wake(void)
{
    BaseType_t woken = pdFALSE;
    vTaskNotifyGiveFromISR(monitor, &woken);
    portYIELD_FROM_ISR(woken);
}

/* Call this from the UART's interrupt. */
void byte_arrived(uint8_t byte)
{
    rw_receive(byte);
    wake();
}

/* Call this from the interrupt that samples. */
void sensor_event(uint8_t event, int16_t counts)
{
    const reading one = {event, counts};
    if (xQueueSendFromISR(readings, &one, NULL) != pdTRUE) {
        lost = 1;
    }
    wake();
}

void rw_sensors_init(void)
{
    /* Start the timer and the ADC here. */
}

void rw_sensors_poll(void)
{
    reading one;
    while (xQueueReceive(readings, &one, 0) == pdTRUE) {
        if (one.event == CYCLE_START) {
            rw_cycle_start();
        } else if (one.event == CYCLE_END) {
            rw_cycle_end();
        } else {
            rw_sample(one.event, one.counts);
        }
        if (lost) { /* the gap may lie anywhere in what is still queued */
            rw_samples_lost();
            taskENTER_CRITICAL();
            lost = uxQueueMessagesWaiting(readings) > 0;
            taskEXIT_CRITICAL();
        }
    }
}

/* A notification that came after the question ends the wait at once, so none is missed. */
void rw_board_poll(void)
{
    if (rw_may_sleep()) {
        ulTaskNotifyTake(pdTRUE, pdMS_TO_TICKS(100));
    }
}

static void run_monitor(void *unused)
{
    (void)unused;
    for (rw_setup();;) {
        rw_poll();
        latest_state = rw_detector_state(0);
    }
}

void start_monitor(void)
{
    readings = xQueueCreate(128, sizeof(reading));
    xTaskCreate(run_monitor, "rigwatch", 512, NULL, tskIDLE_PRIORITY + 2, &monitor);
}
