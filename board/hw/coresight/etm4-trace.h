/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ETMv4 trace generator, which turns a CPU's execution into packets
 */

#ifndef HW_CORESIGHT_ETM4_TRACE_H
#define HW_CORESIGHT_ETM4_TRACE_H

#include "hw/coresight/coresight.h"
#include "target/arm/trace-unit.h"
#include "etm4-filter.h"
#include "etm4-packets.h"
#include "etm4-resources.h"

#define ETM4_RETURN_STACK_SIZE 8

/*
 * The traced CPU's thread owns all of this and uses it without a lock, except
 * for what etm4_trace_drain() needs.
 */
typedef struct ETM4Trace {
    ARMTraceUnit unit;
    CoreSightDevice *dev;
    /* The protocol is ETE's, which has no Exception Return packet */
    bool is_ete;

    /* Copied from the registers at the start */
    uint32_t config;
    uint8_t id;
    ETM4Filter filter;
    ETM4Resources resources;
    /* The filter's event was active when the current block began */
    bool in_view;

    /* 0 turns each of these off. The first is in bytes, the rest waypoints. */
    uint32_t sync_period;
    uint32_t timestamp_period;
    uint32_t overflow_period;

    /* Where the current block began, if that is known */
    uint64_t block;
    bool block_known;
    /* A decoder knows where the CPU is: the current block is being traced */
    bool in_trace;
    /* The last waypoint was an ERET, and it was traced */
    bool in_eret;
    ETM4Context context;
    /* FEAT_TRF and the CPU's state allow trace, whatever the filter says */
    bool allowed;

    /* Since the last cycle count, if there has been one since the last gap */
    uint32_t cycles;
    bool cycles_known;

    uint64_t returns[ETM4_RETURN_STACK_SIZE];
    unsigned returns_top;
    unsigned returns_depth;

    /* The next periodic sync is due when encoder.len reaches this */
    int64_t sync_at;
    uint32_t since_timestamp;
    uint32_t since_overflow;
    /* Blocks that the last overflow has yet to lose */
    uint32_t blocks_to_lose;

    /*
     * The first @ready bytes in the encoder are final, and the first @sent have
     * gone out. The owner raises @ready with a store-release. The BQL protects
     * @sent, @id, and the return of both counts to 0.
     */
    unsigned ready;
    unsigned sent;
    ETM4Encoder encoder;
} ETM4Trace;

/* Set the callbacks in t->unit that make trace */
void etm4_trace_init(ETM4Trace *t, CoreSightDevice *dev);

/* With the BQL, and on the traced CPU's thread unless that is paused */
void etm4_trace_start(ETM4Trace *t, const uint32_t *regs);
/* The last @held bytes stay in the unit, until etm4_trace_finish() */
void etm4_trace_stop(ETM4Trace *t, unsigned held);
/* The CPU is about to go on from somewhere else */
void etm4_trace_lose_track(ETM4Trace *t);

/* With the BQL, on any thread, once it has stopped: send or drop those bytes */
void etm4_trace_finish(ETM4Trace *t, bool send);

/* With the BQL, on any thread. Atoms that are not in a packet stay behind. */
void etm4_trace_drain(ETM4Trace *t);

#endif
