/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ETMv4 instruction trace packets, for A64 code
 */

#ifndef HW_CORESIGHT_ETM4_PACKETS_H
#define HW_CORESIGHT_ETM4_PACKETS_H

/*
 * The encoder does not check for room. Its user must empty it at the latest
 * when it holds ETM4_BATCH bytes, and add at most ETM4_SLACK between checks.
 */
#define ETM4_BATCH 1024
#define ETM4_SLACK 256

/* Two of the longest atom packets */
#define ETM4_MAX_ATOMS 48

typedef struct ETM4Context {
    uint8_t el;
    bool has_vmid;
    bool has_cid;
    uint32_t vmid;
    uint32_t cid;
} ETM4Context;

typedef struct ETM4Encoder {
    /* Atoms that are not in a packet yet. Bit 0 is the oldest; 1 is taken. */
    uint64_t atoms;
    unsigned num_atoms;

    /* What the decoder remembers, and packets therefore leave out */
    uint64_t addresses[3];
    uint64_t timestamp;
    /* The least count of cycles that gets a packet, or 0 if there are none */
    uint32_t cycle_threshold;

    unsigned len;
    uint8_t buf[ETM4_BATCH + ETM4_SLACK];
} ETM4Encoder;

/* Every other packet does this first */
void etm4_flush_atoms(ETM4Encoder *e);

static inline void etm4_put_atom(ETM4Encoder *e, bool taken)
{
    e->atoms |= (uint64_t)taken << e->num_atoms;
    if (++e->num_atoms == ETM4_MAX_ATOMS) {
        etm4_flush_atoms(e);
    }
}

/* A-sync and Trace Info: a decoder can start here */
void etm4_put_sync(ETM4Encoder *e);
void etm4_put_trace_on(ETM4Encoder *e);
void etm4_put_overflow(ETM4Encoder *e);
void etm4_put_address(ETM4Encoder *e, uint64_t address);
void etm4_put_address_context(ETM4Encoder *e, uint64_t address,
                              const ETM4Context *ctx);
void etm4_put_exception(ETM4Encoder *e, unsigned type, uint64_t return_address);
void etm4_put_exception_return(ETM4Encoder *e);
void etm4_put_timestamp(ETM4Encoder *e, uint64_t timestamp);
/* @cycles is at least the threshold, or 0 if it is unknown */
void etm4_put_cycle_count(ETM4Encoder *e, uint32_t cycles);

#endif
