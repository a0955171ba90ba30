/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * CoreSight trace formatter
 *
 * See the Arm CoreSight Architecture Specification (IHI 0029). The last byte of
 * a frame holds a flag for each of its even bytes:
 *
 *   byte             content             flag
 *   odd              data                (none)
 *   even, xxxxxxx0   data, bits 7 to 1   bit 0 of the data
 *   even, xxxxxxx1   new trace ID        set if the next byte has the old ID
 */

#include "qemu/osdep.h"
#include "formatter.h"

#define FLAGS_BYTE (FORMATTER_FRAME_SIZE - 1)
#define PADDING_ID 0

/* An unchanged ID is repeated now and then, for decoding after a wrap */
#define ID_REPEAT_FRAMES 8

static void output_finished(Formatter *f)
{
    if (f->finished) {
        f->output(f->opaque, f->frames[0], f->finished * FORMATTER_FRAME_SIZE);
        memcpy(f->frames[0], f->frames[f->finished], FORMATTER_FRAME_SIZE);
        f->finished = 0;
    }
}

static void advance(Formatter *f)
{
    if (++f->pos < FLAGS_BYTE) {
        return;
    }

    f->pos = 0;
    f->frames_since_id++;
    f->frames[++f->finished][FLAGS_BYTE] = 0;
    if (f->finished == ARRAY_SIZE(f->frames) - 1) {
        output_finished(f);
    }
}

static void put_data(Formatter *f, uint8_t byte)
{
    uint8_t *frame = f->frames[f->finished];

    if (f->pos & 1) {
        frame[f->pos] = byte;
    } else {
        frame[f->pos] = byte & ~1;
        frame[FLAGS_BYTE] |= (byte & 1) << (f->pos / 2);
    }
    advance(f);
}

static void put_id(Formatter *f, uint8_t id)
{
    uint8_t *frame = f->frames[f->finished];
    unsigned even = f->pos & ~1;

    if (f->pos & 1) {
        /* An ID needs an even byte, so it swaps places with the last data */
        frame[f->pos] = frame[even] | ((frame[FLAGS_BYTE] >> (even / 2)) & 1);
        frame[FLAGS_BYTE] |= 1 << (even / 2);
    }
    frame[even] = id << 1 | 1;
    f->id = id;
    f->frames_since_id = 0;
    advance(f);
}

static void pad_frame(Formatter *f)
{
    put_id(f, PADDING_ID);
    while (f->pos) {
        put_data(f, 0);
    }
    output_finished(f);
}

void formatter_reset(Formatter *f, FormatterOutputFn *output, void *opaque)
{
    f->output = output;
    f->opaque = opaque;
    f->frames[0][FLAGS_BYTE] = 0;
    f->finished = 0;
    f->pos = 0;
    f->id = PADDING_ID;
    f->frames_since_id = 0;
}

void formatter_write(Formatter *f, uint8_t id, const uint8_t *data, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        if (id != f->id ||
            (!f->pos && f->frames_since_id >= ID_REPEAT_FRAMES)) {
            put_id(f, id);
        }
        put_data(f, data[i]);
    }
    output_finished(f);
}

void formatter_flush(Formatter *f)
{
    if (f->pos) {
        pad_frame(f);
    }
}

void formatter_write_empty_frame(Formatter *f)
{
    assert(!f->pos);
    pad_frame(f);
}
