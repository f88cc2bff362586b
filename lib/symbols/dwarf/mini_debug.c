// SPDX-License-Identifier: GPL-2.0-only
#include <lzma.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "symbols/dwarf/mini_debug.h"

#define MAX_SIZE ((size_t)256 << 20)
#define FIRST_RATIO 8

static Elf_Data *find_section(Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	while (!elf_getshdrstrndx(elf, &names) && (section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) &&
		    mw_text_equal(elf_strptr(elf, names, header.sh_name), ".gnu_debugdata"))
			return elf_rawdata(section, NULL);
	return NULL;
}

void mw_mini_debug_open(struct mw_mini_debug *mini, Elf *stripped)
{
	const Elf_Data *packed = find_section(stripped);
	lzma_ret result = LZMA_BUF_ERROR;
	size_t size = 0;

	if (!packed || !packed->d_buf || !packed->d_size)
		return;
	for (size_t room = FIRST_RATIO * packed->d_size;
	     result == LZMA_BUF_ERROR && room <= MAX_SIZE; room *= 4) {
		mini->bytes = mw_must(realloc(mini->bytes, room));
		result = lzma_stream_buffer_decode(&(uint64_t){ MAX_SIZE }, 0, NULL, packed->d_buf,
						   &(size_t){ 0 }, packed->d_size,
						   (uint8_t *)mini->bytes, &size, room);
	}
	if (result == LZMA_OK)
		mini->elf = elf_memory(mini->bytes, size);
}

void mw_mini_debug_close(struct mw_mini_debug *mini)
{
	elf_end(mini->elf);
	free(mini->bytes);
}
