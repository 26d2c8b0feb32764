/* A monitor on flash that fails. Each life is a child process, so it starts from fresh variables; only the flash
 * and what is known of it are shared. `cuts` and `wear` exit with the line of a failed check. */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rw_board.h"
#include "rw_board_storage.h"
#include "rw_store.h"
#if RW_LEARNS
#include "rw_normal.h"
#endif

#define CHECK(condition) do { if (!(condition)) _exit(__LINE__); } while (0)
#define WORDS (RW_STORAGE_PAGES * RW_STORAGE_PAGE_SIZE / 4)
#define PAGE_WORDS (RW_STORAGE_PAGE_SIZE / 4)
#if defined NAMES && RW_STORAGE_PAGES == 2 /* with one page worn, the only nameplate is in the page that is erased */
#define WORN_WORD -1
#else
#define WORN_WORD (PAGE_WORDS + 1)
#endif

extern uint32_t fake_micros;
extern bool fake_pin;

typedef struct {
    uint32_t cycles, alarms, latched;
    float trim;
#if RW_LEARNS
    uint8_t normal[RW_NORMAL_BYTES];
#endif
#ifdef NAMES
    uint32_t plate[RW_NAMEPLATE_BYTES / 4];
#endif
} state;

static struct {
    uint32_t flash[WORDS];
    long erases[RW_STORAGE_PAGES], writes, until_cut, worn_word;
    state old, new;
    bool finished;
} *shared;
static bool has_started;
#ifdef NAMES
static uint32_t plate[RW_NAMEPLATE_BYTES / 4];
static bool is_naming;
#endif
static unsigned tear; /* what a cut leaves: 0 the old contents, 1 the new, 2 a mix, 3 anything */

static uint32_t noise(void)
{
    return (uint32_t)rand() << 16 ^ (uint32_t)rand();
}

static state present(void)
{
    state now;
    now.cycles = rw_detector_cycles(0);
    now.alarms = rw_detector_alarms(0);
    now.latched = rw_detector_latched(0);
    now.trim = rw_trims[0];
#if RW_LEARNS
    memcpy(now.normal, rw_normal, sizeof now.normal);
#endif
#ifdef NAMES
    for (uint8_t at = 0; at < RW_NAMEPLATE_BYTES / 4; at++) {
        now.plate[at] = is_naming ? plate[at] : rw_store_nameplate(at);
    }
#endif
    return now;
}

static void change(uint32_t first, uint32_t count, uint32_t word)
{
    const bool cut = --shared->until_cut == 0;
    if (has_started) { /* the record of a restart must hold no other state than was found */
        shared->new = present();
    }
    for (uint32_t at = first; at < first + count; at++) {
        const uint32_t mix = noise(), was = shared->flash[at];
        const uint32_t torn[] = {was, word, (was & mix) | (word & ~mix), noise()};
        shared->flash[at] = at == shared->worn_word ? UINT32_MAX : cut ? torn[tear] : word;
    }
    if (cut) {
        _exit(0);
    }
}

uint32_t rw_board_storage_read(uint32_t offset)
{
    CHECK(offset % 4 == 0 && offset / 4 < WORDS);
    return shared->flash[offset / 4];
}

void rw_board_storage_write(uint32_t offset, uint32_t word)
{
    CHECK(rw_board_storage_read(offset) == UINT32_MAX);
    shared->writes++;
    change(offset / 4, 1, word);
}

void rw_board_storage_erase(uint8_t page)
{
    CHECK(page < RW_STORAGE_PAGES);
    shared->erases[page]++;
    change(page * PAGE_WORDS, PAGE_WORDS, UINT32_MAX);
}

static void pass(uint32_t seconds)
{
    fake_micros += seconds * 1000000u;
    rw_poll();
}

static void feed(float feature)
{
    rw_feed(0, &feature);
}

static bool same(state a, state b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

/* Alarms, acknowledgements and trims, each of which is stored before the next. */
static void life(void)
{
    rw_setup();
    CHECK(same(present(), shared->old) || same(present(), shared->new));
    CHECK(fake_pin != rw_detector_latched(0));
    shared->old = present();
    has_started = true;
    rw_poll();
    for (int step = 0; step < 16; step++) {
        pass(1300);
#if RW_LEARNS
        if (step % 3 == 1) { /* the stage stays 0, so that the design decides; one in three forgets */
            for (uint16_t at = 0; at < RW_NORMAL_BYTES / 4; at++) {
                rw_normal_set_word(at, at == 1 || step % 9 == 7 ? 0 : noise());
            }
            rw_store_write_normal();
            shared->old = shared->new = present();
        }
#endif
#ifdef NAMES
        if (step % 9 == 1) {
            for (uint8_t at = 0; at < RW_NAMEPLATE_BYTES / 4; at++) {
                plate[at] = noise();
            }
            is_naming = true;
            rw_store_write_nameplate((const uint8_t *)plate);
            if (rw_store_failed) { /* the worn word's page refused it, so the host tries again */
                rw_store_write_nameplate((const uint8_t *)plate);
            }
            shared->old = shared->new = present();
            is_naming = false;
        }
        CHECK(memcmp(present().plate, shared->old.plate, sizeof plate) == 0);
#endif
        if (step % 5 == 4) {
            rw_trims[0] += 1.5f;
            rw_store_write();
        } else if (rw_detector_latched(0)) {
            rw_acknowledge(0);
        } else {
            feed(QUIET);
            feed(ALARMING);
        }
        CHECK(!rw_store_failed);
        shared->old = shared->new = present();
    }
    shared->finished = true;
}

/* A button that is held down releases the latch after every alarming cycle, for ten days. */
static void chatter(void)
{
    rw_setup();
    for (long second = 0; second < 864000; second += 10) {
        pass(10);
        rw_acknowledge(0);
        feed(ALARMING);
    }
    shared->old = shared->new = present();
}

static void is_latched(void)
{
    rw_setup();
    CHECK(rw_detector_latched(0) && !fake_pin && shared->old.cycles - rw_detector_cycles(0) <= 360);
}

static void live(void (*what)(void), long until_cut)
{
    int status;
    shared->until_cut = until_cut;
    shared->finished = false;
    if (fork() == 0) {
        what();
        _exit(0);
    }
    wait(&status);
    if (status != 0) {
        exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
    }
}

static void unpack(long worn_word)
{
    memset(shared, 0, sizeof *shared);
    shared->worn_word = worn_word;
    for (int at = 0; at < WORDS; at++) {
        shared->flash[at] = noise();
    }
}

int main(int count, char **words)
{
    long figure = 0;
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (strcmp(words[count - 1], "wear") == 0) {
        unpack(-1);
        live(chatter, 0);
        live(is_latched, 0);
        printf("%ld %ld %ld\n", shared->writes, shared->erases[0], shared->erases[RW_STORAGE_PAGES - 1]);
        return 0;
    }
    for (tear = 0; tear < 4; tear++) {
        bool finished = false;
        for (long cut = 1; !finished; cut++, figure++) {
            unpack(tear % 2 ? WORN_WORD : -1);
            live(life, cut);
            finished = shared->finished;
            live(life, 1 + cut % 9); /* and again while it recovers */
            live(life, 0);
            CHECK(shared->finished);
        }
    }
    printf("%ld\n", figure);
    return 0;
}
