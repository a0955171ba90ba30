/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ETMv4 counters and sequencer, and the events that are made of them
 *
 * Not modelled: chained counters, and selectors of any other resource, which
 * are never active.
 */

#include "qemu/osdep.h"
#include "etm4-resources.h"

#define EVENT_IS_PAIR 0x80
#define FIRST_STATE_BIT 4

void etm4_resources_load(ETM4Resources *r, const uint32_t *regs)
{
    r->regs = regs;
    r->state = FIELD_EX32(regs[R_TRCSEQSTR], TRCSEQSTR, STATE);
    for (int i = 0; i < ETM4_NUM_COUNTERS; i++) {
        r->counters[i] = regs[R_TRCCNTVR0 + i];
    }
}

void etm4_resources_store(const ETM4Resources *r, uint32_t *regs)
{
    regs[R_TRCSEQSTR] = r->state;
    for (int i = 0; i < ETM4_NUM_COUNTERS; i++) {
        regs[R_TRCCNTVR0 + i] = r->counters[i];
    }
}

static bool selector_is_active(const ETM4Resources *r, unsigned n)
{
    uint32_t control = r->regs[R_TRCRSCTLR0 + n];
    unsigned active = BIT(FIRST_STATE_BIT + r->state);

    if (n <= ETM4_EVENT_ALWAYS) {
        return n == ETM4_EVENT_ALWAYS;
    }

    for (int i = 0; i < ETM4_NUM_COUNTERS; i++) {
        active |= r->counters[i] ? 0 : BIT(i);
    }
    if (FIELD_EX32(control, TRCRSCTLR0, GROUP) != ETM4_GROUP_COUNTERS) {
        active = 0;
    }
    return !!(control & active) != FIELD_EX32(control, TRCRSCTLR0, INV);
}

bool etm4_event_is_active(const ETM4Resources *r, uint8_t event)
{
    unsigned first = event * 2 % ETM4_NUM_SELECTORS;

    if (!(event & EVENT_IS_PAIR)) {
        return selector_is_active(r, event % ETM4_NUM_SELECTORS);
    }
    return (selector_is_active(r, first) && selector_is_active(r, first + 1)) !=
           FIELD_EX32(r->regs[R_TRCRSCTLR0 + first], TRCRSCTLR0, PAIRINV);
}

/* A reset wins over a step forwards, and that over a step backwards */
static unsigned next_state(const ETM4Resources *r)
{
    const uint32_t *steps = &r->regs[R_TRCSEQEVR0];
    unsigned state = r->state;

    if (etm4_event_is_active(r, r->regs[R_TRCSEQRSTEVR])) {
        return 0;
    }
    while (state < ETM4_NUM_STATES - 1 &&
           etm4_event_is_active(r, FIELD_EX32(steps[state], TRCSEQEVR0,
                                              FORWARD))) {
        state++;
    }
    if (state != r->state) {
        return state;
    }
    while (state && etm4_event_is_active(r, FIELD_EX32(steps[state - 1],
                                                       TRCSEQEVR0, BACKWARD))) {
        state--;
    }
    return state;
}

/* Run for as many of @cycles as no event changes in, and return how many */
static uint64_t run_to_change(ETM4Resources *r, uint64_t cycles)
{
    bool counts[ETM4_NUM_COUNTERS], reloads[ETM4_NUM_COUNTERS];
    unsigned state = next_state(r);

    cycles = state == r->state ? cycles : 1;
    for (int i = 0; i < ETM4_NUM_COUNTERS; i++) {
        uint32_t control = r->regs[R_TRCCNTCTLR0 + i];
        bool ticks = etm4_event_is_active(r, FIELD_EX32(control, TRCCNTCTLR0,
                                                        COUNT));

        counts[i] = ticks && r->counters[i];
        reloads[i] = etm4_event_is_active(r, FIELD_EX32(control, TRCCNTCTLR0,
                                                        RELOAD)) ||
                     (ticks && !r->counters[i] &&
                      control & R_TRCCNTCTLR0_SELF_RELOAD_MASK);
        if (reloads[i] || counts[i]) {
            cycles = MIN(cycles, reloads[i] ? 1 : r->counters[i]);
        }
    }

    r->state = state;
    for (int i = 0; i < ETM4_NUM_COUNTERS; i++) {
        if (reloads[i]) {
            r->counters[i] = r->regs[R_TRCCNTRLDVR0 + i];
        } else if (counts[i]) {
            r->counters[i] -= cycles;
        }
    }
    return cycles;
}

void etm4_resources_run(ETM4Resources *r, uint64_t cycles)
{
    while (cycles) {
        cycles -= run_to_change(r, cycles);
    }
}
