// SPDX-License-Identifier: GPL-2.0
#include "fprint.h"

#include <string.h>

#include <linux/compiler.h>

/* As "%s" */
int fprint_str(FILE *fp, const char *str)
{
	return fwrite_unlocked(str, 1, strlen(str), fp);
}

/* As "%*s%s" */
int fprint_padded(FILE *fp, int width, const char *str, const char *suffix)
{
	int len = strlen(str), printed = len;

	for (; printed < width; printed++)
		putc_unlocked(' ', fp);

	fwrite_unlocked(str, 1, len, fp);
	for (; *suffix; suffix++, printed++)
		putc_unlocked(*suffix, fp);

	return printed;
}

static __always_inline int fprint_number(FILE *fp, int width, u64 value, unsigned int base,
					 const char *suffix)
{
	char digits[sizeof("18446744073709551615")], *first = digits + sizeof(digits);

	*--first = '\0';
	do {
		*--first = "0123456789abcdef"[value % base];
		value /= base;
	} while (value);

	return fprint_padded(fp, width, first, suffix);
}

/* As "%*llu%s" */
int fprint_dec(FILE *fp, int width, u64 value, const char *suffix)
{
	return fprint_number(fp, width, value, 10, suffix);
}

/* As "%*llx" */
int fprint_hex(FILE *fp, int width, u64 value)
{
	return fprint_number(fp, width, value, 16, "");
}
