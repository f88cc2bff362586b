// SPDX-License-Identifier: GPL-2.0-only
/*
 * A plain store does not stall. The next fence or locked instruction waits for it, even in another function.
 * So a probe looks for the stores before a costly wait, and each of them is charged with it.
 */
#include "base/hash.h"
#include "detect/sharing/detector.h"

/* Samples land both on a store and after it, so one instruction can have several sites. */
struct sites {
	struct tally_key keys[4];
	unsigned int count;
};

static struct sites sites_of(const struct mw_sharing *sharing, const struct mw_process *process,
			     uint64_t ip)
{
	struct sites sites = {};

	mw_vec_for_each(entry, &sharing->suspects)
		if ((*entry)->wait && (*entry)->ip == ip && (*entry)->process == process &&
		    sites.count < ARRAY_SIZE(sites.keys))
			sites.keys[sites.count++] = (*entry)->tally->key;
	return sites;
}

/* It is the same in processes that have the same code at the stores' addresses, as after a fork. */
static uint64_t layout_in(const struct wait *wait, const struct mw_process *process)
{
	uint64_t layout = 0;

	for (unsigned int i = 0; i < wait->stores.count; i++)
		layout = mw_hash(layout, sweep_key(process, wait->stores.ips[i], 0).position);
	return layout;
}

/* Any of the stores may be the cause of all of it. The verdict sees to it that the time counts once. */
static void pass_on(struct mw_sharing *sharing, struct suspect *suspect, struct mw_access store)
{
	struct wait *wait = suspect->wait;
	const struct stall *stall = &suspect->tally->stall;
	uint64_t ns = mw_since(stall->direct_ns, wait->passed_ns);
	struct charge charge = { .site = suspect->tally->key.position, .is_steady = true };

	wait->passed_ns = stall->direct_ns;
	charge.stall.nr_samples = max(ns / max(stall->direct_ns / stall->nr_samples, 1), 1);
	store.precision = MW_ADDRESS_NEEDS_PROBE;
	store.write = store.queued = true;
	store.stack = (struct mw_stack_copy){};
	for (unsigned int i = 0; ns && i < wait->stores.count; i++) {
		const struct suspect *blind =
			suspect_find(sharing, blind_key(suspect->process, wait->stores.ips[i]));

		/* The decoder finds the nearest store by itself, and has charged that already. */
		if (blind && blind->blind->nearby_site == charge.site)
			continue;
		store.frame.ip = store.ip = wait->stores.ips[i];
		charge.stall.queued_ns = ns * wait->nr_hits_after[i] / wait->nr_hits;
		/* The stores that become suspects now must not evict this one. */
		sharing->tracing = suspect;
		intake_blind(sharing, suspect->process, &store, &charge);
	}
	sharing->tracing = NULL;
}

void mw_sharing_wait(struct mw_sharing *sharing, struct mw_process *process,
		     const struct mw_access *access)
{
	struct charge charge = { { access->period_ns, .nr_samples = 1 }, site_of(process, access) };
	struct tally_key key = site_key(charge.site);
	struct tally *tally = access->duplicate ? tallies_find(&sharing->tallies, &key) :
						  tallies_add(&sharing->tallies, key, &charge.stall,
							      access->time);
	struct suspect *suspect = suspect_sighted(sharing, tally, process, access, &charge);

	if (!suspect)
		return;
	suspect->wait->is_explained = sharing->contended_site == charge.site;
	if (suspect->wait->is_explained)
		suspect->wait->passed_ns += access->period_ns;
	else if (suspect->wait->nr_hits &&
		 suspect->wait->layout == layout_in(suspect->wait, process))
		pass_on(sharing, suspect, *access);
}

/* An unlock may have many callers, so it is probed again each time that its stall has doubled. */
bool wait_needs_probe(const struct suspect *suspect)
{
	return !suspect->wait->is_explained &&
	       suspect->tally->stall.direct_ns >= 2 * suspect->wait->traced_ns;
}

bool mw_sharing_traces(const struct mw_sharing *sharing, const struct mw_process *process,
		       uint64_t ip)
{
	return sites_of(sharing, process, ip).count;
}

static void learn_stores(struct wait *wait, const struct mw_process *process,
			 const struct mw_earlier_stores *stores)
{
	/* Another process may have the same code at other addresses. */
	if (wait->layout != layout_in(wait, process))
		*wait = (struct wait){ .passed_ns = wait->passed_ns };
	wait->nr_hits++;
	for (unsigned int i = 0; i < stores->count; i++) {
		unsigned int known = 0;

		while (known < wait->stores.count && wait->stores.ips[known] != stores->ips[i])
			known++;
		if (known == ARRAY_SIZE(wait->stores.ips))
			continue;
		wait->stores.ips[known] = stores->ips[i];
		wait->stores.count = max(wait->stores.count, known + 1);
		wait->nr_hits_after[known] = min(wait->nr_hits_after[known] + 1, wait->nr_hits);
	}
	wait->layout = layout_in(wait, process);
}

void mw_sharing_earlier_stores(struct mw_sharing *sharing, struct mw_process *process,
			       const struct mw_access *hit, const struct mw_earlier_stores *stores)
{
	struct sites sites = sites_of(sharing, process, hit->ip);

	for (unsigned int i = 0; i < sites.count; i++) {
		struct suspect *suspect = suspect_find(sharing, sites.keys[i]);

		if (!suspect)
			continue;
		learn_stores(suspect->wait, process, stores);
		pass_on(sharing, suspect, *hit);
	}
}

static void end_probe(struct suspect *suspect, const struct mw_window *window)
{
	suspect->refusal = window->refusal;
	suspect->nr_windows += !window->refusal;
	if (!suspect->wait->nr_hits) {
		suspect_reschedule(suspect, window->end + (window->refusal ? RETRY_PROBE_NS : 0),
				   false);
		return;
	}
	suspect->wait->traced_ns = suspect->tally->stall.direct_ns;
	suspect->nr_misses = 0;
	suspect->routine = true;
}

void wait_probe_end(struct mw_sharing *sharing, const struct mw_window *window,
		    const struct mw_process *process, uint64_t ip)
{
	struct sites sites = sites_of(sharing, process, ip);

	for (unsigned int i = 0; i < sites.count; i++)
		end_probe(suspect_find(sharing, sites.keys[i]), window);
}

/* Each process that has been charged with the wait has the store as a suspect of its own. */
static void list_stores(const struct mw_sharing *sharing, const struct suspect *suspect,
			mw_wait_fn *take, void *context)
{
	const struct wait *wait = suspect->wait;

	mw_vec_for_each(entry, &sharing->suspects) {
		const struct suspect *store = *entry;

		for (unsigned int i = 0; store->blind && i < wait->stores.count; i++)
			if (store->ip == wait->stores.ips[i] &&
			    wait->layout == layout_in(wait, store->process))
				take(context, store->process, suspect->ip, store->ip,
				     (double)wait->nr_hits_after[i] / wait->nr_hits);
	}
}

void mw_sharing_list_waits(const struct mw_sharing *sharing, mw_wait_fn *take, void *context)
{
	mw_vec_for_each(entry, &sharing->suspects)
		if ((*entry)->wait)
			list_stores(sharing, *entry, take, context);
}
