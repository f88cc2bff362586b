// SPDX-License-Identifier: GPL-2.0-only
/*
 * Checks that a report fits the command. Safety does not rest on this, since the library and the tender leave
 * the code of any other build alone. It spares the user a run in which nothing would be repaired.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/table.h"
#include "base/text.h"
#include "repair/plan.h"
#include "process/model.h"
#include "preload/program.h"

#define MAKE_ANOTHER "make a new report"

static bool only_remaps(const struct mw_repair_plan *plan)
{
	return !plan->rules.count && !plan->tending;
}

/* Keeps one call or instruction for each build id. A remapping that fails must not stop the other repairs. */
static void list_files(const struct mw_repair_plan *plan, struct mw_table *calls)
{
	mw_vec_for_each(planned, &plan->findings) {
		if (planned->remapped && only_remaps(plan))
			mw_vec_for_each(instruction, &planned->finding->repair.instructions)
				mw_table_set(calls, mw_hash_text(0, instruction->code.build_id),
					     &instruction->code);
		if (!planned->rules)
			continue;
		mw_vec_for_each(site, &planned->finding->repair.sites)
			mw_vec_for_each(call, &site->calls)
				mw_table_set(calls, mw_hash_text(0, call->build_id), call);
	}
}

static int check_loadable(const struct mw_program *program, const char *name, struct mw_error *why)
{
	if (program->linkage == MW_LINKED_STATIC)
		return mw_fail(
			why, -ENOEXEC,
			"%s is linked statically, so no library can come before its allocator; link it dynamically, or follow the advice",
			name);
	if (program->linkage == MW_LINKED_FOREIGN)
		return mw_fail(
			why, -ENOEXEC,
			"%s is built for another C library or word size, and cannot load ours; follow the advice",
			name);
	if (program->privileged && program->linkage != MW_LINKED_SCRIPT)
		return mw_fail(
			why, -EPERM,
			"%s is setuid or setgid or has capabilities, so the loader would ignore the library; run a plain copy of it",
			name);
	return 0;
}

static int check_traceable(const struct mw_program *program, const char *name, struct mw_error *why)
{
	if (program->privileged && program->linkage != MW_LINKED_SCRIPT && geteuid())
		return mw_fail(
			why, -EPERM,
			"%s is setuid or setgid or has capabilities, so only root may trace it; run a plain copy of it",
			name);
	return 0;
}

/* The word of the command line that names @call's file, by build id or else by file name; or NULL. */
static const char *word_for(const struct mw_repair_call *call, char *const *argv,
			    struct mw_program *program)
{
	const char *name = mw_path_name(call->path);

	for (char *const *word = argv; *word; word++) {
		mw_program_find(program, *word);
		if (mw_text_equal(program->build_id, call->build_id))
			return *word;
	}
	for (char *const *word = argv; *word; word++) {
		mw_program_find(program, *word);
		if (program->linkage > MW_LINKED_SCRIPT && !strcmp(mw_path_name(*word), name))
			return *word;
	}
	return NULL;
}

/* Sets @named if the file is on the command line. */
static int check_call(const struct mw_repair_call *call, char *const *argv, bool preloads,
		      bool *named, struct mw_error *why)
{
	const char *build_id = call->build_id, *word, *file;
	struct mw_program program;

	word = word_for(call, argv, &program);
	file = word ?: call->path;
	*named |= word != NULL;
	if (!word)
		mw_program_find(&program, file);
	if (program.linkage > MW_LINKED_SCRIPT && strcmp(program.build_id, build_id) != 0)
		return mw_fail(why, -ESTALE,
			       "%s has been rebuilt: its build id is %s, not %s; " MAKE_ANOTHER,
			       file, *program.build_id ? program.build_id : "missing", build_id);
	if (word && !preloads)
		return check_traceable(&program, word, why);
	/* A shared library names no loader, and so would be mistaken for a static program. */
	return word && program.linkage != MW_LINKED_STATIC ? check_loadable(&program, word, why) :
							     0;
}

/* @name is a process's, which the kernel cuts short. */
static bool mentions(char *const *argv, const char *name)
{
	if (!name || !*name)
		return false;
	if (!strncmp(mw_path_name(*argv), name, MW_NAME_SIZE - 1))
		return true;
	while (*++argv)
		if (strstr(*argv, name))
			return true;
	return false;
}

/* The sites may lie in a library, or in a program that the command starts. */
static bool may_reach_sites(const struct mw_repair_plan *plan, char *const *argv)
{
	mw_vec_for_each(planned, &plan->findings)
		if (mentions(argv, planned->finding->process_name))
			return true;
	return mentions(argv, plan->report.name);
}

int mw_repair_check_fit(const struct mw_repair_plan *plan, char *const *argv, struct mw_error *why)
{
	struct mw_table calls = {};
	const struct mw_repair_call *call;
	struct mw_program command;
	bool named = false;
	int err;

	mw_program_find(&command, *argv);
	err = plan->rules.count ? check_loadable(&command, *argv, why) : 0;
	list_files(plan, &calls);
	mw_table_for_each(call, &calls)
		err = err ?: check_call(call, argv, plan->rules.count, &named, why);
	mw_table_free(&calls);
	if (err || named || command.linkage <= MW_LINKED_SCRIPT || may_reach_sites(plan, argv))
		return err;
	return mw_fail(why, -ESTALE, "it is about %s, not %s; " MAKE_ANOTHER,
		       plan->findings.items->finding->process_name ?: "another program", *argv);
}
