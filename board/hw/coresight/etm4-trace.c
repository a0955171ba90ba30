/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ETMv4 trace generator, which turns a CPU's execution into packets
 *
 * The CPU reports only waypoints and exceptions. A "block" is the straight-line
 * code from one of those to the next. Trace can begin anywhere in a block, but
 * the protocol can end it only where the block ends:
 *
 *   event               packets
 *   start               A-sync, Trace Info
 *   first after a gap   Trace On, address and context, timestamp
 *   direct branch, ISB  atom
 *   indirect branch     atom, and address unless the return stack has it
 *   exception           Exception, return address, address of the vector
 *   ERET                atom, address, and except in ETE, Exception Return
 *   periodic sync       A-sync, Trace Info, address and context, timestamp
 *
 * An address has the context with it if that has changed, and is left out if it
 * leads into a gap. But as on silicon, the step to an exception level that the
 * filter excludes is shown, unless trace is prohibited there.
 *
 * TCG has no cycles. An instruction counts as one, and a taken branch as two,
 * but only at the exception levels that are traced.
 */

#include "qemu/osdep.h"
#include "qemu/log.h"
#include "qemu/main-loop.h"
#include "qemu/timer.h"
#include "system/cpu-timers.h"
#include "etm4-trace.h"

/*
 * Timestamps may not be as dense as a driver can ask for: silicon sends them
 * only when it has bandwidth to spare.
 */
#define CYCLES_PER_WAYPOINT 4
#define MIN_TIMESTAMP_PERIOD 64

#define BLOCKS_LOST_PER_OVERFLOW 16

static ETM4Trace *trace_of(ARMTraceUnit *unit)
{
    return container_of(unit, ETM4Trace, unit);
}

void etm4_trace_drain(ETM4Trace *t)
{
    /* Pairs with the store-release in publish() */
    unsigned ready = qatomic_load_acquire(&t->ready);
    const uint8_t *data = t->encoder.buf + t->sent;
    unsigned len = ready - t->sent;

    t->sent = ready;
    if (len && !arm_trace_to_buffer(&t->unit, data, len)) {
        coresight_send(t->dev, 0, t->id, data, len);
    }
}

void etm4_trace_finish(ETM4Trace *t, bool send)
{
    if (send) {
        qatomic_set(&t->ready, t->encoder.len);
        etm4_trace_drain(t);
    }
    t->sync_at -= t->encoder.len;
    t->encoder.len = t->sent = 0;
    qatomic_set(&t->ready, 0);
}

static void __attribute__((noinline)) empty_encoder(ETM4Trace *t)
{
    BQL_LOCK_GUARD();

    etm4_trace_finish(t, true);

    /*
     * On a busy host the main loop can be late for a timer by tens of
     * milliseconds, in which this CPU would make megabytes of trace. No real
     * CPU outruns its timer, so raise what is due. icount sees to that itself.
     */
    if (!icount_enabled()) {
        qemu_clock_run_timers(QEMU_CLOCK_VIRTUAL);
    }
}

/* Every callback that may have made a packet ends with this */
static void publish(ETM4Trace *t)
{
    if (unlikely(t->encoder.len >= ETM4_BATCH)) {
        empty_encoder(t);
    } else {
        qatomic_store_release(&t->ready, t->encoder.len);
    }
}

/* Follow the CPU into its current context; return true if that is a new one */
static bool update_context(ETM4Trace *t)
{
    ARMTraceContext cpu = arm_trace_context(&t->unit);
    ETM4Context old = t->context, *new = &t->context;

    new->el = cpu.el;
    if (new->has_cid) {
        new->cid = cpu.contextidr_el1;
    }
    if (new->has_vmid) {
        new->vmid = t->is_ete || t->config & R_TRCCONFIGR_VMIDOPT_MASK ?
                    cpu.contextidr_el2 : cpu.vmid;
    }
    t->allowed = cpu.allowed;
    arm_trace_watch(&t->unit, cpu.allowed && t->filter.els & BIT(cpu.el));

    return new->el != old.el || new->cid != old.cid || new->vmid != old.vmid;
}

static void put_timestamp(ETM4Trace *t)
{
    t->since_timestamp = 0;
    if (t->config & R_TRCCONFIGR_TS_MASK) {
        /* 0 would mean that the time is unknown */
        etm4_put_timestamp(&t->encoder, arm_trace_timestamp(&t->unit) ?: 1);
    }
}

static bool sync_is_due(ETM4Trace *t)
{
    return t->encoder.len >= t->sync_at;
}

static void put_sync(ETM4Trace *t)
{
    t->sync_at = t->sync_period ? t->encoder.len + t->sync_period : INT64_MAX;
    t->returns_depth = 0;
    etm4_put_sync(&t->encoder);
}

static void enter_trace(ETM4Trace *t, uint64_t address)
{
    if (sync_is_due(t)) {
        put_sync(t);
    }
    etm4_put_trace_on(&t->encoder);
    etm4_put_address_context(&t->encoder, address, &t->context);
    put_timestamp(t);
    t->in_trace = true;
    t->returns_depth = 0;
    t->cycles_known = false;
}

static void leave_trace(ETM4Trace *t)
{
    etm4_flush_atoms(&t->encoder);
    t->in_trace = false;
}

static void count_cycles(ETM4Trace *t, uint32_t cycles)
{
    t->cycles += cycles;
    if (t->filter.event != ETM4_EVENT_ALWAYS) {
        etm4_resources_run(&t->resources, cycles);
        t->in_view = etm4_event_is_active(&t->resources, t->filter.event);
    }
}

/* The current block ran up to, but not including, @end. Is it traced? */
static bool end_block(ETM4Trace *t, uint64_t end, bool branched)
{
    uint64_t first = t->block;
    bool passes;

    if (!t->block_known) {
        return false;
    }

    passes = (!t->filter.by_address ||
              etm4_filter_run(&t->filter, t->context.el, &first, end)) &&
             t->in_view;
    count_cycles(t, (end - t->block) / ETM4_INSN_SIZE + branched);
    if (t->blocks_to_lose) {
        t->blocks_to_lose--;
    } else if (passes && !t->in_trace) {
        enter_trace(t, first);
    }
    return t->in_trace;
}

/* What a decoder must be told in order to follow the CPU into a block */
typedef enum { TELL_NOTHING, TELL_ADDRESS, TELL_CONTEXT } Tell;

static void begin_block(ETM4Trace *t, uint64_t address, Tell tell)
{
    t->block = address;
    t->block_known = t->unit.watching;

    if (!t->unit.watching && t->allowed && t->in_trace) {
        etm4_put_address_context(&t->encoder, address, &t->context);
    }

    if (!t->unit.watching || t->blocks_to_lose || !t->in_view ||
        (t->filter.by_address &&
         !etm4_filter_passes(&t->filter, t->context.el, address))) {
        leave_trace(t);
    } else if (!t->in_trace) {
        enter_trace(t, address);
    } else if (tell == TELL_CONTEXT) {
        etm4_put_address_context(&t->encoder, address, &t->context);
    } else if (tell == TELL_ADDRESS) {
        etm4_put_address(&t->encoder, address);
    }
}

static void overflow(ETM4Trace *t)
{
    leave_trace(t);
    etm4_put_overflow(&t->encoder);
    t->since_overflow = 0;
    t->blocks_to_lose = BLOCKS_LOST_PER_OVERFLOW;
    t->sync_at = 0;
}

/* Add what is due after a waypoint, which may have been @traced */
static void put_periodic(ETM4Trace *t, bool traced)
{
    if (!t->in_trace) {
        return;
    }

    if (t->encoder.cycle_threshold && traced &&
        (!t->cycles_known || t->cycles >= t->encoder.cycle_threshold)) {
        etm4_put_cycle_count(&t->encoder, t->cycles_known ? t->cycles : 0);
        t->cycles = 0;
        t->cycles_known = true;
    }

    if (t->overflow_period && ++t->since_overflow >= t->overflow_period) {
        overflow(t);
    } else if (sync_is_due(t)) {
        put_sync(t);
        etm4_put_address_context(&t->encoder, t->block, &t->context);
        put_timestamp(t);
    } else if (t->timestamp_period &&
               ++t->since_timestamp >= t->timestamp_period) {
        put_timestamp(t);
    }
}

/* Returns true if the return stack tells a decoder that @next is the target */
static bool use_return_stack(ETM4Trace *t, uint64_t pc, uint64_t next,
                             ARMWaypoint kind)
{
    if (kind == ARM_WAYPOINT_DIRECT_CALL || kind == ARM_WAYPOINT_INDIRECT_CALL) {
        t->returns[++t->returns_top % ETM4_RETURN_STACK_SIZE] =
            pc + ETM4_INSN_SIZE;
        t->returns_depth = MIN(t->returns_depth + 1, ETM4_RETURN_STACK_SIZE);
    } else if (kind == ARM_WAYPOINT_INDIRECT && t->returns_depth &&
               t->returns[t->returns_top % ETM4_RETURN_STACK_SIZE] == next) {
        t->returns_top--;
        t->returns_depth--;
        return true;
    }
    return false;
}

/* Runs for every branch, so it is worth inlining its callees */
static void QEMU_FLATTEN trace_waypoint(ARMTraceUnit *unit, uint64_t pc,
                                        uint64_t next, ARMWaypoint kind)
{
    ETM4Trace *t = trace_of(unit);
    bool traced = end_block(t, pc + ETM4_INSN_SIZE,
                            kind != ARM_WAYPOINT_NOT_TAKEN &&
                            kind != ARM_WAYPOINT_ISB);
    bool is_direct = kind == ARM_WAYPOINT_DIRECT ||
                     kind == ARM_WAYPOINT_DIRECT_CALL;
    Tell tell = TELL_NOTHING;

    if (traced) {
        etm4_put_atom(&t->encoder, kind != ARM_WAYPOINT_NOT_TAKEN);
    }

    if (kind == ARM_WAYPOINT_ERET) {
        t->in_eret = traced && !t->is_ete;
        return;
    }

    if (t->config & R_TRCCONFIGR_RS_MASK && traced &&
        use_return_stack(t, pc, next, kind)) {
        tell = TELL_NOTHING;
    } else if (kind == ARM_WAYPOINT_INDIRECT ||
               kind == ARM_WAYPOINT_INDIRECT_CALL ||
               (is_direct && t->config & R_TRCCONFIGR_BB_MASK)) {
        tell = TELL_ADDRESS;
    } else if (kind == ARM_WAYPOINT_ISB && update_context(t)) {
        tell = TELL_CONTEXT;
    }
    begin_block(t, next, tell);

    /* A new context is a new thread, whose time a decoder needs to know */
    if (tell == TELL_CONTEXT && traced && t->in_trace) {
        put_timestamp(t);
    }
    put_periodic(t, traced);
    publish(t);
}

static void trace_exception(ARMTraceUnit *unit, ARMTraceException type,
                            uint64_t return_address, uint64_t vector)
{
    ETM4Trace *t = trace_of(unit);

    if (end_block(t, return_address, false)) {
        etm4_put_exception(&t->encoder, type, return_address);
    }
    begin_block(t, vector, update_context(t) ? TELL_CONTEXT : TELL_ADDRESS);
    publish(t);
}

static void trace_exception_return(ARMTraceUnit *unit, uint64_t next)
{
    ETM4Trace *t = trace_of(unit);

    begin_block(t, next, update_context(t) ? TELL_CONTEXT : TELL_ADDRESS);
    if (t->in_eret) {
        etm4_put_exception_return(&t->encoder);
        t->in_eret = false;
    }
    publish(t);
}

void etm4_trace_lose_track(ETM4Trace *t)
{
    leave_trace(t);
    t->block_known = false;
    publish(t);
}

/* The PC is not known here, so trace can resume only at the next block */
static void trace_trfcr_written(ARMTraceUnit *unit)
{
    ETM4Trace *t = trace_of(unit);

    if (update_context(t) || !unit->watching) {
        etm4_trace_lose_track(t);
    }
}

static void trace_sync(ARMTraceUnit *unit)
{
    empty_encoder(trace_of(unit));
}

/* The one timestamp event that is modelled is a free-running counter */
static uint32_t timestamp_period(const uint32_t *regs)
{
    unsigned event = FIELD_EX32(regs[R_TRCTSCTLR], TRCTSCTLR, EVENT);

    if (!(regs[R_TRCCONFIGR] & R_TRCCONFIGR_TS_MASK) ||
        event == ETM4_EVENT_NEVER) {
        return 0;
    }
    if (event == ETM4_EVENT_ALWAYS) {
        return MIN_TIMESTAMP_PERIOD;
    }

    if (event < ETM4_NUM_SELECTORS) {
        uint32_t selector = regs[R_TRCRSCTLR0 + event];
        unsigned counter = ctz32(FIELD_EX32(selector, TRCRSCTLR0, SELECT));

        if (FIELD_EX32(selector, TRCRSCTLR0, GROUP) == ETM4_GROUP_COUNTERS &&
            counter < ETM4_NUM_COUNTERS) {
            uint32_t cycles = FIELD_EX32(regs[R_TRCCNTRLDVR0 + counter],
                                         TRCCNTRLDVR0, VALUE);

            return MAX(cycles / CYCLES_PER_WAYPOINT, MIN_TIMESTAMP_PERIOD);
        }
    }

    qemu_log_mask(LOG_UNIMP, "coresight-etm4: timestamp event 0x%x\n", event);
    return 0;
}

void etm4_trace_start(ETM4Trace *t, const uint32_t *regs)
{
    unsigned sync_log2 = FIELD_EX32(regs[R_TRCSYNCPR], TRCSYNCPR, PERIOD);

    t->config = regs[R_TRCCONFIGR];
    if (!FIELD_EX32(regs[R_TRCIDR0], TRCIDR0, TRCBB)) {
        t->config &= ~R_TRCCONFIGR_BB_MASK;
    }
    /* Branch broadcast takes precedence */
    if (!FIELD_EX32(regs[R_TRCIDR0], TRCIDR0, RETSTACK) ||
        t->config & R_TRCCONFIGR_BB_MASK) {
        t->config &= ~R_TRCCONFIGR_RS_MASK;
    }
    t->encoder.cycle_threshold = t->config & R_TRCCONFIGR_CCI_MASK ?
        FIELD_EX32(regs[R_TRCCCCTLR], TRCCCCTLR, THRESHOLD) : 0;
    t->id = FIELD_EX32(regs[R_TRCTRACEIDR], TRCTRACEIDR, ID);
    t->sync_period = sync_log2 ? BIT(sync_log2) : 0;
    t->timestamp_period = timestamp_period(regs);
    etm4_filter_init(&t->filter, regs);
    etm4_resources_load(&t->resources, regs);
    t->in_view = etm4_event_is_active(&t->resources, t->filter.event);
    t->context = (ETM4Context) {
        .has_cid = t->config & R_TRCCONFIGR_CID_MASK,
        .has_vmid = t->config & R_TRCCONFIGR_VMID_MASK,
    };
    t->block_known = false;
    t->blocks_to_lose = 0;

    t->unit.enabled = true;
    update_context(t);

    /* This leaves at once, so the sink has to be ready for it */
    put_sync(t);
    etm4_trace_finish(t, true);
}

void etm4_trace_stop(ETM4Trace *t, unsigned held)
{
    t->unit.enabled = false;
    arm_trace_watch(&t->unit, false);
    leave_trace(t);
    qatomic_set(&t->ready, MAX(t->sent, t->encoder.len - MIN(held,
                                                             t->encoder.len)));
    etm4_trace_drain(t);
}

void etm4_trace_init(ETM4Trace *t, CoreSightDevice *dev)
{
    t->dev = dev;
    t->unit.waypoint = trace_waypoint;
    t->unit.exception = trace_exception;
    t->unit.exception_return = trace_exception_return;
    t->unit.trfcr_written = trace_trfcr_written;
    t->unit.sync = trace_sync;
}
