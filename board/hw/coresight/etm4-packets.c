/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ETMv4 instruction trace packets, for A64 code
 *
 * See the Embedded Trace Macrocell Architecture Specification (IHI 0064).
 * Atoms, addresses and timestamps take the shortest form there is, so that
 * buffers fill about as fast, per instruction, as they do on silicon.
 */

#include "qemu/osdep.h"
#include "qemu/bitops.h"
#include "qemu/bswap.h"
#include "etm4-packets.h"

enum {
    PKT_EXTENSION = 0x00,
    PKT_TRACE_INFO = 0x01,
    PKT_TIMESTAMP = 0x02,
    PKT_TRACE_ON = 0x04,
    PKT_EXCEPTION = 0x06,
    PKT_EXCEPTION_RETURN = 0x07,
    PKT_CYCLES_BYTE = 0x0d,
    PKT_CYCLES_LONG = 0x0e,
    PKT_CYCLES_UNKNOWN = 0x0f,
    PKT_CYCLES_SHORT = 0x10,
    PKT_ADDRESS_CONTEXT_64 = 0x85,
    PKT_ADDRESS_MATCH = 0x90,
    PKT_ADDRESS_SHORT = 0x95,
    PKT_ADDRESS_32 = 0x9a,
    PKT_ADDRESS_64 = 0x9d,
    PKT_ATOM_RUN = 0xc0,
    PKT_ATOM_2 = 0xd8,
    PKT_ATOM_RUN_THEN_N = 0xe0,
    PKT_ATOM_1 = 0xf6,
    PKT_ATOM_3 = 0xf8,
};

#define EXTENSION_OVERFLOW 0x05
#define EXCEPTION_ADDRESS_FOLLOWS 0x01
#define MORE_BYTES 0x80

#define SECTION_INFO BIT(0)
#define SECTION_THRESHOLD BIT(3)
#define INFO_CYCLE_COUNTS BIT(0)
/* What the field for commits must hold when cycle counts commit nothing */
#define CYCLES_NO_COMMIT 0xf0

#define CONTEXT_AARCH64 BIT(4)
#define CONTEXT_NON_SECURE BIT(5)
#define CONTEXT_VMID BIT(6)
#define CONTEXT_CID BIT(7)

/* A run packet has this many taken atoms, and then one more of either kind */
#define MIN_RUN 3
#define MAX_RUN 23

/* The packets for four or five atoms, by pattern; 0 where there is none */
static const uint8_t atom_4_packets[16] = {
    [0x0e] = 0xdc, [0x00] = 0xdd, [0x0a] = 0xde, [0x05] = 0xdf,
};
static const uint8_t atom_5_packets[32] = {
    [0x1e] = 0xf5, [0x00] = 0xd5, [0x0a] = 0xd6, [0x15] = 0xd7,
};

static void put_byte(ETM4Encoder *e, uint8_t byte)
{
    e->buf[e->len++] = byte;
}

static void put_word(ETM4Encoder *e, uint32_t word)
{
    stl_le_p(e->buf + e->len, word);
    e->len += sizeof(word);
}

static void put_number(ETM4Encoder *e, uint32_t number)
{
    for (; number >> 7; number >>= 7) {
        put_byte(e, number | MORE_BYTES);
    }
    put_byte(e, number);
}

/* Encode as many of the @n oldest @atoms as one packet can; return how many */
static unsigned put_atom_packet(ETM4Encoder *e, uint64_t atoms, unsigned n)
{
    unsigned run = MIN(MIN(cto64(atoms), n - 1), MAX_RUN);

    if (run >= MIN_RUN) {
        put_byte(e, (atoms >> run & 1 ? PKT_ATOM_RUN : PKT_ATOM_RUN_THEN_N) +
                    run - MIN_RUN);
        return run + 1;
    }
    if (n >= 5 && atom_5_packets[atoms & 0x1f]) {
        put_byte(e, atom_5_packets[atoms & 0x1f]);
        return 5;
    }
    if (n >= 4 && atom_4_packets[atoms & 0xf]) {
        put_byte(e, atom_4_packets[atoms & 0xf]);
        return 4;
    }
    if (n >= 3) {
        put_byte(e, PKT_ATOM_3 | (atoms & 7));
        return 3;
    }
    put_byte(e, (n == 2 ? PKT_ATOM_2 : PKT_ATOM_1) | atoms);
    return n;
}

void etm4_flush_atoms(ETM4Encoder *e)
{
    while (e->num_atoms) {
        unsigned n = put_atom_packet(e, e->atoms, e->num_atoms);

        e->atoms >>= n;
        e->num_atoms -= n;
    }
}

static void put_header(ETM4Encoder *e, uint8_t header)
{
    etm4_flush_atoms(e);
    put_byte(e, header);
}

void etm4_put_sync(ETM4Encoder *e)
{
    put_header(e, PKT_EXTENSION);
    for (int i = 0; i < 10; i++) {
        put_byte(e, 0);
    }
    put_byte(e, 0x80);

    put_header(e, PKT_TRACE_INFO);
    if (e->cycle_threshold) {
        put_byte(e, SECTION_INFO | SECTION_THRESHOLD);
        put_byte(e, INFO_CYCLE_COUNTS);
        put_number(e, e->cycle_threshold);
    } else {
        put_byte(e, SECTION_INFO);
        put_byte(e, 0);
    }

    memset(e->addresses, 0, sizeof(e->addresses));
    e->timestamp = 0;
}

void etm4_put_trace_on(ETM4Encoder *e)
{
    put_header(e, PKT_TRACE_ON);
}

void etm4_put_overflow(ETM4Encoder *e)
{
    put_header(e, PKT_EXTENSION);
    put_byte(e, EXTENSION_OVERFLOW);
}

static void remember_address(ETM4Encoder *e, uint64_t address)
{
    e->addresses[2] = e->addresses[1];
    e->addresses[1] = e->addresses[0];
    e->addresses[0] = address;
}

static void put_long_address(ETM4Encoder *e, uint8_t header, uint64_t address)
{
    put_header(e, header);
    put_word(e, extract64(address, 2, 7) | extract64(address, 9, 7) << 8 |
                (address & 0xffff0000));
    if (header != PKT_ADDRESS_32) {
        put_word(e, address >> 32);
    }
}

void etm4_put_address(ETM4Encoder *e, uint64_t address)
{
    uint64_t changed;

    address = QEMU_ALIGN_DOWN(address, 4);
    changed = address ^ e->addresses[0];

    if (!changed) {
        put_header(e, PKT_ADDRESS_MATCH);
    } else if (address == e->addresses[1]) {
        put_header(e, PKT_ADDRESS_MATCH + 1);
    } else if (address == e->addresses[2]) {
        put_header(e, PKT_ADDRESS_MATCH + 2);
    } else if (!(changed >> 9)) {
        put_header(e, PKT_ADDRESS_SHORT);
        put_byte(e, extract64(address, 2, 7));
    } else if (!(changed >> 17)) {
        put_header(e, PKT_ADDRESS_SHORT);
        put_byte(e, extract64(address, 2, 7) | MORE_BYTES);
        put_byte(e, extract64(address, 9, 8));
    } else {
        put_long_address(e, changed >> 32 ? PKT_ADDRESS_64 : PKT_ADDRESS_32,
                         address);
    }
    remember_address(e, address);
}

void etm4_put_address_context(ETM4Encoder *e, uint64_t address,
                              const ETM4Context *ctx)
{
    address = QEMU_ALIGN_DOWN(address, 4);
    put_long_address(e, PKT_ADDRESS_CONTEXT_64, address);
    remember_address(e, address);

    put_byte(e, ctx->el | CONTEXT_AARCH64 | CONTEXT_NON_SECURE |
                (ctx->has_vmid ? CONTEXT_VMID : 0) |
                (ctx->has_cid ? CONTEXT_CID : 0));
    if (ctx->has_vmid) {
        put_word(e, ctx->vmid);
    }
    if (ctx->has_cid) {
        put_word(e, ctx->cid);
    }
}

void etm4_put_exception(ETM4Encoder *e, unsigned type, uint64_t return_address)
{
    put_header(e, PKT_EXCEPTION);
    put_byte(e, type << 1 | EXCEPTION_ADDRESS_FOLLOWS);
    etm4_put_address(e, return_address);
}

void etm4_put_exception_return(ETM4Encoder *e)
{
    put_header(e, PKT_EXCEPTION_RETURN);
}

void etm4_put_timestamp(ETM4Encoder *e, uint64_t timestamp)
{
    uint64_t changed = timestamp ^ e->timestamp;

    e->timestamp = timestamp;
    put_header(e, PKT_TIMESTAMP);

    /* Seven bits at a time while any differ, but the ninth byte has eight */
    for (int i = 0; i < 8; i++) {
        changed >>= 7;
        put_byte(e, (timestamp & 0x7f) | (changed ? MORE_BYTES : 0));
        if (!changed) {
            return;
        }
        timestamp >>= 7;
    }
    put_byte(e, timestamp);
}

void etm4_put_cycle_count(ETM4Encoder *e, uint32_t cycles)
{
    uint32_t excess = cycles - e->cycle_threshold;

    if (!cycles) {
        put_header(e, PKT_CYCLES_UNKNOWN);
    } else if (excess < 4) {
        put_header(e, PKT_CYCLES_SHORT | excess);
    } else if (excess < 16) {
        put_header(e, PKT_CYCLES_BYTE);
        put_byte(e, CYCLES_NO_COMMIT | excess);
    } else {
        put_header(e, PKT_CYCLES_LONG);
        put_number(e, excess);
    }
}
