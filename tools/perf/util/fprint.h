/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_FPRINT_H
#define __PERF_FPRINT_H

#include <stdio.h>
#include <linux/types.h>

/*
 * For the fields of which there is one in each sample. Parsing a format takes
 * longer than all else that perf script does with a branch. These do not lock
 * the stream, and return how many characters they wrote.
 */
int fprint_str(FILE *fp, const char *str);
int fprint_padded(FILE *fp, int width, const char *str, const char *suffix);
int fprint_dec(FILE *fp, int width, u64 value, const char *suffix);
int fprint_hex(FILE *fp, int width, u64 value);

#endif /* __PERF_FPRINT_H */
