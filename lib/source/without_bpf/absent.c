// SPDX-License-Identifier: GPL-2.0-only
/* Under `make WITH_BPF=no`, this takes the place of the BPF transport and of the allocator's probes. */
#include <errno.h>

#include "source/alloc/probes.h"
#include "source/bpf/samplers.h"
#include "source/live/transport.h"

static int refuse_transport(struct mw_sampling *sampling, unsigned int rate, struct mw_error *why)
{
	return mw_fail(why, -EOPNOTSUPP, "memwatch was built without BPF; use --transport perf");
}

const struct mw_transport_ops mw_bpf_transport = { .id = MW_TRANSPORT_BPF,
						   .open = refuse_transport };

void mw_samplers_open_early(void)
{
}

void mw_samplers_close_if_unused(void)
{
}

const struct mw_pmu *mw_samplers_pmu(void)
{
	return NULL;
}

struct mw_alloc_probes *mw_alloc_probes_new(struct mw_error *error)
{
	mw_fail(error, -EOPNOTSUPP,
		"memwatch was built without BPF, and cannot probe the allocator; use memwatchctl run");
	return NULL;
}

void mw_alloc_probes_free(struct mw_alloc_probes *probes)
{
}

/* There are never any probes to call the rest on. */
int mw_alloc_probes_add(struct mw_alloc_probes *probes, struct mw_process *process,
			struct mw_error *error)
{
	abort();
}

void mw_alloc_probes_drain(struct mw_alloc_probes *probes, struct mw_probes_health *health)
{
	abort();
}

struct mw_allocation *mw_alloc_probes_find(const struct mw_alloc_probes *probes,
					   const struct mw_process *process, uint64_t address)
{
	abort();
}
