// SPDX-License-Identifier: GPL-2.0-only
/* What a finding shows beforehand to be out of reach of the method `remap`. */
#include "explain/repair/repair.h"
#include "machine/page.h"

static const char *obstacle_in_memory(const struct mw_finding *finding)
{
	mw_vec_for_each(access, &finding->accesses)
		if (access->pid != finding->pid)
			return "several processes use the line, and bytes can be remapped only within one";
	if (finding->object.storage == MW_STORAGE_SHARED)
		return "shared memory cannot be remapped";
	if (finding->object.storage == MW_STORAGE_STACK)
		return "a stack cannot be remapped";
	if (finding->sweep && finding->span > MW_REMAP_MAX_PAGES * MW_SMALL_PAGE_SIZE)
		return "it is spread over more pages than can be remapped";
	return NULL;
}

static const char *obstacle_in_runtime(const struct mw_finding *finding)
{
	const struct mw_process *process = finding->process;
	bool is_go = process && process->has_goroutines, is_java = process && process->java;
	bool is_jit = false;

	mw_vec_for_each(access, &finding->accesses) {
		const struct mw_location *location = &access->location;

		is_go |= location->language == MW_LANGUAGE_GO;
		is_java |= location->language == MW_LANGUAGE_JAVA;
		if (!mw_location_is_in_repair(location))
			is_jit |= location->language == MW_LANGUAGE_JIT || !location->module;
	}
	if (is_java)
		return "the JVM places its objects and compiles its code by itself";
	if (is_go)
		return "Go places its objects and handles its signals by itself";
	if (is_jit)
		return "code that is made at run time, as by a JIT, cannot be redirected";
	return NULL;
}

static const char *why_no_instruction(const struct mw_finding *finding)
{
	mw_vec_for_each(access, &finding->accesses)
		if (mw_location_is_in_repair(&access->location))
			return "its bytes are remapped already, and this is from before that took effect, or is what remains";
	return "no instruction that uses the line is known, since its code could not be read or decoded";
}

/* The kernel finds a sleeping thread by the word's address, and compares the word there. */
static bool has_futex(const struct mw_finding *finding)
{
	mw_vec_for_each(access, &finding->accesses)
		if (mw_role_may_sleep(access->role))
			return true;
	return mw_role_may_sleep(finding->role);
}

const char *mw_repair_obstacle_to_remapping(const struct mw_finding *finding)
{
	const char *obstacle = obstacle_in_runtime(finding) ?: obstacle_in_memory(finding);

	if (obstacle)
		return obstacle;
	if (has_futex(finding))
		return "a lock that threads may sleep on cannot be remapped";
	/* This comes before the next, since a global looks like a mapped file while the program's file is absent. */
	if (!finding->repair.instructions.count)
		return why_no_instruction(finding);
	if (finding->object.storage == MW_STORAGE_FILE)
		return "memory that is mapped from a file cannot be remapped";
	return NULL;
}
