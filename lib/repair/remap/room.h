/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds room in the patient's address space, and has the agent reserve it. */
#ifndef MW_REPAIR_REMAP_ROOM_H
#define MW_REPAIR_REMAP_ROOM_H

#include "repair/remap/link.h"

/* These two give the address, or 0 with a refusal. */
uint64_t mw_room_anywhere(struct mw_agent *agent, uint64_t size);
/* As close to @near as there is room. */
uint64_t mw_room_near(struct mw_agent *agent, uint64_t near, uint64_t size);

/*
 * Whether the page at @page was free at the last look. The heap may want to grow there, if @may_hem_heap;
 * allocators then go on with mmap().
 */
bool mw_room_is_free(const struct mw_patient *patient, uint64_t page, bool may_hem_heap);

#endif
