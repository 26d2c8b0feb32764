/* The answers to a Modbus master. Checks come in the specification's order: function, quantity, address. */
#include "rw_modbus.h"

#include "rw_board.h"
#include "rw_monitor.h"

#if RW_LEARNS
#include "rw_normal.h"
#endif
#if RW_STORAGE
#include "rw_store.h"
#else
#define rw_store_failed false
#define rw_store_address 0u
#endif

enum { READ_COILS = 1, READ_INPUTS, READ_HOLDING_REGISTERS, READ_INPUT_REGISTERS, WRITE_COIL, WRITE_COILS = 15 };
enum { ILLEGAL_FUNCTION = 1, ILLEGAL_ADDRESS, ILLEGAL_VALUE };
enum { AT_FUNCTION, AT_FIRST, AT_QUANTITY = 3, AT_BYTE_COUNT = 5, AT_COILS };

#define COIL_ON 0xFF00u
#define PLAIN_REQUEST_BYTES 5u
#define MOST_STRETCH 12u

static uint16_t stretched_by; /* a session */

static uint16_t word_at(const uint8_t *bytes)
{
    return (uint16_t)((unsigned)bytes[0] << 8 | bytes[1]);
}

/* A host's test can raise a fault in firmware without sensors, but not make it look healthy. */
static rw_state state_of(uint8_t detector)
{
    const rw_state state = rw_monitor_state(detector);
    return RW_HAS_SENSORS || state == RW_FAULT ? state : RW_SENSOR_FAULT;
}

static bool is_raised(void)
{
    return !RW_HAS_SENSORS || rw_monitor_pin();
}

static bool any_in(rw_state state)
{
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        if (state_of(detector) == state) {
            return true;
        }
    }
    return false;
}

static rw_state worst_state(void)
{
    if (any_in(RW_FAULT)) {
        return RW_FAULT;
    }
    if (any_in(RW_SENSOR_FAULT)) {
        return RW_SENSOR_FAULT;
    }
    return any_in(RW_WARMING) ? RW_WARMING : RW_OK;
}

static uint8_t inputs(void)
{
    bool sensor_fault = !RW_HAS_SENSORS; /* a latched fault hides it in the state */
    for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
        sensor_fault = sensor_fault || rw_tallies[detector].sensor_faults != 0;
    }
    return (uint8_t)(is_raised() << RW_INPUT_ALARM | (worst_state() == RW_OK) << RW_INPUT_HEALTHY |
                     any_in(RW_FAULT) << RW_INPUT_FAULT | sensor_fault << RW_INPUT_SENSOR_FAULT |
                     rw_monitor_is_lent() << RW_INPUT_UNDER_TEST | rw_store_failed << RW_INPUT_STORAGE_FAILED);
}

static void set_32(uint16_t *words, uint32_t value)
{
    words[0] = (uint16_t)(value >> 16);
    words[1] = (uint16_t)value;
}

/* A score of 0 to 1 times 1000, rounded, from its bits: a monitor of ready features has no float library. */
static uint16_t per_mille(uint32_t bits)
{
    const uint32_t times_125 = ((bits & UINT32_C(0x7FFFFF)) | UINT32_C(0x800000)) * 125u;
    const uint8_t shift = (uint8_t)(146u - (uint8_t)(bits >> 23));
    return shift < 32 ? (uint16_t)(((times_125 >> shift) + 1u) >> 1) : 0;
}

static void fill_device(uint16_t *block)
{
    block[RW_DEVICE_WORST_STATE] = (uint16_t)worst_state();
    block[RW_DEVICE_ALARM] = is_raised();
    block[RW_DEVICE_UNDER_TEST] = rw_monitor_is_lent();
    block[RW_DEVICE_DETECTORS] = RW_DETECTORS;
    set_32(block + RW_DEVICE_UPTIME, rw_modbus_traffic.uptime);
    block[RW_DEVICE_BUS_FRAMES] = rw_modbus_traffic.frames;
    block[RW_DEVICE_BUS_ERRORS] = rw_modbus_traffic.errors;
    block[RW_DEVICE_BUS_EXCEPTIONS] = rw_modbus_traffic.exceptions;
    block[RW_DEVICE_MAP_VERSION] = RW_MAP_VERSION;
}

static void fill_detector(uint16_t *block, uint8_t detector)
{
    const rw_tally *tally = &rw_tallies[detector];
    const uint8_t *ids = rw_detectors[detector].id_and_config_id;
    rw_word score;
    score.value = tally->score;
    block[RW_DETECTOR_STATE] = (uint16_t)state_of(detector);
    block[RW_DETECTOR_LATCHED] = tally->latched;
    block[RW_DETECTOR_LAST_ALARM] = tally->alarm;
    block[RW_DETECTOR_VOTES] = tally->votes;
    block[RW_DETECTOR_SENSOR_FAULTS] = (uint16_t)(tally->sensor_faults | (RW_HAS_SENSORS ? 0 : RW_NO_SENSORS));
    block[RW_DETECTOR_SUSPECT] = RW_HAS_SENSORS || tally->sensor_faults != 0 ? tally->suspect : RW_NO_SUSPECT;
    block[RW_DETECTOR_SCORE_PER_MILLE] = per_mille(score.bits);
    if (RW_FLAG) {
        block[RW_DETECTOR_FAMILIARITY] = (uint16_t)rw_detector_familiarity(detector);
    }
    set_32(block + RW_DETECTOR_SCORE, score.bits);
    set_32(block + RW_DETECTOR_CYCLES, tally->cycles);
    set_32(block + RW_DETECTOR_ALARMS, tally->alarms);
    for (uint8_t at = 0; at < 4; at++) {
        block[RW_DETECTOR_MONITOR_ID + at] = word_at(ids + 2 * at);
    }
    for (uint8_t at = 0; at < 2; at++) {
        block[RW_DETECTOR_CONFIG_ID + at] = word_at(ids + 8 + 2 * at);
    }
}

static void fill_remarks(uint16_t *block, uint8_t detector)
{
    set_32(block + RW_REMARK_UNFAMILIAR_CYCLES, rw_detector_unfamiliar_cycles(detector));
#if RW_LEARNS
    block[RW_REMARK_OWN_NORMAL] = rw_normal_is_own();
#endif
    for (uint8_t rank = 0; rank < RW_MOST_MOVED; rank++) {
        const rw_move move = rw_detector_moved(detector, rank);
        block[RW_REMARK_MOVED_1 + rank] = move.feature;
        set_32(block + RW_REMARK_DEVIATIONS_1 + 2 * rank, rw_float_bits(move.deviations));
    }
}

static uint8_t read_registers(uint8_t *message, uint16_t first, uint16_t quantity)
{
    uint8_t length = 2;
    uint16_t start = 0;
    for (uint16_t number = 0; start < first + quantity; number++) {
        const bool of_remarks = RW_REMARKS && number > RW_DETECTORS;
        const uint8_t size = number == 0 ? RW_DEVICE_BLOCK : of_remarks ? RW_REMARKS_BLOCK : RW_DETECTOR_BLOCK;
        uint16_t block[RW_DETECTOR_BLOCK];
        for (uint8_t at = 0; at < size; at++) {
            block[at] = 0;
        }
        if (number == 0) {
            fill_device(block);
        } else if (of_remarks) {
            fill_remarks(block, (uint8_t)(number - 1 - RW_DETECTORS));
        } else {
            fill_detector(block, (uint8_t)(number - 1));
        }
        for (uint8_t at = 0; at < size; at++, start++) {
            if (start >= first && start < first + quantity) {
                message[length++] = (uint8_t)(block[at] >> 8);
                message[length++] = (uint8_t)block[at];
            }
        }
    }
    message[1] = (uint8_t)(length - 2);
    return length;
}

/* Coils read 0, and the inputs fit one byte. */
static uint8_t read_bits(uint8_t *message, uint16_t first, uint16_t quantity)
{
    const uint8_t bytes = (uint8_t)((quantity + 7u) / 8u);
    message[1] = bytes;
    for (uint8_t at = 0; at < bytes; at++) {
        message[2 + at] = 0;
    }
    if (message[AT_FUNCTION] == READ_INPUTS) {
        message[2] = (uint8_t)((unsigned)(inputs() >> first) & ((1u << quantity) - 1u));
    }
    return (uint8_t)(2 + bytes);
}

#define COIL_HELD_TENTHS 100u /* longer than a master takes to come round again */

static uint8_t write_coils(const uint8_t *bits, uint16_t first, uint16_t quantity)
{
    for (uint16_t at = 0; at < quantity; at++) {
        const uint16_t coil = (uint16_t)(first + at);
        for (uint8_t detector = 0; (bits[at / 8] >> at % 8 & 1) && detector < RW_DETECTORS; detector++) {
            if (coil == RW_COIL_ACKNOWLEDGE_ALL || coil == RW_COIL_ACKNOWLEDGE + detector) {
                rw_monitor_press(detector, COIL_HELD_TENTHS);
            }
        }
    }
    return PLAIN_REQUEST_BYTES; /* the reply repeats so much of the request */
}

/* How many registers or bits a request names; 0 if it is malformed. */
static uint16_t quantity_of(const uint8_t *message, uint8_t length)
{
    const uint16_t second = word_at(message + AT_QUANTITY);
    if (message[AT_FUNCTION] == WRITE_COILS) {
        const uint8_t bytes = message[AT_BYTE_COUNT];
        return second <= 1968 && bytes == (second + 7u) / 8u && length == AT_COILS + bytes ? second : 0;
    }
    if (length != PLAIN_REQUEST_BYTES) {
        return 0;
    }
    if (message[AT_FUNCTION] == WRITE_COIL) {
        return second == 0 || second == COIL_ON;
    }
    return second <= (message[AT_FUNCTION] <= READ_INPUTS ? 2000 : 125) ? second : 0;
}

static uint8_t refuse(uint8_t *message, uint8_t code)
{
    message[AT_FUNCTION] |= RW_MODBUS_EXCEPTION;
    message[1] = code;
    return 2;
}

/* The reply takes the place of the request of `length` bytes, and its own length is returned. */
static uint8_t answer(uint8_t *message, uint8_t length)
{
    const uint8_t function = message[AT_FUNCTION];
    const bool of_registers = function == READ_HOLDING_REGISTERS || function == READ_INPUT_REGISTERS;
    const uint16_t size = of_registers ? RW_MODBUS_REGISTERS : function == READ_INPUTS ? RW_INPUTS : RW_MODBUS_COILS;
    const uint16_t first = word_at(message + AT_FIRST), quantity = quantity_of(message, length);
    if ((function < READ_COILS || function > WRITE_COIL) && function != WRITE_COILS) {
        return refuse(message, ILLEGAL_FUNCTION);
    }
    if (quantity == 0) {
        return refuse(message, ILLEGAL_VALUE);
    }
    if (first >= size || quantity > size - first) {
        return refuse(message, ILLEGAL_ADDRESS);
    }
    if (function >= WRITE_COIL) {
        return write_coils(message + (function == WRITE_COIL ? AT_QUANTITY : AT_COILS), first, quantity);
    }
    return of_registers ? read_registers(message, first, quantity) : read_bits(message, first, quantity);
}

static uint8_t own_address(void)
{
    return (uint8_t)(rw_store_address != 0 ? rw_store_address : RW_MODBUS_ADDRESS);
}

void rw_modbus_poll(void)
{
    uint8_t length;
    if (stretched_by != rw_link_host.session) {
        rw_modbus_stretch = 0;
    }
    if ((length = rw_modbus_turn(own_address())) > 0) {
        rw_modbus_reply(answer(rw_modbus_frame + 1, length));
    }
}

rw_result rw_modbus_describe(const rw_request *request)
{
    static const uint8_t settings[] = RW_MODBUS_DESCRIPTION;
    if (request->length > 1 || (request->length == 1 && request->payload[0] > MOST_STRETCH)) {
        return RW_MALFORMED;
    }
    rw_modbus_stretch = request->length == 1 ? request->payload[0] : 0;
    stretched_by = rw_link_host.session;
    rw_put(own_address(), 1); /* in place of the image's */
    rw_put_bytes(settings + 1, sizeof settings - 1);
    rw_put(rw_board_micros(), 4);
    return RW_DONE;
}
