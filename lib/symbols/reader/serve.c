// SPDX-License-Identifier: GPL-2.0-only
/* The reader's side: it puts questions to the symbolisers until memwatch hangs up. */
#include <errno.h>
#include <limits.h>
#include <sys/prctl.h>

#include "base/paths.h"
#include "symbols/jvm/jvm.h"
#include "symbols/reader/protocol.h"
#include "symbols/reader/types.h"
#include "symbols/symboliser.h"

struct open_file {
	uint64_t number;
	struct mw_symbols *symbols;
	struct mw_table sent_types;
};

static struct mw_table files;
static struct mw_packet question, answer;
static bool confined;

static void send_or_end(const struct mw_packet *packet)
{
	if (mw_packet_send(MW_READER_SOCKET, packet, 0))
		_exit(EXIT_FAILURE);
}

static void receive_or_end(struct mw_packet *packet)
{
	if (mw_packet_receive(MW_READER_SOCKET, packet, 0))
		_exit(EXIT_SUCCESS);
}

static int download(const char *build_id)
{
	struct mw_packet packet = {};
	int fd;

	mw_put_number(&packet, MW_REPLY_DOWNLOAD);
	mw_put_text(&packet, build_id);
	send_or_end(&packet);
	receive_or_end(&packet);
	fd = mw_take_fd(&packet);
	mw_packet_uninit(&packet);
	return fd;
}

static struct open_file *take_file(void)
{
	return mw_must(mw_table_get(&files, mw_take_number(&question)));
}

static void take_stack(struct mw_stack_copy *stack)
{
	stack->base = mw_take_number(&question);
	stack->bytes = mw_take_bytes(&question, &stack->size);
}

static const struct mw_symboliser *base_of(const struct mw_symboliser *symboliser)
{
	return symboliser->base ?: symboliser;
}

static void take_calls(struct mw_activations *calls, const struct mw_symboliser *symboliser)
{
	calls->count = mw_take_at_most(&question, MW_MAX_ACTIVATIONS);
	for (unsigned int i = 0; i < calls->count; i++) {
		const struct open_file *file = mw_table_get(&files, mw_take_number(&question));

		calls->items[i].symbols =
			file && base_of(file->symbols->symboliser) == base_of(symboliser) ?
				file->symbols :
				NULL;
		calls->items[i].offset = mw_take_number(&question);
		mw_take_regs(&question, &calls->items[i].regs);
	}
}

/* First comes the number of the file that owns the datum's type. Without a type, that is a lone 0. */
static void put_datum(const struct mw_datum *datum, struct open_file *asked_about)
{
	struct open_file *file, *owner = datum->type ? asked_about : NULL;

	mw_table_for_each(file, &files)
		if (datum->type && datum->type->owner == file->symbols)
			owner = file;
	mw_put_number(&answer, owner ? owner->number : 0);
	if (owner)
		mw_put_datum(&answer, &owner->sent_types, datum);
}

static void answer_confine(void)
{
	uid_t uid = mw_take_number(&question);
	gid_t gid = mw_take_number(&question);
	struct mw_rights *rights = mw_rights_new(uid, gid, mw_take_at_most(&question, NGROUPS_MAX));
	int err;

	for (size_t i = 0; i < rights->nr_groups; i++)
		rights->groups[i] = mw_take_number(&question);
	mw_symbols_are_brief = mw_take_at_most(&question, 1);
	err = mw_reader_confine(rights);
	confined = !err;
	mw_put_number(&answer, -err);
	free(rights);
}

static void answer_open(void)
{
	struct open_file file = { mw_take_number(&question) };
	int fd = mw_take_fd(&question), root = mw_take_fd(&question);

	file.symbols = mw_symbols_open(fd, mw_take_text(&question), root);
	mw_put_number(&answer, file.symbols != NULL);
	if (!file.symbols)
		return;
	mw_table_set(&files, file.number, mw_memdup(&file, sizeof(file)));
	mw_put_number(&answer, file.symbols->is_runtime);
	mw_put_text(&answer, file.symbols->build_id);
}

static void answer_close(void)
{
	struct open_file *file = take_file();

	mw_table_remove(&files, file->number);
	mw_symbols_close(file->symbols);
	mw_table_free(&file->sent_types);
	free(file);
}

static void answer_debug_info(void)
{
	struct mw_symbols *symbols = take_file()->symbols;

	mw_put_number(&answer, symbols->symboliser->debug_info(symbols));
}

static void answer_code(void)
{
	struct mw_symbols *symbols = take_file()->symbols;
	uint64_t offset = mw_take_number(&question), distance = 0;
	struct mw_source_frame frames[MW_MAX_SOURCE_FRAMES];
	int count = symbols->symboliser->frames(symbols, offset, frames, ARRAY_SIZE(frames));

	mw_put_number(&answer, count);
	for (int i = 0; i < count; i++) {
		mw_put_text(&answer, frames[i].function);
		mw_put_text(&answer, frames[i].file);
		mw_put_number(&answer, frames[i].line);
		mw_put_number(&answer, frames[i].language);
		mw_put_number(&answer, frames[i].system);
		mw_put_number(&answer, frames[i].wrapper);
		mw_put_number(&answer, frames[i].column);
		mw_put_text(&answer, frames[i].fault);
	}
	mw_put_number(&answer, symbols->symboliser->function_offset(symbols, offset, &distance));
	mw_put_number(&answer, distance);
}

static void answer_function(void)
{
	struct mw_symbols *symbols = take_file()->symbols;

	mw_put_number(&answer,
		      symbols->symboliser->find_function(symbols, mw_take_text(&question)));
}

static void answer_data(void)
{
	struct mw_symbols *symbols = take_file()->symbols;
	struct mw_stretch stretch =
		symbols->symboliser->stretch(symbols, mw_take_number(&question));

	mw_put_number(&answer, stretch.first);
	mw_put_number(&answer, stretch.last);
	mw_put_number(&answer, stretch.is_static);
	mw_put_text(&answer, stretch.name);
	mw_put_number(&answer, stretch.size);
	mw_put_number(&answer, stretch.start);
}

static void answer_global(void)
{
	struct open_file *file = take_file();
	uint64_t offset = mw_take_number(&question), used_at = mw_take_number(&question);
	struct mw_datum datum = {};

	file->symbols->symboliser->global(file->symbols, offset, used_at, &datum);
	put_datum(&datum, file);
}

static void answer_identify(void)
{
	struct mw_activations frames, allocation_frames;
	struct open_file *file = take_file();
	const struct mw_symboliser *symboliser = file->symbols->symboliser;
	struct mw_stack_copy stack;
	struct mw_use use = { .frames = &frames,
			      .stack = &stack,
			      .allocation_frames = &allocation_frames };
	struct mw_datum datum = {};

	use.address = mw_take_number(&question);
	use.size = mw_take_number(&question);
	use.instruction = mw_take_number(&question);
	use.allocation_start = mw_take_number(&question);
	use.allocation_size = mw_take_number(&question);
	take_stack(&stack);
	take_calls(&frames, symboliser);
	take_calls(&allocation_frames, symboliser);
	symboliser->name_by_access(&use, &datum);
	symboliser->name_by_allocation_site(&use, &datum);
	put_datum(&datum, file);
}

static void answer_unwind(void)
{
	struct mw_symbols *symbols = take_file()->symbols;
	uint64_t offset = mw_take_number(&question);
	struct mw_stack_copy stack;
	struct mw_frame_regs regs;

	take_stack(&stack);
	mw_take_regs(&question, &regs);
	mw_put_number(&answer, symbols->symboliser->unwind(symbols, offset, &stack, &regs));
	mw_put_regs(&answer, &regs);
}

static void answer_source(void)
{
	int root = mw_take_fd(&question), fd = mw_open_in_root(root, mw_take_text(&question));
	uint64_t line = mw_take_number(&question), column = mw_take_number(&question);
	char *text = fd < 0 ? NULL : mw_read_source_line(fd, line, column, mw_take_text(&question));

	mw_put_number(&answer, fd < 0 ? -fd : 0);
	mw_put_text(&answer, text);
	free(text);
	if (fd >= 0)
		close(fd);
}

static void answer_file(void)
{
	mw_answer_file(&question, &answer);
}

static void answer_folder(void)
{
	mw_answer_folder(&question, &answer);
}

static void answer_jit(void)
{
	int map = mw_take_fd(&question);
	char *name = mw_read_jit_map(map, mw_take_number(&question));

	mw_put_text(&answer, name);
	free(name);
}

static void answer_jvm(void)
{
	mw_jvm_answer_open(&question, &answer);
}

static void answer_java(void)
{
	mw_jvm_answer_access(&question, &answer);
}

static void answer_collections(void)
{
	mw_jvm_answer_collections(&answer);
}

void mw_reader_serve(void)
{
	static void (*const answerers[MW_NR_QUESTIONS])(void) = {
		[MW_ASK_CONFINE] = answer_confine,
		[MW_ASK_OPEN] = answer_open,
		[MW_ASK_CLOSE] = answer_close,
		[MW_ASK_DEBUG_INFO] = answer_debug_info,
		[MW_ASK_CODE] = answer_code,
		[MW_ASK_FUNCTION] = answer_function,
		[MW_ASK_DATA] = answer_data,
		[MW_ASK_GLOBAL] = answer_global,
		[MW_ASK_IDENTIFY] = answer_identify,
		[MW_ASK_UNWIND] = answer_unwind,
		[MW_ASK_FILE] = answer_file,
		[MW_ASK_FOLDER] = answer_folder,
		[MW_ASK_SOURCE] = answer_source,
		[MW_ASK_JIT] = answer_jit,
		[MW_ASK_JVM] = answer_jvm,
		[MW_ASK_JAVA] = answer_java,
		[MW_ASK_COLLECTIONS] = answer_collections,
	};

	prctl(PR_SET_NAME, MW_READER_NAME);
	mw_symbols_download = download;
	for (;;) {
		enum mw_question kind;

		receive_or_end(&question);
		kind = mw_take_at_most(&question, MW_NR_QUESTIONS - 1);
		/* Anyone can start a reader, and the program's file may bestow capabilities. */
		if (!confined && kind != MW_ASK_CONFINE)
			_exit(EXIT_FAILURE);
		mw_packet_clear(&answer);
		mw_put_number(&answer, MW_REPLY_ANSWER);
		answerers[kind]();
		for (unsigned int i = 0; i < question.nr_fds; i++)
			close(question.fds[i]);
		send_or_end(&answer);
	}
}
