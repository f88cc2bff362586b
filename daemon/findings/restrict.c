// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "daemon/findings/restrict.h"

static bool may_know_of(pid_t pid, pid_t own, const struct user *reader)
{
	return pid == own || (reader && !user_may_trace(*reader, pid));
}

/* If a loader's stride is to blame, the advice is about the first such loader, and names its data. */
static char *restrict_advice(const struct mw_finding *finding, pid_t own, const struct user *reader)
{
	mw_vec_for_each(loader, &finding->dram.loaders.list) {
		struct mw_finding general = { .kind = finding->kind };

		if (!loader->stride.component)
			continue;
		if (may_know_of(loader->pid, own, reader))
			break;
		mw_kinds[general.kind]->advise(&general);
		mw_fix_uninit(&general.fix);
		return general.advice;
	}
	/* Of an unknown kind in a history, we cannot tell whom the advice is about. */
	return finding->kind < MW_NR_KINDS ? mw_strdup(finding->advice) : NULL;
}

static struct mw_parties restrict_parties(const struct mw_parties *all, pid_t own,
					  const struct user *reader)
{
	struct mw_parties parties = {};

	mw_vec_for_each(party, &all->list)
		if (may_know_of(party->pid, own, reader))
			*mw_vec_push(&parties.list) = *party;
	return parties;
}

struct mw_finding finding_restrict(const struct mw_finding *finding, pid_t own,
				   const struct user *reader)
{
	struct mw_finding restricted = *finding;

	/* Keys that we do not know could tell of anyone, so they must not be written back. */
	restricted.saved = NULL;
	restricted.advice = restrict_advice(finding, own, reader);
	memset(&restricted.accesses, 0, sizeof(restricted.accesses));
	mw_vec_for_each(access, &finding->accesses)
		if (may_know_of(access->pid, own, reader))
			*mw_vec_push(&restricted.accesses) = *access;
	restricted.lock.holders = restrict_parties(&finding->lock.holders, own, reader);
	restricted.lock.waiters = restrict_parties(&finding->lock.waiters, own, reader);
	restricted.dram.loaders = (struct mw_loaders){};
	mw_vec_for_each(loader, &finding->dram.loaders.list)
		if (may_know_of(loader->pid, own, reader))
			*mw_vec_push(&restricted.dram.loaders.list) = *loader;
	return restricted;
}

void restricted_uninit(struct mw_finding *restricted)
{
	free(restricted->advice);
	mw_vec_free(&restricted->accesses);
	mw_vec_free(&restricted->lock.holders.list);
	mw_vec_free(&restricted->lock.waiters.list);
	mw_vec_free(&restricted->dram.loaders.list);
}

struct json_object *bulletin_for(const struct mw_bulletin *bulletin, const struct user *reader)
{
	struct mw_bulletin shown = *bulletin;
	struct json_object *json;

	shown.finding = finding_restrict(&bulletin->finding, bulletin->finding.pid, reader);
	json = mw_bulletin_to_json(&shown);
	restricted_uninit(&shown.finding);
	return json;
}

const struct mw_finding_access *finding_busiest_access(const struct mw_finding *finding, pid_t own)
{
	const struct mw_finding_access *busiest = NULL;

	mw_vec_for_each(access, &finding->accesses)
		if (access->pid == own && (!busiest || access->nr_samples > busiest->nr_samples))
			busiest = access;
	return busiest;
}
