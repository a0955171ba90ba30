/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * CoreSight trace formatter: interleaves trace streams in 16-byte frames
 */

#ifndef HW_CORESIGHT_FORMATTER_H
#define HW_CORESIGHT_FORMATTER_H

#define FORMATTER_FRAME_SIZE 16

/* Takes @len bytes of whole frames */
typedef void FormatterOutputFn(void *opaque, const uint8_t *frames, size_t len);

typedef struct Formatter {
    FormatterOutputFn *output;
    void *opaque;

    /* Finished frames, then the one in the making. Batching saves on DMA. */
    uint8_t frames[64][FORMATTER_FRAME_SIZE];
    unsigned finished;
    unsigned pos;
    uint8_t id;
    unsigned frames_since_id;
} Formatter;

/* Start afresh, dropping any unfinished frame */
void formatter_reset(Formatter *f, FormatterOutputFn *output, void *opaque);

/* Every frame that this finishes has been output when it returns */
void formatter_write(Formatter *f, uint8_t id, const uint8_t *data, size_t len);

/* Pad and output the unfinished frame, if there is one */
void formatter_flush(Formatter *f);

/* Output a frame that holds nothing but padding. Flush first. */
void formatter_write_empty_frame(Formatter *f);

#endif
