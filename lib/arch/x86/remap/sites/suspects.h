/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the code that has system calls, among all the places that have their bytes. */
#ifndef MW_ARCH_X86_REMAP_SITES_SUSPECTS_H
#define MW_ARCH_X86_REMAP_SITES_SUSPECTS_H

#include "arch/x86/remap/sites/sweep.h"

/* A function or, if there is a @stray, what surrounds that one system call outside of the functions. */
struct x86_suspect {
	struct x86_sweep sweep;
	const struct x86_step *stray;
};

struct x86_suspects {
	MW_DECLARE_VEC(struct x86_suspect) list;
};

/* They come in order. Uninit them either way. */
bool x86_find_suspects(struct x86_suspects *suspects, const struct mw_text *text,
		       struct mw_refusal *refusal);
void x86_suspects_uninit(struct x86_suspects *suspects);

/* Refuses the text for what may be a system call at @at. */
bool x86_refuse_unclear_call(const struct mw_text *text, size_t at, struct mw_refusal *refusal);

#endif
