// SPDX-License-Identifier: GPL-2.0-only
/* A class knows only its package and its source file's name. The rest of the path is by convention. */
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/paths.h"
#include "base/text.h"
#include "symbols/jvm/sources.h"

#define MAX_ROOTS 256
#define MAX_SOURCES 4096
/* Gradle's build/classes/java/main lies this far below its project. */
#define MAX_DEPTH_IN_PROJECT 4
/* The package's declaration comes after a licence, at most. */
#define HEAD_SIZE 8192

/* Takes over @path. */
static void add_root(struct hotspot *vm, char *path)
{
	bool is_known = vm->source_roots.count == MAX_ROOTS;

	mw_vec_for_each(root, &vm->source_roots)
		is_known |= !strcmp(*root, path);
	if (is_known)
		free(path);
	else
		*mw_vec_push(&vm->source_roots) = path;
}

static bool go_up(char *path)
{
	char *slash = strrchr(path, '/');

	if (slash)
		*slash = '\0';
	return slash;
}

/* @entry is a folder of classes, a jar or a source file, of @length bytes. */
static void add_entry(struct hotspot *vm, const char *directory, const char *entry, size_t length)
{
	static const char *const conventions[] = { "src/main/java", "src/test/java",
						   "src/main/kotlin", "src" };
	char *path = *entry == '/' ? mw_format("%.*s", (int)length, entry) :
				     mw_format("%s/%.*s", directory, (int)length, entry);

	while (*path && (!*mw_path_name(path) || !strcmp(mw_path_name(path), ".")) && go_up(path))
		;
	for (unsigned int depth = 0; *path && depth <= MAX_DEPTH_IN_PROJECT; depth++) {
		if (depth <= 1)
			add_root(vm, mw_strdup(path));
		for (size_t i = 0; i < ARRAY_SIZE(conventions); i++)
			add_root(vm, mw_format("%s/%s", path, conventions[i]));
		if (!go_up(path))
			break;
	}
	free(path);
}

static bool takes_paths(const char *option)
{
	static const char *const options[] = { "-cp",  "-classpath", "--class-path",
					       "-jar", "-p",	     "--module-path" };

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (!strcmp(option, options[i]))
			return true;
	return false;
}

static void add_entries(struct hotspot *vm, const char *directory, const char *list)
{
	while (*list && vm->source_roots.count < MAX_ROOTS / 2) {
		size_t length = strcspn(list, ":");

		add_entry(vm, directory, list, length);
		list += length + !!list[length];
	}
}

void sources_init(struct hotspot *vm, const char *directory, const char *arguments, size_t size)
{
	const char *previous = "";

	for (const char *each = arguments; size && memchr(each, '\0', arguments + size - each);
	     previous = each, each += strlen(each) + 1)
		if (takes_paths(previous) || mw_text_equal(strrchr(each, '.'), ".java"))
			add_entries(vm, directory, each);
	add_entries(vm, directory, ".");
}

/* @package is such as "com.shop", or empty. */
static bool is_source_in(const struct hotspot *vm, const char *path, const char *package)
{
	int fd = mw_open_in_root(vm->root, path);
	char head[HEAD_SIZE] = "\n";
	const char *declared;
	bool is_readable;

	if (fd < 0)
		return false;
	is_readable = read(fd, head + 1, sizeof(head) - 2) > 0;
	close(fd);
	declared = strstr(head, "\npackage ");
	if (!declared)
		return is_readable && !*package;
	declared += strlen("\npackage ");
	return *package && mw_text_starts_with(declared, package) &&
	       strchr("; \r\n", declared[strlen(package)]);
}

/* A small program may have its sources in one folder, whatever their package. */
static char *find_source(const struct hotspot *vm, const char *relative)
{
	const char *name = mw_path_name(relative), *tails[] = { relative, name };
	char *package = dotted(mw_must(strndup(relative, mw_since(name - relative, 1))));
	char *path = NULL;

	for (size_t i = 0; i < (*package ? ARRAY_SIZE(tails) : 1); i++) {
		for (size_t k = 0; !path && k < vm->source_roots.count; k++) {
			path = mw_format("%s/%s", vm->source_roots.items[k], tails[i]);
			if (!is_source_in(vm, path, package)) {
				free(path);
				path = NULL;
			}
		}
	}
	free(package);
	return path;
}

const char *source_of(struct hotspot *vm, const struct java_class *class)
{
	static const char in_pool[] = "ConstantPool::_source_file_name_index";
	char name[MAX_SYMBOL], *relative, *path;
	uint64_t index, key;

	if (!class->constants)
		return NULL;
	index = vm_has(vm, in_pool) ?
			vm_get(vm, class->constants, in_pool) :
			vm_get(vm, class->address, "InstanceKlass::_source_file_name_index");
	if (!*symbol_text(vm, constant_at(vm, class->constants, index), name))
		return NULL;
	relative = mw_format("%.*s%s", (int)(mw_path_name(class->name) - class->name), class->name,
			     mw_path_name(name));
	key = mw_hash_text(0, relative);
	path = mw_table_get(&vm->sources, key);
	if (!path && vm->sources.count < MAX_SOURCES) {
		path = (class->system ? NULL : find_source(vm, relative)) ?: mw_strdup(relative);
		mw_table_set(&vm->sources, key, path);
	}
	free(relative);
	return path;
}
