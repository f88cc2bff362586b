/* SPDX-License-Identifier: GPL-2.0-only */
/* A process's files, as it sees them: in its own root directory, and even after it has gone. */
#ifndef MW_PROCESS_FILES_H
#define MW_PROCESS_FILES_H

#include "base/errand.h"
#include "symbols/binary.h"
#include "process/model.h"

/* Opens the file behind one of the process's mappings, if it can still be reached. */
void mw_process_open_image(const struct mw_process *process, const struct mw_mapping *mapping);
/* The names in a mapping's file, or NULL if that is no ELF file. @mapping may be NULL. */
struct mw_binary *mw_process_binary(const struct mw_process *process,
				    const struct mw_mapping *mapping);

/*
 * Opens what would be out of reach once the process has exited: its program, its root directory and
 * its JIT's perf map. With @all, every file that it maps privately as well. It parses nothing.
 * It also notes the process's user, whose rights its reader gets.
 */
void mw_process_hold_files(struct mw_process *process, bool all);
void mw_process_drop_files(struct mw_process *process);
/* Instead of holding the files: rules out any use of the process's root, perf map and JVM. */
void mw_process_withhold_files(struct mw_process *process);
/* After holding or withholding, makes the symbol reader work with this user's rights. */
void mw_process_read_as(struct mw_process *process, uid_t uid, gid_t gid);
/* Whether the process ran as @uid when its files were held. */
bool mw_process_was_seen_as(const struct mw_process *process, uid_t uid);
/* Appends every descriptor that is held for the process. */
void mw_process_list_files(const struct mw_process *process, struct mw_descriptors *descriptors);

/* The inode of the process's executable, or 0 if the process is gone. */
uint64_t mw_process_program_inode(const struct mw_process *process);

/* Gives the start of a line of source code, or else sets @why_not. The caller frees both. */
char *mw_process_source_line(const struct mw_process *process, const char *path, unsigned int line,
			     unsigned int column, const char *word, char **why_not);
/* The same for a whole file of text, whose @path is absolute. */
char *mw_process_source_file(const struct mw_process *process, const char *path,
			     uint64_t *modified_ns, char **why_not);
/* A line for each name in a folder, with "/" after a folder's, for the caller to free; or NULL. */
char *mw_process_list_folder(const struct mw_process *process, const char *path);
/* When the mapped file with the base name @module was last written, or 0. @module may be NULL. */
uint64_t mw_process_module_time(const struct mw_process *process, const char *module);
/* Why the process's symbol reader may not read @what. The caller frees the text. */
char *mw_process_explain_denial(const struct mw_process *process, const char *what);

/* The function at @address by the perf map, for the caller to free, or NULL. */
char *mw_process_jit_function(const struct mw_process *process, uint64_t address);

#endif
