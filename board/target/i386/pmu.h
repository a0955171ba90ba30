/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Intel's architectural performance monitoring, for TCG
 */

#ifndef TARGET_I386_PMU_H
#define TARGET_I386_PMU_H

#include "cpu.h"

#if defined(CONFIG_TCG) && !defined(CONFIG_USER_ONLY)
#define x86_has_pmu(env) (env_archcpu(env)->pmu != NULL)
#else
#define x86_has_pmu(env) false
#endif

/* These need a CPU with pmu=on. The rest also need its own thread. */
void x86_pmu_realize(X86CPU *cpu);
void x86_pmu_unrealize(X86CPU *cpu);
void x86_pmu_reset(X86CPU *cpu);
void x86_pmu_cpuid(uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx);
/* EAX of CPUID leaf 0x1A */
uint32_t x86_pmu_core_type(X86CPU *cpu);

bool x86_pmu_owns_msr(CPUX86State *env, uint32_t msr);
uint64_t x86_pmu_rdmsr(CPUX86State *env, uint32_t msr);
void x86_pmu_set_halted(CPUX86State *env, bool halted);

/* These return false for #GP */
bool x86_pmu_wrmsr(CPUX86State *env, uint32_t msr, uint64_t value);
bool x86_pmu_rdpmc(CPUX86State *env, uint32_t index, uint64_t *value);

#endif
