// SPDX-License-Identifier: GPL-2.0-only
#include "base/hash.h"
#include "detect/kernel_time.h"

#define MAX_DOORS 256
#define MAX_SPOTS 16384
/* A door with this part of all the time is worth faster samples, until so many have been taken. */
#define NOTABLE_ONE_IN 10
#define MIN_NOTABLE_NS (50 * NSEC_PER_MSEC)
#define ENOUGH_STACKS 200
#define RECENT_NS (100 * NSEC_PER_MSEC)

static void door_free(struct mw_kernel_door *door)
{
	mw_process_put(door->example.process);
	mw_example_uninit(&door->example);
	free(door);
}

void mw_kernel_tally_uninit(struct mw_kernel_tally *tally)
{
	struct mw_kernel_door *door;
	struct mw_kernel_spot *spot;

	mw_table_for_each(door, &tally->doors)
		door_free(door);
	mw_table_for_each(spot, &tally->spots)
		free(spot);
	mw_table_free(&tally->doors);
	mw_table_free(&tally->spots);
	*tally = (struct mw_kernel_tally){};
}

static uint64_t key_of(const struct mw_process *process, const struct mw_frame_regs *frame)
{
	return mw_hash(process->id, frame->ip);
}

const struct mw_kernel_door *mw_kernel_door_of(const struct mw_kernel_tally *tally,
					       const struct mw_accessor *accessor)
{
	return mw_table_get(&tally->doors, key_of(accessor->process, &accessor->view.frame));
}

static void drop_least_door(struct mw_kernel_tally *tally)
{
	struct mw_table_slot *least = NULL;

	for (struct mw_table_slot *slot = tally->doors.slots;
	     slot < tally->doors.slots + tally->doors.nr_slots; slot++)
		if (slot->value && (!least || ((struct mw_kernel_door *)slot->value)->ns <
						      ((struct mw_kernel_door *)least->value)->ns))
			least = slot;
	if (least)
		door_free(mw_table_remove(&tally->doors, least->key));
}

static void add_door(struct mw_kernel_tally *tally, struct mw_process *process,
		     const struct mw_access *access, bool is_system_call)
{
	struct mw_kernel_door *door = mw_table_get(&tally->doors, key_of(process, &access->frame));

	if (door) {
		mw_example_add(&door->example, access);
	} else {
		if (tally->doors.count == MAX_DOORS)
			drop_least_door(tally);
		door = mw_zalloc(sizeof(*door));
		mw_example_init(&door->example, mw_process_get(process), access);
		mw_table_set(&tally->doors, key_of(process, &access->frame), door);
	}
	/* An interrupt can also find the thread right after its system call. */
	door->is_system_call |= is_system_call;
	door->ns += access->period_ns;
	door->last_at = access->time;
	door->last_tid = access->tid;
}

void mw_kernel_tally_add(struct mw_kernel_tally *tally, struct mw_process *process,
			 const struct mw_access *access, bool is_system_call)
{
	struct mw_kernel_spot *spot = mw_table_get(&tally->spots, access->ip);

	tally->ns += access->period_ns;
	tally->nr_stacks += access->stack.size > 0;
	add_door(tally, process, access, is_system_call);
	/* By the time that the table is full, the costly ones are in it. */
	if (!spot && tally->spots.count < MAX_SPOTS) {
		spot = mw_zalloc(sizeof(*spot));
		spot->position = access->ip;
		mw_table_set(&tally->spots, access->ip, spot);
	}
	if (spot)
		spot->ns += access->period_ns;
}

pid_t mw_kernel_tally_wants_calls(const struct mw_kernel_tally *tally, uint64_t whole_ns,
				  uint64_t now)
{
	const struct mw_kernel_door *door;

	if (tally->nr_stacks >= ENOUGH_STACKS || tally->ns * NOTABLE_ONE_IN < whole_ns)
		return 0;
	mw_table_for_each(door, &tally->doors)
		if (!door->example.nr_stacks && door->ns >= MIN_NOTABLE_NS &&
		    door->ns * NOTABLE_ONE_IN >= whole_ns &&
		    mw_since(now, door->last_at) < RECENT_NS)
			return door->last_tid;
	return 0;
}
