// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "repair/remap/room.h"

#define GIB (UINT64_C(1) << 30)
#define LOWEST_ADDRESS 0x10000
#define HEAP_GROWTH (64 * GIB)
#define STACK_GROWTH (4 * GIB)
/* The program maps and unmaps too, so a gap may be gone when we ask for it. */
#define MAX_ATTEMPTS 4

/* Unmapped addresses that we may use. Up to @heap_limit, the heap would grow into them. */
struct gap {
	uint64_t start;
	uint64_t end;
	uint64_t heap_limit;
};

static struct gap gap_before(const struct mw_patient *patient, const struct mw_vma *vma)
{
	const struct mw_vma *previous = vma == patient->vmas.items ? NULL : vma - 1;
	struct gap gap = { previous ? previous->end : LOWEST_ADDRESS, vma->start };

	if (previous && !strcmp(previous->path, "[heap]"))
		gap.heap_limit = gap.start + HEAP_GROWTH;
	if (!strcmp(vma->path, "[stack]"))
		gap.end = mw_since(gap.end, STACK_GROWTH);
	/* It lies among the kernel's addresses. */
	if (!strcmp(vma->path, "[vsyscall]"))
		gap.end = 0;
	return gap;
}

bool mw_room_is_free(const struct mw_patient *patient, uint64_t page, bool may_hem_heap)
{
	mw_vec_for_each(vma, &patient->vmas) {
		if (vma->end > page) {
			struct gap gap = gap_before(patient, vma);

			return page >= gap.start && page < gap.end &&
			       (may_hem_heap || page >= gap.heap_limit);
		}
	}
	return false;
}

/* At the top of a gap, as the kernel would choose, unless that is too far above. */
static uint64_t best_place(const struct mw_patient *patient, uint64_t near, uint64_t size)
{
	uint64_t best = 0, lowest_cost = UINT64_MAX;

	mw_vec_for_each(vma, &patient->vmas) {
		struct gap gap = gap_before(patient, vma);
		uint64_t place =
			min(mw_since(gap.end, size), round_up(near + GIB, MW_SMALL_PAGE_SIZE));
		uint64_t cost = mw_distance(place, near) + (place < gap.heap_limit ? GIB / 2 : 0);

		if (place >= gap.start && cost < lowest_cost) {
			best = place;
			lowest_cost = cost;
		}
	}
	return best;
}

static bool reserve(struct mw_agent *agent, uint64_t address, uint64_t size)
{
	struct mw_agent_request request = { .verb = MW_AGENT_RESERVE,
					    .address = address,
					    .size = round_up(size, MW_SMALL_PAGE_SIZE) };

	return mw_agent_order(agent, request, "map memory");
}

uint64_t mw_room_anywhere(struct mw_agent *agent, uint64_t size)
{
	return reserve(agent, 0, size) ? agent->status.address : 0;
}

uint64_t mw_room_near(struct mw_agent *agent, uint64_t near, uint64_t size)
{
	size = round_up(size, MW_SMALL_PAGE_SIZE);
	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		if (!mw_patient_refresh(agent->patient, agent->refusal))
			break;
		if (reserve(agent, best_place(agent->patient, near, size), size))
			return agent->status.address;
		if (agent->status.error != -EEXIST)
			break;
	}
	return 0;
}
