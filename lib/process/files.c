// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "process/files.h"
#include "base/paths.h"
#include "process/java.h"
#include "process/procfs.h"

enum held {
	/* The process's root directory, which is held only if it differs from ours. */
	HELD_ROOT,
	/* Its mount namespace. Holding it keeps the mounts below that root in place. */
	HELD_MOUNTS,
	HELD_JIT_MAP,
	NR_HELD,
};

/**
 * struct mw_held_files - what we hold open so that names can be found after a process exits
 * @knows_root: we have seen its root directory, so its paths will lead where they do for it
 * @rights: those with which its files are read; NULL while its user is unknown
 * @by_owner: @rights come from who owns its code, and not from who runs it
 * @jit_names: caches the perf map's function for each address, with "" for none
 */
struct mw_held_files {
	int fds[NR_HELD];
	bool knows_root;
	struct mw_rights *rights;
	bool by_owner;
	struct mw_table jit_names;
};

static int held(const struct mw_process *process, enum held which)
{
	return process->files ? process->files->fds[which] : -1;
}

static int open_in_proc(pid_t pid, const char *name, int flags)
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return open(path, flags | O_CLOEXEC);
}

static bool is_same_as_ours(pid_t pid, const char *name)
{
	struct stat ours, theirs;
	char our_path[48], their_path[48];

	snprintf(our_path, sizeof(our_path), "/proc/self/%s", name);
	snprintf(their_path, sizeof(their_path), "/proc/%d/%s", pid, name);
	return !stat(our_path, &ours) && !stat(their_path, &theirs) &&
	       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/* Opens the thread's root, or sets @root to -1 if it is the same as ours. False on failure. */
static bool open_root(pid_t tid, int *root)
{
	bool is_ours = is_same_as_ours(tid, "root") && is_same_as_ours(tid, "ns/mnt");

	*root = is_ours ? -1 : open_in_proc(tid, "root", O_PATH | O_DIRECTORY);
	return is_ours || *root >= 0;
}

static const struct mw_rights *rights_of(const struct mw_process *process)
{
	static const struct mw_rights nobody = { MW_NOBODY, MW_NOBODY };

	return process->files && process->files->rights ? process->files->rights : &nobody;
}

/* Takes over @rights, unless they are NULL. */
static void set_rights(struct mw_held_files *files, struct mw_rights *rights)
{
	if (!rights)
		return;
	free(files->rights);
	files->rights = rights;
}

static bool has_ordinary_user(const struct mw_process *process)
{
	return process->files && process->files->rights && process->files->rights->uid;
}

/*
 * The rights with which to read the process's files, now that @image is known to be among its code,
 * or NULL if they stay as they are. A user's file never gets root's rights, since the process may
 * have executed sudo before we looked. If the process's user is unknown, the file's owner stands
 * in, being the one who chose the paths in it.
 */
static struct mw_rights *rights_after(const struct mw_process *process,
				      const struct mw_image *image)
{
	const struct mw_held_files *files = process->files;
	uid_t uid = rights_of(process)->uid;

	if (!image->owner)
		return image->only_root_can_run && !(files && files->rights) ?
			       mw_rights_new(0, 0, 0) :
			       NULL;
	if (!has_ordinary_user(process))
		return mw_rights_of_user(process->recorded_by ?: image->owner);
	/* One user's program must not get the rights of another, whose library it calls. */
	if (files->by_owner && uid != image->owner && uid != MW_NOBODY)
		return mw_rights_new(MW_NOBODY, MW_NOBODY, 0);
	return NULL;
}

static struct mw_binary *binary_of(const struct mw_process *process, struct mw_image *image)
{
	struct mw_reader *reader;
	struct mw_rights *rights;

	if (!mw_image_may_have_names(image))
		return NULL;
	rights = rights_after(process, image);
	reader = mw_reader_for(rights ?: rights_of(process));
	if (rights && process->files) {
		set_rights(process->files, rights);
		process->files->by_owner = true;
	} else {
		free(rights);
	}
	return mw_image_binary(image, reader, held(process, HELD_ROOT));
}

/* Whoever wrote the perf.data chose the path, and must not have root open a private file. */
static int open_for_recorder(uid_t recorder, const char *path)
{
	struct stat status;
	char *whole_path;
	int fd = mw_open_regular("%s", path);

	if (fd < 0 || !recorder || geteuid() || (!fstat(fd, &status) && status.st_uid == recorder))
		return fd;
	close(fd);
	whole_path = mw_path_absolute(path);
	fd = mw_open_public(-1, whole_path);
	free(whole_path);
	return fd;
}

static bool has_recorded_build_id(const struct mw_process *process, struct mw_image *image)
{
	const struct mw_binary *binary = binary_of(process, image);
	const char *build_id = binary ? mw_binary_build_id(binary) : NULL;

	/* perf pads a short build id with zeroes, so only the start has to match. */
	return build_id && mw_text_starts_with(image->build_id, build_id);
}

/* Opens what is at its path today, unless the build id shows that to be another file. */
static void open_recorded(const struct mw_process *process, struct mw_image *image)
{
	struct stat status;

	if (image->fd >= 0 || image->open_error)
		return;
	mw_image_set_file(image, open_for_recorder(process->recorded_by, image->path));
	if (!image->open_error && image->build_id && !has_recorded_build_id(process, image))
		mw_image_set_file(image, -ESTALE);
	/* The path alone proves nothing: in a container, anyone's program can have it. */
	image->only_root_can_run = !image->open_error && !process->recorded_by &&
				   (image->build_id || (!fstat(image->fd, &status) &&
							status.st_ino == image->inode)) &&
				   mw_path_is_roots_alone(image->path);
}

void mw_process_open_image(const struct mw_process *process, const struct mw_mapping *mapping)
{
	int root = held(process, HELD_ROOT);

	if (process->recorded) {
		open_recorded(process, mapping->image);
	} else if (mapping->image->fd < 0) {
		if (!process->files)
			open_root(process->pid, &root);
		mw_image_open(mapping->image, process->pid, root, mapping->start, mapping->end);
		if (!process->files && root >= 0)
			close(root);
	}
}

struct mw_binary *mw_process_binary(const struct mw_process *process,
				    const struct mw_mapping *mapping)
{
	if (!mapping || !mapping->image)
		return NULL;
	mw_process_open_image(process, mapping);
	return binary_of(process, mapping->image);
}

/* Anyone can write to /tmp, so the file must be the process's user's, or a public one of root's. */
static int open_jit_map(const struct mw_process *process)
{
	struct stat map, owner = { .st_uid = process->recorded_by ?: geteuid() };
	char path[48];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d", process->pid);
	if (!process->recorded && stat(path, &owner))
		return -1;
	/* A JIT names the file after the pid that it has in its own namespace. */
	snprintf(path, sizeof(path), "/tmp/perf-%ld.map",
		 process->recorded ? process->pid :
				     mw_procfs_status_number(process->pid, "NSpid:", process->pid));
	fd = mw_open_in_root(held(process, HELD_ROOT), path);
	if (fd < 0 || (!fstat(fd, &map) &&
		       (map.st_uid == owner.st_uid || (!map.st_uid && map.st_mode & 0004))))
		return fd;
	close(fd);
	return -1;
}

uint64_t mw_process_program_inode(const struct mw_process *process)
{
	struct stat program;
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/exe", process->pid);
	return process->nr_threads && !stat(path, &program) ? program.st_ino : 0;
}

static void open_images(const struct mw_process *process, bool all)
{
	uint64_t program = mw_process_program_inode(process);

	mw_vec_for_each(mapping, &process->space.mappings)
		if (mapping->image && !mapping->shared && (all || mapping->image->inode == program))
			mw_process_open_image(process, mapping);
}

void mw_process_hold_files(struct mw_process *process, bool all)
{
	struct mw_held_files *files = process->files;
	pid_t tid =
		process->nr_threads && !process->recorded ? mw_procfs_live_thread(process->pid) : 0;
	bool live;

	if (!files) {
		files = process->files = mw_zalloc(sizeof(*files));
		files->fds[HELD_ROOT] = -1;
		files->knows_root = tid && open_root(tid, &files->fds[HELD_ROOT]);
		files->fds[HELD_MOUNTS] =
			files->fds[HELD_ROOT] < 0 ? -1 : open_in_proc(tid, "ns/mnt", O_RDONLY);
		files->fds[HELD_JIT_MAP] = -1;
		files->rights =
			process->recorded_by ? mw_rights_of_user(process->recorded_by) : NULL;
	}
	live = tid && files->knows_root;
	/* A process that starts as root may drop to a user later, so look again. */
	if (live && !has_ordinary_user(process))
		set_rights(files, mw_rights_of_process(tid));
	if (files->fds[HELD_JIT_MAP] < 0 && (live || process->recorded))
		files->fds[HELD_JIT_MAP] = open_jit_map(process);
	if (!process->recorded)
		open_images(process, all);
}

void mw_process_drop_files(struct mw_process *process)
{
	struct mw_held_files *files = process->files;
	char *name;

	if (!files)
		return;
	for (enum held which = 0; which < NR_HELD; which++)
		if (files->fds[which] >= 0)
			close(files->fds[which]);
	mw_table_for_each(name, &files->jit_names)
		free(name);
	mw_table_free(&files->jit_names);
	free(files->rights);
	free(files);
	process->files = NULL;
}

void mw_process_withhold_files(struct mw_process *process)
{
	mw_java_withhold(process->java);
	mw_process_drop_files(process);
	process->files = mw_zalloc(sizeof(*process->files));
	for (enum held which = 0; which < NR_HELD; which++)
		process->files->fds[which] = -1;
}

void mw_process_read_as(struct mw_process *process, uid_t uid, gid_t gid)
{
	if (!process->files->rights || process->files->rights->uid != uid)
		set_rights(process->files, mw_rights_new(uid, gid, 0));
}

bool mw_process_was_seen_as(const struct mw_process *process, uid_t uid)
{
	const struct mw_held_files *files = process->files;

	return files && files->rights && !files->by_owner && files->rights->uid == uid;
}

void mw_process_list_files(const struct mw_process *process, struct mw_descriptors *descriptors)
{
	for (enum held which = 0; which < NR_HELD; which++)
		if (held(process, which) >= 0)
			*mw_vec_push(&descriptors->list) = held(process, which);
	mw_vec_for_each(mapping, &process->space.mappings)
		if (mapping->image && mapping->image->fd >= 0)
			*mw_vec_push(&descriptors->list) = mapping->image->fd;
}

static char *search_jit_map(const struct mw_process *process, uint64_t address)
{
	struct mw_reader *reader = mw_reader_for(rights_of(process));
	struct mw_packet *packet = mw_reader_begin(reader, MW_ASK_JIT);
	const char *name;

	mw_put_fd(packet, held(process, HELD_JIT_MAP));
	mw_put_number(packet, address);
	mw_reader_ask(reader);
	name = mw_take_text(packet);
	return mw_strdup(mw_reader_accept(reader) && name ? name : "");
}

char *mw_process_jit_function(const struct mw_process *process, uint64_t address)
{
	char *name;

	if (held(process, HELD_JIT_MAP) < 0)
		return NULL;
	name = mw_table_get(&process->files->jit_names, address);
	if (!name) {
		name = search_jit_map(process, address);
		mw_table_set(&process->files->jit_names, address, name);
	}
	return *name ? mw_strdup(name) : NULL;
}

char *mw_process_explain_denial(const struct mw_process *process, const char *what)
{
	uid_t uid = rights_of(process)->uid;

	if (!process->files || !process->files->rights)
		return mw_format(
			"%s is not readable by everyone, as it has to be when the program's user is unknown",
			what);
	if (geteuid() && geteuid() != uid)
		return mw_format(
			"%s is not readable by everyone, as it has to be for the program of another user (uid %u)",
			what, uid);
	if (!uid)
		return mw_format(
			"%s is not readable without overriding its permissions, or trusting a link that a user made",
			what);
	return mw_format("%s is not readable by uid %u, whose rights apply to this program", what,
			 uid);
}

static char *explain_missing_source(const struct mw_process *process, const char *path,
				    unsigned int line, int err)
{
	switch (err) {
	case 0:
		return mw_format("%s has no text at line %u; it may have changed since the build",
				 path, line);
	case ENOENT:
		return mw_format(
			"%s does not exist%s", path,
			held(process, HELD_ROOT) < 0 ? "" : " in the program's view of the files");
	case EACCES:
		return mw_process_explain_denial(process, path);
	case EINVAL:
		return mw_format("%s is not a regular file", path);
	default:
		return mw_format("%s cannot be opened: %s", path, strerror(err));
	}
}

char *mw_process_source_line(const struct mw_process *process, const char *path, unsigned int line,
			     unsigned int column, const char *word, char **why_not)
{
	struct mw_reader *reader = mw_reader_for(rights_of(process));
	struct mw_packet *packet = mw_reader_begin(reader, MW_ASK_SOURCE);
	int root = held(process, HELD_ROOT), err;
	char *whole_path = root < 0 ? mw_path_absolute(path) : mw_strdup(path);
	const char *text;

	mw_put_fd(packet, root);
	mw_put_text(packet, whole_path);
	mw_put_number(packet, line);
	mw_put_number(packet, column);
	mw_put_text(packet, word);
	free(whole_path);
	mw_reader_ask(reader);
	err = (int)mw_take_at_most(packet, MW_MAX_ERRNO);
	text = mw_take_text(packet);
	if (!mw_reader_accept(reader)) {
		*why_not = mw_format("the process that reads %s %s", path, reader->failure);
		return NULL;
	}
	*why_not = text ? NULL : explain_missing_source(process, path, line, err);
	return mw_strdup(text);
}

static char *fetch(const struct mw_process *process, enum mw_question question, const char *path,
		   uint64_t *modified_ns, int *err)
{
	struct mw_reader *reader = mw_reader_for(rights_of(process));
	struct mw_packet *packet = mw_reader_begin(reader, question);
	const char *bytes;
	size_t size;

	mw_put_fd(packet, held(process, HELD_ROOT));
	mw_put_text(packet, path);
	mw_reader_ask(reader);
	*err = (int)mw_take_at_most(packet, MW_MAX_ERRNO);
	*modified_ns = mw_take_number(packet);
	bytes = mw_take_bytes(packet, &size);
	if (!mw_reader_accept(reader) || size > MW_MAX_SOURCE_FILE)
		*err = EIO;
	else if (size && memchr(bytes, '\0', size))
		*err = EILSEQ;
	return *err ? NULL : mw_must(strndup(size ? bytes : "", size));
}

char *mw_process_source_file(const struct mw_process *process, const char *path,
			     uint64_t *modified_ns, char **why_not)
{
	int err;
	char *text = fetch(process, MW_ASK_FILE, path, modified_ns, &err);

	*why_not = text ? NULL : explain_missing_source(process, path, 0, err);
	return text;
}

char *mw_process_list_folder(const struct mw_process *process, const char *path)
{
	uint64_t modified_ns;
	int err;

	return fetch(process, MW_ASK_FOLDER, path, &modified_ns, &err);
}

uint64_t mw_process_module_time(const struct mw_process *process, const char *module)
{
	struct stat status;

	mw_vec_for_each(mapping, &process->space.mappings)
		if (mapping->image && mw_text_equal(mw_path_name(mapping->image->path), module) &&
		    !fstat(mapping->image->fd, &status))
			return status.st_mtim.tv_sec * NSEC_PER_SEC + status.st_mtim.tv_nsec;
	return 0;
}
