// SPDX-License-Identifier: GPL-2.0-only
/* What is kept of a JVM's names, which come from a reader or a recording and are not trusted. */
#include "process/java.h"
#include "symbols/reader/types.h"
#include "unit.h"

#define IP 0x1000

/* Returns whether the instruction has these names afterwards. */
static bool note(struct mw_process *process, const char *method, uint64_t object_size)
{
	struct mw_java_names names = { .nr_inlined = 1, .tid = object_size };
	struct mw_allocation *block;
	bool is_taken;
	char *text;

	*mw_vec_push(&names.frames) = (struct mw_java_frame){ mw_strdup(method) };
	text = mw_java_names_write(&names);
	block = mw_allocation_with_names(&(struct mw_allocation){ .size = object_size }, text);
	mw_process_note_java(process, IP, block, false);
	is_taken = mw_process_java_at(process, IP, false) == block;
	mw_allocation_put(block);
	mw_java_names_uninit(&names);
	free(text);
	return is_taken;
}

START_TEST(another_method_takes_over_an_address)
{
	struct mw_process process = { .java = mw_java_new() };

	ck_assert(note(&process, "A.first", 16));
	ck_assert(!note(&process, "A.first", 0));
	ck_assert(note(&process, "A.second", 0));
	mw_java_free(process.java);
}

START_TEST(names_are_defused)
{
	struct mw_java_names names;

	mw_java_names_read(&names, "{\"type\": \"A\\u001b\", \"tag\": \"A\\n\"}");
	ck_assert_pstr_eq(names.type, "A?");
	ck_assert_pstr_eq(names.tag, "A?");
	mw_java_names_uninit(&names);
}

START_TEST(debug_info_cannot_pass_for_a_jvm)
{
	struct mw_packet packet = {};

	mw_put_number(&packet, MW_LANGUAGE_JAVA);
	mw_put_number(&packet, MW_LANGUAGE_GO);
	ck_assert_int_eq(mw_receive_language(&packet), MW_LANGUAGE_UNKNOWN);
	ck_assert_int_eq(mw_receive_language(&packet), MW_LANGUAGE_GO);
	mw_packet_uninit(&packet);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, another_method_takes_over_an_address);
	tcase_add_test(tests, names_are_defused);
	tcase_add_test(tests, debug_info_cannot_pass_for_a_jvm);
}
