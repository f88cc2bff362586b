// SPDX-License-Identifier: GPL-2.0-only
/* In assembly, so that they are the same loops whatever the compiler and its options. */
#include <cpuid.h>

#include "base/line.h"
#include "machine/calibration/kernels.h"

#ifdef __CHECKER__
int __builtin_cpu_supports(const char *feature);
#endif

#define CPUID_EXTENDED_FEATURES 7
#define UNROLL 8

/* clang-format off */
#define CLOBBERS "memory", "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7"

#define AT(base, width) "\\i*" #width "(%" #base ")"
#define LOAD(move, reg, width, base) move " " AT(base, width) ", %%" reg "\\i\n"
#define STORE(move, reg, width, base) move " %%" reg "\\i, " AT(base, width) "\n"
#define EIGHT(body) ".irp i,0,1,2,3,4,5,6,7\n" body ".endr\n"
#define TWO(body) ".irp i,0,1\n" body ".endr\n"
/* Some CPUs skip a store of zeroes over zeroes. */
#define FILL(move, reg) ".irp i,0,1,2,3,4,5,6,7\n" move " %[ones], %%" reg "\\i\n.endr\n"

/* Runs @body until %0 has covered a @parts-th of the buffer; %1 to %3 are in the other parts. */
#define DEFINE_KERNEL(name, parts, step, before, body, after)					\
	static void name(char *buffer, size_t size)						\
	{											\
		size_t part = size / (parts);							\
		char *end = buffer + part, *b = end, *c = b + part, *d = c + part;		\
												\
		__asm__ volatile(before ".p2align 6\n1:\n" body					\
				 "add %[by], %0\n"						\
				 ".if " #parts " > 1\nadd %[by], %1\n.endif\n"			\
				 ".if " #parts " > 2\nadd %[by], %2\nadd %[by], %3\n.endif\n"	\
				 "cmp %[end], %0\njb 1b\n" after				\
				 : "+&r"(buffer), "+&r"(b), "+&r"(c), "+&r"(d)			\
				 : [end] "r"(end), [by] "i"(step), [ones] "m"(ones)		\
				 : CLOBBERS);							\
	}

#define UPDATE(move, reg, width, base) LOAD(move, reg, width, base) "" STORE(move, reg, width, base)
#define STREAMS(op, move, reg, width)								\
	TWO(op(move, reg, width, 0) op(move, reg, width, 1)					\
	    op(move, reg, width, 2) op(move, reg, width, 3))

#define DEFINE_KERNELS(set, title, move, stream, reg, width, after)				\
	DEFINE_KERNEL(set##_load, 1, UNROLL * (width), "",					\
		      EIGHT(LOAD(move, reg, width, 0)), after)					\
	DEFINE_KERNEL(set##_load_streams, 4, 2 * (width), "",					\
		      STREAMS(LOAD, move, reg, width), after)					\
	DEFINE_KERNEL(set##_store, 1, UNROLL * (width), FILL(move, reg),			\
		      EIGHT(STORE(move, reg, width, 0)), after)					\
	DEFINE_KERNEL(set##_stream, 1, UNROLL * (width), FILL(move, reg),			\
		      EIGHT(STORE(stream, reg, width, 0)), "sfence\n" after)			\
	DEFINE_KERNEL(set##_update, 1, UNROLL * (width), "",					\
		      EIGHT(UPDATE(move, reg, width, 0)), after)				\
	DEFINE_KERNEL(set##_update_streams, 4, 2 * (width), "",					\
		      STREAMS(UPDATE, move, reg, width), after)					\
	DEFINE_KERNEL(set##_copy, 2, UNROLL * (width), "",					\
		      EIGHT(LOAD(move, reg, width, 0) STORE(stream, reg, width, 1)),		\
		      "sfence\n" after)								\
	DEFINE_KERNEL(set##_combine, 2, UNROLL * (width), "",					\
		      EIGHT(LOAD(move, reg, width, 1) UPDATE(move, reg, width, 0)), after)	\
	static const struct mw_kernels set = {							\
		title, { set##_load, set##_load_streams, set##_store, set##_stream,		\
			 set##_update, set##_update_streams, set##_copy, set##_combine }	\
	}

static const uint64_t ones[8] __attribute__((aligned(64))) = { 1, 1, 1, 1, 1, 1, 1, 1 };

DEFINE_KERNELS(sse2, "SSE2", "movapd", "movntpd", "xmm", 16, "");
DEFINE_KERNELS(avx, "AVX", "vmovapd", "vmovntpd", "ymm", 32, "vzeroupper\n");
DEFINE_KERNELS(avx512, "AVX-512", "vmovapd", "vmovntpd", "zmm", 64, "vzeroupper\n");
/* clang-format on */

const struct mw_kernels *mw_kernels(void)
{
	if (__builtin_cpu_supports("avx512f"))
		return &avx512;
	return __builtin_cpu_supports("avx") ? &avx : &sse2;
}

/* Not unrolled: a stride prefetcher follows each instruction, so that would multiply the stride. */
#define STRIDED_LOOP(access) ".p2align 6\n1:\n" access "\nadd %2, %0\ncmp %1, %0\njb 1b"

void mw_load_strided(char *first, const char *end, size_t stride)
{
	__asm__ volatile(STRIDED_LOOP("mov (%0), %%rax")
			 : "+&r"(first)
			 : "r"(end), "r"(stride)
			 : "memory", "cc", "rax");
}

void mw_store_strided(char *first, const char *end, size_t stride)
{
	__asm__ volatile(STRIDED_LOOP("mov %2, (%0)")
			 : "+&r"(first)
			 : "r"(end), "r"(stride)
			 : "memory", "cc");
}

/* The answer is cached, since CPUID traps to the hypervisor in a virtual machine. */
static bool has_clflushopt(void)
{
	static int known = -1;
	unsigned int eax, ebx = 0, ecx, edx;

	if (__atomic_load_n(&known, __ATOMIC_RELAXED) < 0) {
		__get_cpuid_count(CPUID_EXTENDED_FEATURES, 0, &eax, &ebx, &ecx, &edx);
		__atomic_store_n(&known, (ebx & bit_CLFLUSHOPT) != 0, __ATOMIC_RELAXED);
	}
	return __atomic_load_n(&known, __ATOMIC_RELAXED);
}

void mw_flush_strided(const char *first, const char *end, size_t stride)
{
	bool unordered = has_clflushopt();

	for (const char *line = first; line < end; line += stride)
		if (unordered)
			__asm__ volatile("clflushopt %0" : : "m"(*line) : "memory");
		else
			__asm__ volatile("clflush %0" : : "m"(*line) : "memory");
	mw_drain();
}

void mw_flush(const void *buffer, size_t size)
{
	mw_flush_strided(buffer, (const char *)buffer + size, MW_LINE_SIZE);
}

void mw_drain(void)
{
	__asm__ volatile("mfence" : : : "memory");
}

/* A chain of one-cycle additions. They add a register, since some cores fold constants away. */
void mw_spend_cycles(uint64_t count)
{
	uint64_t sum = 0;

	for (uint64_t left = count / 64; left; left--)
		__asm__ volatile(".rept 64\nadd %1, %0\n.endr" : "+r"(sum) : "r"(count));
}

void mw_relax(void)
{
	__asm__ volatile("pause" : : : "memory");
}
