/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The circular buffer of a CoreSight Trace Memory Controller
 */

#ifndef HW_CORESIGHT_TMC_BUFFER_H
#define HW_CORESIGHT_TMC_BUFFER_H

#include "hw/coresight/coresight.h"

typedef struct TMCBuffer {
    CoreSightDevice *owner;
    /* An ETF has @sram, and @base is 0. An ETR has @as. */
    uint8_t *sram;
    AddressSpace *as;
    bool coherent;
    /* A dirty cache line has been reported since the start */
    bool met_dirty_line;

    /* These change only while the TMC is disabled */
    uint64_t base;
    uint64_t size;
    bool scatter_gather;

    uint64_t rrp;
    uint64_t rwp;
    bool full;

    /* The end of the contiguous memory that @rwp is in */
    uint64_t limit;
    /* Scatter-gather: the table entry for that memory, and if it is the last */
    uint64_t entry_addr;
    bool last_page;
    /* Bytes from @rrp to @rwp, which are equal both when empty and when full */
    uint64_t unread;
} TMCBuffer;

/*
 * These two log a guest error and return false if the buffer is unusable.
 * Capture starts at the base of an empty buffer unless @keep_pointers is set.
 */
bool tmc_buffer_start(TMCBuffer *b, bool keep_pointers);
bool tmc_buffer_write(TMCBuffer *b, const uint8_t *data, size_t len);

void tmc_buffer_set_rrp(TMCBuffer *b, uint64_t rrp);

/* Take the oldest word out of @sram; false if there is none */
bool tmc_buffer_read_word(TMCBuffer *b, uint32_t *word);

#endif
