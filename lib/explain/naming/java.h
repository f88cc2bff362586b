/* SPDX-License-Identifier: GPL-2.0-only */
/* Names from a JVM. Each of these that returns false has done nothing. */
#ifndef MW_EXPLAIN_NAMING_JAVA_H
#define MW_EXPLAIN_NAMING_JAVA_H

#include "explain/naming/naming.h"

void mw_java_add_frames(struct mw_call_chain *chain, const struct mw_accessor *accessor);
bool mw_java_name_code(const struct mw_call_chain *chain, uint64_t ip,
		       struct mw_location *location);
/* For the JVM's own code, and for generated code of which it has told nothing. */
void mw_java_note_nameless(const struct mw_process *process, struct mw_location *location);
bool mw_java_add_callers(struct mw_call_path *path, const struct mw_call_chain *chain,
			 bool with_innermost, size_t end);
/* 0 if the chain has no Java frames. */
uint64_t mw_java_function_site(const struct mw_call_chain *chain);

bool mw_java_name_data(const struct mw_accessor *accessor, struct mw_finding_access *access);
bool mw_java_learn_from(struct mw_finding_access *access, const struct mw_finding_access *other);
bool mw_java_name_field(struct mw_finding_access *access);

/* Java's objects have no site of allocation, so their classes tell findings apart. This gives @id for others. */
uint64_t mw_java_identify(const struct mw_finding *finding, uint64_t id);
/* Whether both write to Java's objects, and to none of the same class. */
bool mw_java_writes_differ(const struct mw_finding *a, const struct mw_finding *b);

#endif
