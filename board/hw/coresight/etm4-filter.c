/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ETMv4 ViewInst function, which chooses the instructions to trace
 *
 * Both bounds of a range are inclusive, and the instructions at a start point
 * and at a stop point are both traced.
 *
 * Not modelled: comparators that depend on the context, and start or stop
 * points at an exception level that TRCVICTLR excludes.
 */

#include "qemu/osdep.h"
#include "etm4-filter.h"

#define ALL_ELS 0x7

void etm4_filter_init(ETM4Filter *f, const uint32_t *regs)
{
    uint32_t victlr = regs[R_TRCVICTLR];

    *f = (ETM4Filter) {
        .event = FIELD_EX32(victlr, TRCVICTLR, EVENT),
        .started = FIELD_EX32(victlr, TRCVICTLR, SSSTATUS),
        .include = FIELD_EX32(regs[R_TRCVIIECTLR], TRCVIIECTLR, INCLUDE),
        .exclude = FIELD_EX32(regs[R_TRCVIIECTLR], TRCVIIECTLR, EXCLUDE),
        .start = FIELD_EX32(regs[R_TRCVISSCTLR], TRCVISSCTLR, START),
        .stop = FIELD_EX32(regs[R_TRCVISSCTLR], TRCVISSCTLR, STOP),
    };
    f->by_address = f->include || f->exclude || f->stop || !f->started;

    if (f->event != ETM4_EVENT_NEVER) {
        f->els = FIELD_EX32(victlr, TRCVICTLR, EXLEVEL_NS) ^ ALL_ELS;
    }

    for (int i = 0; i < ETM4_NUM_COMPARATORS; i++) {
        const uint32_t *value = &regs[R_TRCACVR0 + 2 * i];
        uint32_t type = regs[R_TRCACATR0 + 2 * i];

        f->comparators[i] = (ETM4Comparator) {
            .address = deposit64(value[0], 32, 32, value[1]),
            .els = FIELD_EX32(type, TRCACATR0, EXLEVEL_NS) ^ ALL_ELS,
        };
        if ((f->start | f->stop) & BIT(i) ||
            (f->include | f->exclude) & BIT(i / 2)) {
            f->used |= BIT(i);
        }
    }
}

static bool at_point(const ETM4Filter *f, unsigned points, unsigned el,
                     uint64_t address)
{
    for (; points; points &= points - 1) {
        const ETM4Comparator *c = &f->comparators[ctz32(points)];

        if (c->els & BIT(el) && address == c->address) {
            return true;
        }
    }
    return false;
}

static bool in_range(const ETM4Filter *f, unsigned ranges, unsigned el,
                     uint64_t address)
{
    for (; ranges; ranges &= ranges - 1) {
        const ETM4Comparator *c = &f->comparators[2 * ctz32(ranges)];

        if (c->els & BIT(el) &&
            address >= c[0].address && address <= c[1].address) {
            return true;
        }
    }
    return false;
}

bool etm4_filter_passes(const ETM4Filter *f, unsigned el, uint64_t address)
{
    return (f->started || at_point(f, f->start, el, address)) &&
           (!f->include || in_range(f, f->include, el, address)) &&
           !in_range(f, f->exclude, el, address);
}

/* The first instruction after @pc at which any comparator can change */
static uint64_t next_edge(const ETM4Filter *f, uint64_t pc)
{
    uint64_t next = UINT64_MAX;

    for (unsigned used = f->used; used; used &= used - 1) {
        uint64_t edge = f->comparators[ctz32(used)].address;

        edge = QEMU_ALIGN_DOWN(edge, ETM4_INSN_SIZE);
        if (edge <= pc) {
            edge += ETM4_INSN_SIZE;
        }
        if (edge > pc) {
            next = MIN(next, edge);
        }
    }
    return next;
}

bool etm4_filter_run(ETM4Filter *f, unsigned el, uint64_t *address,
                     uint64_t end)
{
    bool found = false;

    for (uint64_t pc = *address; pc < end; pc = next_edge(f, pc)) {
        if (!found && etm4_filter_passes(f, el, pc)) {
            found = true;
            *address = pc;
        }
        if (at_point(f, f->stop, el, pc)) {
            f->started = false;
        } else if (at_point(f, f->start, el, pc)) {
            f->started = true;
        }
    }
    return found;
}
