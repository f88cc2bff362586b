// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "machine/page.h"
#include "repair/remap/loaded.h"
#include "repair/remap/runtimes.h"

#define GO_BUILD_INFO "\xff Go buildinf:"
#define GO_BUILD_INFO_ALIGNMENT 16
#define MAX_SEARCHED_DATA (UINT64_C(64) << 20)
#define MAX_NOTES 64
/* A sanitizer that is linked into the program shows only by its shadow memory, of 14 TiB or more. */
#define MIN_SHADOW_SIZE (UINT64_C(8) << 40)

#define JVM "it is a Java virtual machine, which moves its objects and writes its own code"
#define SANITIZER \
	"it runs under a sanitizer, which keeps its own account of memory; use a plain build"

static const struct {
	const char *pattern;
	const char *why;
} libraries[] = {
	{ "libjvm.so*", JVM },
	{ "libj9vm*.so*", JVM },
	{ "lib[alt]san.so*", SANITIZER },
	{ "libhwasan.so*", SANITIZER },
	{ "libclang_rt.*[almt]san[-.]*", SANITIZER },
	{ "vgpreload_*", "it runs under Valgrind, which translates its code; run it without" },
};

static bool has_go_note(const struct mw_patient *patient, const Elf64_Phdr *segment)
{
	uint64_t alignment = segment->p_align == 8 ? 8 : 4, at = 0;
	struct {
		Elf64_Nhdr header;
		char name[4];
	} note;

	for (int i = 0; i < MAX_NOTES && at + sizeof(note) <= segment->p_filesz; i++) {
		if (!mw_patient_read(patient, segment->p_vaddr + at, &note, sizeof(note)))
			return false;
		if (note.header.n_namesz <= sizeof(note.name) && !memcmp(note.name, "Go", 3))
			return true;
		at = round_up(at + sizeof(note.header) + note.header.n_namesz, alignment);
		at = round_up(at + note.header.n_descsz, alignment);
	}
	return false;
}

/* Go's own linker puts it first in the data, but with cgo it can be anywhere there. */
static bool has_go_build_info(const struct mw_patient *patient, const Elf64_Phdr *segment)
{
	uint64_t end = segment->p_vaddr + min(segment->p_filesz, MAX_SEARCHED_DATA);
	char page[MW_SMALL_PAGE_SIZE];

	for (uint64_t at = segment->p_vaddr & -sizeof(page); at < end; at += sizeof(page)) {
		if (!mw_patient_read(patient, at, page, sizeof(page)))
			continue;
		for (size_t i = 0; i < sizeof(page); i += GO_BUILD_INFO_ALIGNMENT)
			if (at + i >= segment->p_vaddr &&
			    !memcmp(page + i, GO_BUILD_INFO, strlen(GO_BUILD_INFO)))
				return true;
	}
	return false;
}

static bool is_go(const struct mw_patient *patient, const struct mw_loaded_file *file)
{
	for (unsigned int i = 0; i < file->nr_segments; i++) {
		const Elf64_Phdr *segment = &file->segments[i];

		if (segment->p_type == PT_NOTE && has_go_note(patient, segment))
			return true;
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
		    has_go_build_info(patient, segment))
			return true;
	}
	return false;
}

/* Why the runtime that @vma belongs to rules a repair out, or NULL. */
static const char *runtime_obstacle(const struct mw_patient *patient, const struct mw_vma *vma)
{
	struct mw_loaded_file file;

	if (!vma->inode && vma->writable && vma->end - vma->start >= MIN_SHADOW_SIZE)
		return SANITIZER;
	if (!vma->inode || !vma->executable)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		if (!fnmatch(libraries[i].pattern, mw_path_name(vma->path), 0))
			return libraries[i].why;
	if (!mw_loaded_file_of(patient, vma, &file))
		return NULL;
	if (file.is_32_bit)
		return "it is a 32-bit program";
	if (is_go(patient, &file))
		return "it has Go's runtime, which moves its stacks and must know all code that its threads run";
	return NULL;
}

static bool is_kernel_code(const struct mw_vma *vma)
{
	return !strcmp(vma->path, "[vdso]") || !strcmp(vma->path, "[vsyscall]") ||
	       mw_text_starts_with(vma->path, "[uprobes");
}

static bool can_get_new_code(const struct mw_patient *patient, const struct mw_vma *vma)
{
	if (!vma->executable || is_kernel_code(vma) || mw_patient_has_our_code(patient, vma->start))
		return false;
	return vma->writable || vma->shared || !vma->inode || !strcmp(vma->path, "/dev/zero") ||
	       mw_text_starts_with(vma->path, "/memfd:");
}

bool mw_remap_suits_runtime(const struct mw_patient *patient, struct mw_refusal *refusal)
{
	const struct mw_vma *generated = NULL;

	mw_vec_for_each(vma, &patient->vmas) {
		const char *why = runtime_obstacle(patient, vma);

		if (why)
			return mw_refuse(refusal, MW_REMAP_RUNTIME, "%s", why);
		if (can_get_new_code(patient, vma))
			generated = vma;
	}
	if (!generated)
		return true;
	if (!strcmp(generated->path, "[stack]"))
		return mw_refuse(
			refusal, MW_REMAP_JIT,
			"its stack is executable, so it may write code there; link it with -z noexecstack");
	return mw_refuse(refusal, MW_REMAP_JIT,
			 "it can write its own code, as a JIT compiler does (at %#" PRIx64 ")",
			 generated->start);
}
