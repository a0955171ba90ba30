/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ETMv4 ViewInst function, which chooses the instructions to trace
 */

#ifndef HW_CORESIGHT_ETM4_FILTER_H
#define HW_CORESIGHT_ETM4_FILTER_H

#include "etm4-regs.h"

#define ETM4_INSN_SIZE 4

typedef struct ETM4Comparator {
    uint64_t address;
    uint8_t els;
} ETM4Comparator;

typedef struct ETM4Filter {
    /* The event that enables trace, which is for the user of this to test */
    uint8_t event;
    /* One bit per traced exception level */
    uint8_t els;
    /* False if every instruction at those levels is traced */
    bool by_address;
    /* The start/stop state, TRCVICTLR.SSSTATUS */
    bool started;

    /* One bit per pair of comparators */
    uint8_t include;
    uint8_t exclude;
    /* One bit per comparator */
    uint8_t start;
    uint8_t stop;
    uint8_t used;
    ETM4Comparator comparators[ETM4_NUM_COMPARATORS];
} ETM4Filter;

void etm4_filter_init(ETM4Filter *f, const uint32_t *regs);

/* Would the instruction at @address be traced, if it were the next to run? */
bool etm4_filter_passes(const ETM4Filter *f, unsigned el, uint64_t address);

/*
 * Take the filter through the instructions from *@address up to, but not
 * including, @end. If any of them is traced, return true and move *@address to
 * the first that is.
 */
bool etm4_filter_run(ETM4Filter *f, unsigned el, uint64_t *address,
                     uint64_t end);

#endif
