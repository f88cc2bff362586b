// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "base/vec.h"
#include "symbols/kernel/text.h"

#define MAX_READ 2048

/* What the BPF program is run on. */
struct request {
	uint64_t address;
	uint64_t size;
};

/* @fd is the program, which copies into the map @copy_fd; or if there are @segments, it is /proc/kcore. */
struct mw_kernel_text {
	int fd;
	int copy_fd;
	MW_DECLARE_VEC(GElf_Phdr) segments;
};

#ifdef MW_WITHOUT_BPF
static void open_program(struct mw_kernel_text *text)
{
	text->fd = text->copy_fd = -1;
}

static bool read_by_program(const struct mw_kernel_text *text, uint64_t address, uint8_t *bytes,
			    size_t size)
{
	return false;
}
#else
/*
 * It is written out, since loading a compiled object takes many times longer. Linux 6.1 does not let it copy
 * into the request.
 */
static int load_program(int copy_fd)
{
	const struct bpf_insn program[] = {
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_3, BPF_REG_1,
		  offsetof(struct request, address) },
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_2, BPF_REG_1,
		  offsetof(struct request, size) },
		{ BPF_LD | BPF_IMM | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, .imm = copy_fd },
		{},
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, .imm = -1 },
		{ BPF_JMP | BPF_JGT | BPF_K, BPF_REG_2, .off = 1, .imm = MAX_READ },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
		{ BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = BPF_F_SLEEPABLE);

	return bpf_prog_load(BPF_PROG_TYPE_SYSCALL, "read_code", "GPL", program,
			     ARRAY_SIZE(program), &options);
}

static void open_program(struct mw_kernel_text *text)
{
	text->copy_fd =
		bpf_map_create(BPF_MAP_TYPE_ARRAY, "code", sizeof(uint32_t), MAX_READ, 1, NULL);
	text->fd = text->copy_fd < 0 ? text->copy_fd : load_program(text->copy_fd);
}

static bool read_by_program(const struct mw_kernel_text *text, uint64_t address, uint8_t *bytes,
			    size_t size)
{
	struct request request = {};
	uint8_t copy[MAX_READ];
	struct bpf_test_run_opts run = { .sz = sizeof(run),
					 .ctx_in = &request,
					 .ctx_size_in = sizeof(request) };

	for (size_t done = 0; done < size; done += request.size) {
		request.address = address + done;
		request.size = min(size - done, sizeof(copy));
		if (bpf_prog_test_run_opts(text->fd, &run) || run.retval ||
		    bpf_map_lookup_elem(text->copy_fd, &(uint32_t){ 0 }, copy))
			return false;
		memcpy(bytes + done, copy, request.size);
	}
	return true;
}
#endif

static void open_kcore(struct mw_kernel_text *text)
{
	GElf_Phdr segment;
	Elf *elf;

	text->fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	elf_version(EV_CURRENT);
	elf = elf_begin(text->fd, ELF_C_READ, NULL);
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			*mw_vec_push(&text->segments) = segment;
	elf_end(elf);
}

struct mw_kernel_text *mw_kernel_text_open(void)
{
	struct mw_kernel_text *text = mw_zalloc(sizeof(*text));

	open_program(text);
	if (text->fd >= 0)
		return text;
	open_kcore(text);
	if (text->segments.count)
		return text;
	mw_kernel_text_close(text);
	return NULL;
}

void mw_kernel_text_close(struct mw_kernel_text *text)
{
	if (!text)
		return;
	if (text->fd >= 0)
		close(text->fd);
	if (text->copy_fd >= 0)
		close(text->copy_fd);
	mw_vec_free(&text->segments);
	free(text);
}

bool mw_kernel_text_read(struct mw_kernel_text *text, uint64_t address, void *bytes, size_t size)
{
	if (!text->segments.count)
		return read_by_program(text, address, bytes, size);
	mw_vec_for_each(segment, &text->segments) {
		uint64_t offset = address - segment->p_vaddr;

		if (offset < segment->p_filesz && size <= segment->p_filesz - offset)
			return pread(text->fd, bytes, size, (off_t)(segment->p_offset + offset)) ==
			       (ssize_t)size;
	}
	return false;
}
