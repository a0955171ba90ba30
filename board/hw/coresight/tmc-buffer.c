/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The circular buffer of a CoreSight Trace Memory Controller
 *
 * The buffer is a ring of segments: a single one for an ETF's SRAM or an ETR's
 * flat buffer, and one per 4 KiB page under scatter-gather. The write pointer
 * moves on as soon as a segment fills, so it always points into the buffer.
 */

#include "qemu/osdep.h"
#include "hw/registerfields.h"
#include "qemu/units.h"
#include "target/arm/dcache.h"
#include "formatter.h"
#include "tmc-buffer.h"

FIELD(SG_ENTRY, TYPE, 0, 2)
FIELD(SG_ENTRY, PAGE, 4, 28)

enum { SG_INVALID, SG_LAST, SG_NORMAL, SG_LINK };

#define SG_ENTRY_SIZE 4
#define SG_PAGE_SIZE (4 * KiB)
/* Keeps a loop of links from hanging QEMU */
#define SG_MAX_LINKS 16

/* RAM only, so that a stray pointer cannot re-enter a device */
static const MemTxAttrs dma_attrs = { .memory = true };

static bool dma(TMCBuffer *b, uint64_t addr, uint8_t *data, size_t len,
                bool is_write)
{
    ARMDMAResult result;

    if (b->coherent) {
        return !address_space_rw(b->as, addr, dma_attrs, data, len, is_write);
    }

    result = arm_dcache_bypass(b->as, addr, data, len, is_write);
    if (result == ARM_DMA_DIRTY && !b->met_dirty_line) {
        b->met_dirty_line = true;
        coresight_guest_error(b->owner, "%s 0x%" PRIx64 ", which is dirty in "
                              "the CPUs' cache",
                              is_write ? "write to" : "read of", addr);
    }
    return result != ARM_DMA_FAULT;
}

/* Move to the data page that the table entry at @addr leads to */
static bool sg_load_page(TMCBuffer *b, uint64_t addr)
{
    for (int links = 0; links <= SG_MAX_LINKS; links++) {
        uint8_t raw[SG_ENTRY_SIZE];
        uint32_t entry, type;
        uint64_t page;

        if (!dma(b, addr, raw, sizeof(raw), false)) {
            coresight_guest_error(b->owner, "cannot read the scatter-gather "
                                  "entry at 0x%" PRIx64, addr);
            return false;
        }
        entry = ldl_le_p(raw);
        type = FIELD_EX32(entry, SG_ENTRY, TYPE);
        page = (uint64_t)FIELD_EX32(entry, SG_ENTRY, PAGE) * SG_PAGE_SIZE;

        if (type == SG_INVALID) {
            coresight_guest_error(b->owner, "invalid scatter-gather entry at "
                                  "0x%" PRIx64, addr);
            return false;
        }
        if (type != SG_LINK) {
            b->entry_addr = addr;
            b->last_page = type == SG_LAST;
            b->rwp = page;
            b->limit = page + SG_PAGE_SIZE;
            return true;
        }
        addr = page;
    }

    coresight_guest_error(b->owner, "too many scatter-gather links in a row");
    return false;
}

static bool first_segment(TMCBuffer *b)
{
    if (b->scatter_gather) {
        return sg_load_page(b, b->base);
    }
    b->rwp = b->base;
    b->limit = b->base + b->size;
    return true;
}

static bool next_segment(TMCBuffer *b)
{
    if (b->scatter_gather && !b->last_page) {
        return sg_load_page(b, b->entry_addr + SG_ENTRY_SIZE);
    }
    b->full = true;
    return first_segment(b);
}

static bool pointer_is_valid(TMCBuffer *b, uint64_t pointer)
{
    return pointer - b->base < b->size &&
           QEMU_IS_ALIGNED(pointer, FORMATTER_FRAME_SIZE);
}

void tmc_buffer_set_rrp(TMCBuffer *b, uint64_t rrp)
{
    b->rrp = rrp;
    if (b->rwp == rrp) {
        b->unread = b->full ? b->size : 0;
    } else {
        b->unread = b->rwp - rrp + (b->rwp < rrp ? b->size : 0);
    }
}

bool tmc_buffer_start(TMCBuffer *b, bool keep_pointers)
{
    b->met_dirty_line = false;
    if (!b->size || !QEMU_IS_ALIGNED(b->base | b->size, FORMATTER_FRAME_SIZE)) {
        coresight_guest_error(b->owner, "bad buffer of 0x%" PRIx64 " bytes at "
                              "0x%" PRIx64, b->size, b->base);
        return false;
    }

    if (keep_pointers) {
        assert(!b->scatter_gather);
        if (!pointer_is_valid(b, b->rrp) || !pointer_is_valid(b, b->rwp)) {
            coresight_guest_error(b->owner, "RRP or RWP is not at a frame of "
                                  "the buffer");
            return false;
        }
        b->limit = b->base + b->size;
        tmc_buffer_set_rrp(b, b->rrp);
        return true;
    }

    b->full = false;
    if (!first_segment(b)) {
        return false;
    }
    tmc_buffer_set_rrp(b, b->rwp);
    return true;
}

bool tmc_buffer_write(TMCBuffer *b, const uint8_t *data, size_t len)
{
    while (len) {
        size_t n = MIN(len, b->limit - b->rwp);

        if (b->sram) {
            memcpy(b->sram + b->rwp, data, n);
        } else if (!dma(b, b->rwp, (uint8_t *)data, n, true)) {
            coresight_guest_error(b->owner, "cannot write trace to 0x%" PRIx64,
                                  b->rwp);
            return false;
        }
        data += n;
        len -= n;
        b->rwp += n;
        b->unread = MIN(b->unread + n, b->size);

        if (b->rwp == b->limit && !next_segment(b)) {
            return false;
        }
        if (b->full) {
            b->rrp = b->rwp;
            b->unread = b->size;
        }
    }
    return true;
}

bool tmc_buffer_read_word(TMCBuffer *b, uint32_t *word)
{
    if (!b->unread) {
        return false;
    }
    *word = ldl_le_p(b->sram + b->rrp);
    b->rrp = (b->rrp + sizeof(*word)) % b->size;
    b->unread -= sizeof(*word);
    return true;
}
