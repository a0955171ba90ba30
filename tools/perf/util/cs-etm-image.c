// SPDX-License-Identifier: GPL-2.0
/*
 * The code at an address. Trace is decoded in step with the other records, so
 * that is what a thread's maps have now. It is given out only from a file that is
 * known to be what ran: decoding against anything else invents a plausible path.
 */
#include "cs-etm-image.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/unaligned.h>
#include <linux/zalloc.h>

#include "addr_location.h"
#include "build-id.h"
#include "cs-etm-gaps.h"
#include "debug.h"
#include "dso.h"
#include "env.h"
#include "event.h"
#include "intlist.h"
#include "machine.h"
#include "map.h"
#include "maps.h"
#include "symbol.h"
#include "thread.h"
#include "vdso.h"

#define OPCODE_CACHE_BITS	13
#define MISSING_DSO_ADVICE \
	"CS ETM Trace: Missing DSO. " \
	"Use 'perf archive' or debuginfod to export data from the traced system.\n" \
	"              Record the kernel with --kcore, and JIT code with a jitdump.\n"

#define MAX_REPLACEMENTS	1024

struct opcode {
	const struct maps *maps;
	u64 address, generation;
	u32 value;
};

/* At @time, other code was mapped over [@start, @end) of a process. */
struct replacement {
	pid_t pid;
	u64 start, end, time;
	bool reported;
};

struct cs_etm_image {
	/* Changes whenever any code may have */
	u64 generation;
	/* By dso, the cs_etm_gap_cause that rules out its file, or 0 */
	struct intlist *verdicts;
	/* A ring, in order of time */
	struct replacement replacements[MAX_REPLACEMENTS];
	size_t nr_replacements;
	struct opcode opcodes[1 << OPCODE_CACHE_BITS];
};

struct cs_etm_image *cs_etm_image__new(void)
{
	struct cs_etm_image *image = zalloc(sizeof(*image));

	if (!image)
		return NULL;

	image->generation = 1;
	image->verdicts = intlist__new(NULL);
	if (!image->verdicts)
		zfree(&image);
	return image;
}

void cs_etm_image__delete(struct cs_etm_image *image)
{
	if (!image)
		return;

	while (!intlist__empty(image->verdicts))
		intlist__remove(image->verdicts, intlist__first(image->verdicts));
	intlist__delete(image->verdicts);
	free(image);
}

u8 cs_etm_cpumode(struct thread *thread, u64 address)
{
	struct machine *machine = maps__machine(thread__maps(thread));
	bool kernel = address >= machine__kernel_start(machine);

	if (machine__is_host(machine))
		return kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;

	return kernel ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_GUEST_USER;
}

static bool has_other_build_id(struct dso *dso, struct machine *machine)
{
	struct build_id found = {};
	char path[32];
	int fd;

	if (!dso__has_build_id(dso) || !dso__data_get_fd(dso, machine, &fd))
		return false;

	/* The file that is open, be it in the cache, under symfs or in a container */
	scnprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (filename__read_build_id(path, &found) < 0)
		found.size = 0;
	dso__data_put_fd(dso);

	return !found.size || !dso__build_id_equal(dso, &found);
}

/* With no vDSO in the recording or the cache, perf falls back on its own. */
static bool is_foreign_vdso(struct dso *dso, struct machine *machine)
{
	struct utsname here;

	if (!dso__is_vdso(dso) || dso__is_recorded_vdso(dso) || dso__header_build_id(dso))
		return false;

	return !machine->env || !machine->env->os_release || uname(&here) ||
	       strcmp(machine->env->os_release, here.release);
}

/* The kernel's files are checked as its symbols are loaded. */
static enum cs_etm_gap_cause check_file(struct cs_etm_image *image, struct dso *dso,
					struct machine *machine)
{
	unsigned long key = (unsigned long)RC_CHK_ACCESS(dso);
	struct int_node *node;
	long verdict = 0;

	if (dso__kernel(dso))
		return 0;

	node = intlist__find(image->verdicts, key);
	if (node)
		return (long)node->priv;

	if (is_foreign_vdso(dso, machine))
		verdict = CS_ETM_GAP_NO_IMAGE;
	else if (has_other_build_id(dso, machine))
		verdict = CS_ETM_GAP_WRONG_IMAGE;

	node = intlist__findnew(image->verdicts, key);
	if (node)
		node->priv = (void *)verdict;
	return verdict;
}

static void warn_once(struct dso *dso, u64 address, enum cs_etm_gap_cause cause)
{
	if (dso__auxtrace_warned(dso))
		return;

	dso__set_auxtrace_warned(dso);
	ui__warning_once(MISSING_DSO_ADVICE);

	if (cause == CS_ETM_GAP_WRONG_IMAGE)
		pr_err("CS ETM Trace: %s is not the file that was traced: its build ID differs\n",
		       dso__long_name(dso));
	else
		pr_err("CS ETM Trace: Debug data not found for address %#llx in %s\n",
		       (__u64)address,
		       dso__is_vdso(dso) ? dso__short_name(dso) : dso__long_name(dso));
}

/* Returns how many bytes it copied, all from one map, or minus a cs_etm_gap_cause. */
ssize_t cs_etm_image__read(struct cs_etm_image *image, struct thread *thread, u64 address,
			   void *code, size_t size)
{
	struct machine *machine = maps__machine(thread__maps(thread));
	ssize_t len = -CS_ETM_GAP_NO_IMAGE;
	enum cs_etm_gap_cause cause;
	struct addr_location al;
	struct dso *dso;

	addr_location__init(&al);
	if (!thread__find_map(thread, cs_etm_cpumode(thread, address), address, &al))
		goto out;

	/* Loading the kernel's symbols decides which file it has, and replaces its maps */
	if (dso__kernel(map__dso(al.map))) {
		map__load(al.map);
		if (!thread__find_map(thread, al.cpumode, address, &al))
			goto out;
	}

	dso = map__dso(al.map);
	cause = check_file(image, dso, machine);
	if (!cause && dso__data(dso)->status != DSO_DATA_STATUS_ERROR)
		len = dso__data_read_offset(dso, machine, map__map_ip(al.map, address), code,
					    min_t(u64, size, map__end(al.map) - address));

	if (len <= 0) {
		len = -(ssize_t)(cause ?: CS_ETM_GAP_NO_IMAGE);
		warn_once(dso, address, -len);
	}
out:
	addr_location__exit(&al);
	return len;
}

/* The four bytes at @address as a little-endian number, with 0 for what is missing */
u32 cs_etm_image__opcode(struct cs_etm_image *image, struct thread *thread, u64 address)
{
	struct opcode *opcode = &image->opcodes[address / 4 % ARRAY_SIZE(image->opcodes)];
	const struct maps *maps = thread__maps(thread);

	if (opcode->address != address || opcode->maps != maps ||
	    opcode->generation != image->generation) {
		u8 bytes[4] = {};

		cs_etm_image__read(image, thread, address, bytes, sizeof(bytes));
		*opcode = (struct opcode){ maps, address, image->generation,
					   get_unaligned_le32(bytes) };
	}

	return opcode->value;
}

u64 cs_etm_image__generation(const struct cs_etm_image *image)
{
	return image->generation;
}

/* Call for each record that changes any maps or code. */
void cs_etm_image__invalidate(struct cs_etm_image *image)
{
	image->generation++;
}

struct new_mapping {
	struct cs_etm_image *image;
	const char *filename;
	const struct perf_record_mmap2 *mmap2;
	struct replacement range;
	u64 file_offset;
	bool replaces;
};

/* A library that was rebuilt keeps its name */
static bool is_same_file(struct dso *dso, const struct new_mapping *new)
{
	const struct perf_record_mmap2 *mmap2 = new->mmap2;
	const struct dso_id *id = dso__id_const(dso);

	if (strcmp(dso__name(dso), new->filename))
		return false;
	if (!mmap2)
		return true;
	if (!(mmap2->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
		return !id->mmap2_valid || id->ino == mmap2->ino;

	return !memcmp(id->build_id.data, mmap2->build_id,
		       min(id->build_id.size, mmap2->build_id_size));
}

static void note_overlap(struct map *old, struct new_mapping *new)
{
	struct replacement overlap = new->range;
	struct cs_etm_image *image = new->image;
	struct dso *dso = map__dso(old);

	overlap.start = max(overlap.start, map__start(old));
	overlap.end = min(overlap.end, map__end(old));

	/* Anonymous memory has no image to be confused with */
	if (overlap.start >= overlap.end || !(map__prot(old) & PROT_EXEC) ||
	    map__mapping_type(old) == MAPPING_TYPE__IDENTITY)
		return;

	if (is_same_file(dso, new) &&
	    map__map_ip(old, overlap.start) == new->file_offset + overlap.start - new->range.start)
		return;

	if (image)
		image->replacements[image->nr_replacements++ % MAX_REPLACEMENTS] = overlap;
	new->replaces = true;
}

/* @image may be NULL, just to learn whether there are any. */
static bool find_overlaps(struct cs_etm_image *image, struct machine *machine,
			  const union perf_event *event, u64 time)
{
	/* The two records start alike */
	const struct perf_record_mmap *mmap = &event->mmap;
	struct new_mapping new = {
		.image = image,
		.filename = event->header.type == PERF_RECORD_MMAP ? mmap->filename :
								     event->mmap2.filename,
		.mmap2 = event->header.type == PERF_RECORD_MMAP2 ? &event->mmap2 : NULL,
		.range = { mmap->pid, mmap->start, mmap->start + mmap->len, time },
		.file_offset = mmap->pgoff,
	};
	struct thread *thread = machine__find_thread(machine, mmap->pid, mmap->pid);

	if (!memchr(new.filename, '\0', (char *)event + event->header.size - new.filename))
		new.filename = "";

	for (u64 at = new.range.start; thread && at < new.range.end;) {
		struct map *old = maps__find_from(thread__maps(thread), at);

		if (!old)
			break;

		note_overlap(old, &new);
		at = map__end(old);
		map__put(old);
	}

	thread__put(thread);
	return new.replaces;
}

/* Whether an MMAP or MMAP2 that is about to be applied puts other code in the place of any */
bool cs_etm_image__is_replaced_by(struct machine *machine, const union perf_event *event)
{
	return find_overlaps(NULL, machine, event, 0);
}

/* Call before one is applied, if trace from before @time may yet be decoded. */
void cs_etm_image__note_mmap(struct cs_etm_image *image, struct machine *machine,
			     const union perf_event *event, u64 time)
{
	find_overlaps(image, machine, event, time);
}

/* Whether any code at all was replaced after @since */
bool cs_etm_image__has_doubts(const struct cs_etm_image *image, u64 since)
{
	return image->nr_replacements &&
	       image->replacements[(image->nr_replacements - 1) % MAX_REPLACEMENTS].time > since;
}

/* Whether the code at @address was replaced after @since. Says so once for each time. */
bool cs_etm_image__take_doubt(struct cs_etm_image *image, struct thread *thread, u64 address,
			      u64 since)
{
	size_t nr = min_t(size_t, image->nr_replacements, MAX_REPLACEMENTS);
	bool doubt = false;

	for (size_t age = 1; age <= nr; age++) {
		struct replacement *replacement;

		replacement = &image->replacements[(image->nr_replacements - age) %
						   MAX_REPLACEMENTS];
		if (replacement->time <= since)
			break;

		if (replacement->pid == thread__pid(thread) && !replacement->reported &&
		    address >= replacement->start && address < replacement->end) {
			replacement->reported = true;
			doubt = true;
		}
	}

	return doubt;
}
