/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_IMAGE_H
#define __PERF_CS_ETM_IMAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <linux/types.h>

struct cs_etm_image;
struct machine;
struct thread;
union perf_event;

struct cs_etm_image *cs_etm_image__new(void);
void cs_etm_image__delete(struct cs_etm_image *image);

u8 cs_etm_cpumode(struct thread *thread, u64 address);
ssize_t cs_etm_image__read(struct cs_etm_image *image, struct thread *thread, u64 address,
			   void *code, size_t size);
u32 cs_etm_image__opcode(struct cs_etm_image *image, struct thread *thread, u64 address);

u64 cs_etm_image__generation(const struct cs_etm_image *image);
void cs_etm_image__invalidate(struct cs_etm_image *image);

bool cs_etm_image__is_replaced_by(struct machine *machine, const union perf_event *event);
void cs_etm_image__note_mmap(struct cs_etm_image *image, struct machine *machine,
			     const union perf_event *event, u64 time);
bool cs_etm_image__has_doubts(const struct cs_etm_image *image, u64 since);
bool cs_etm_image__take_doubt(struct cs_etm_image *image, struct thread *thread, u64 address,
			      u64 since);

#endif /* __PERF_CS_ETM_IMAGE_H */
