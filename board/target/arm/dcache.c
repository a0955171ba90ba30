/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The CPUs' data cache, as far as it matters to a device that is not coherent
 *
 * This is the worst cache that the architecture allows: it holds every line,
 * since any may be fetched speculatively, and never evicts one. Guest RAM is
 * what the CPUs see. A line that has had maintenance also has two copies here:
 *
 *   memory   what a device sees
 *   seen     what the CPUs saw at the last maintenance
 *
 * A line is dirty if guest RAM differs from @seen, or if it has had no
 * maintenance. A store that changes nothing therefore goes unnoticed.
 */

#include "qemu/osdep.h"
#include "qemu/lockable.h"
#include "cpu.h"
#include "cpregs.h"
#include "exec/cpu_ldst.h"
#include "dcache.h"
#include "internals.h"

#define LINE_SIZE 64
#define LINES_PER_PAGE 64
#define CACHE_PAGE_SIZE (LINE_SIZE * LINES_PER_PAGE)

#define CRM_CLEAN 10

typedef struct Line {
    bool known;
    uint8_t memory[LINE_SIZE];
    uint8_t seen[LINE_SIZE];
} Line;

static QemuMutex lock;
/* From the host address of a page of RAM to its lines */
static GHashTable *pages;

static Line *line_at(uint8_t *ram)
{
    void *page = QEMU_ALIGN_PTR_DOWN(ram, CACHE_PAGE_SIZE);
    Line *lines = g_hash_table_lookup(pages, page);

    if (!lines) {
        lines = g_new0(Line, LINES_PER_PAGE);
        g_hash_table_insert(pages, page, lines);
    }
    return &lines[(uintptr_t)ram / LINE_SIZE % LINES_PER_PAGE];
}

static bool is_dirty(const Line *line, const uint8_t *ram)
{
    return !line->known || memcmp(line->seen, ram, LINE_SIZE);
}

static void clean(Line *line, const uint8_t *ram)
{
    memcpy(line->seen, ram, LINE_SIZE);
    memcpy(line->memory, line->seen, LINE_SIZE);
    line->known = true;
}

static void maintain(CPUARMState *env, const ARMCPRegInfo *ri, uint64_t address)
{
    uint8_t *ram = tlb_vaddr_to_host(env, QEMU_ALIGN_DOWN(address, LINE_SIZE),
                                     MMU_DATA_LOAD, arm_env_mmu_index(env));
    Line *line;

    if (!ram) {
        return;
    }

    QEMU_LOCK_GUARD(&lock);
    line = line_at(ram);
    if (is_dirty(line, ram)) {
        /* Even an invalidation may clean first */
        clean(line, ram);
    } else if (ri->crm != CRM_CLEAN &&
               memcmp(line->seen, line->memory, LINE_SIZE)) {
        memcpy(line->seen, line->memory, LINE_SIZE);
        memcpy(ram, line->memory, LINE_SIZE);
    }
}

void arm_dcache_attach(ARMCPU *cpu)
{
    /* DC IVAC, DC CVAC and DC CIVAC */
    static const int crms[] = { 6, CRM_CLEAN, 14 };

    if (!pages) {
        qemu_mutex_init(&lock);
        pages = g_hash_table_new(NULL, NULL);
    }

    for (int i = 0; i < ARRAY_SIZE(crms); i++) {
        uint32_t key = ENCODE_AA64_CP_REG(CP_REG_ARM64_SYSREG_CP,
                                          7, crms[i], 1,
                                          crms[i] == 6 ? 0 : 3, 1);
        ARMCPRegInfo *ri = g_hash_table_lookup(cpu->cp_regs,
                                               (gpointer)(uintptr_t)key);

        ri->type = ARM_CP_NO_RAW | ARM_CP_SUPPRESS_TB_END;
        ri->writefn = maintain;
    }
}

/* Returns false if any of the lines is dirty */
static bool transfer(uint8_t *ram, uint8_t *data, size_t len, bool is_write)
{
    bool all_clean = true;

    QEMU_LOCK_GUARD(&lock);
    while (len) {
        size_t offset = (uintptr_t)ram % LINE_SIZE;
        size_t n = MIN(len, LINE_SIZE - offset);
        Line *line = line_at(ram);

        if (is_dirty(line, ram - offset)) {
            all_clean = false;
            clean(line, ram - offset);
        }
        if (is_write) {
            memcpy(line->memory + offset, data, n);
        } else {
            memcpy(data, line->memory + offset, n);
        }
        ram += n;
        data += n;
        len -= n;
    }
    return all_clean;
}

ARMDMAResult arm_dcache_bypass(AddressSpace *as, hwaddr addr, uint8_t *data,
                               size_t len, bool is_write)
{
    ARMDMAResult result = ARM_DMA_OK;

    RCU_READ_LOCK_GUARD();
    while (len) {
        hwaddr offset, n = len;
        MemoryRegion *mr = address_space_translate(as, addr, &offset, &n,
                                                   is_write,
                                                   MEMTXATTRS_UNSPECIFIED);

        if (!memory_region_is_ram(mr)) {
            return ARM_DMA_FAULT;
        }
        if (!transfer(memory_region_get_ram_ptr(mr) + offset, data, n,
                      is_write)) {
            result = ARM_DMA_DIRTY;
        }
        addr += n;
        data += n;
        len -= n;
    }
    return result;
}
