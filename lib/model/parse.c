// SPDX-License-Identifier: GPL-2.0-only
/* Recursive descent. After the first error the text seems to end, so no caller has to check. */
#include <string.h>

#include "machine/calibration/stage.h"
#include "model/pattern.h"

#define MAX_DEPTH 32
#define MAX_PHRASES 8192

/* Flags for the constructs that enclose a statement. */
enum {
	IN_BODY = 1,
	IN_TIMED = 2,
	IN_STEP = 4,
	IN_THREAD = 8
};

struct name {
	char text[MW_MAX_NAME + 1];
	bool is_array;
};

struct parser {
	struct mw_pattern *pattern;
	struct mw_scanner scanner;
	struct mw_token token;
	struct mw_error *error;
	int err;
	unsigned int depth;
	bool has_timed;
	struct name names[MW_MAX_NAMES];
	unsigned int nr_names;
};

static const char *const op_words[] = {
	[MW_MOVE_LOAD] = "read",
	[MW_MOVE_STORE] = "write",
	[MW_MOVE_STREAM] = "stream",
	[MW_MOVE_FLUSH] = "flush",
};

/* "stream", "stride" and "from" never stand where a name can, so they are free to be names too. */
static const char *const keywords[] = {
	"array", "at",	 "flush", "for",    "in",    "let", "of",
	"read",	 "step", "sweep", "thread", "timed", "to",  "write"
};

#define fail(parser, at, ...)                                                         \
	do {                                                                          \
		if (!(parser)->err)                                                   \
			(parser)->err = mw_fail_at((parser)->error, at, __VA_ARGS__); \
		(parser)->token.kind = MW_TOKEN_END;                                  \
	} while (0)

static void next(struct parser *parser)
{
	if (!parser->err)
		parser->err = mw_scan_token(&parser->scanner, &parser->token, parser->error);
}

static bool sees(const struct parser *parser, const char *text)
{
	return parser->token.kind != MW_TOKEN_END && !strcmp(parser->token.text, text);
}

static bool takes(struct parser *parser, const char *text)
{
	bool seen = sees(parser, text);

	if (seen)
		next(parser);
	return seen;
}

static void miss(struct parser *parser, const char *wanted)
{
	if (parser->token.kind == MW_TOKEN_END)
		fail(parser, parser->token.at, "expected %s, but the file ends", wanted);
	else
		fail(parser, parser->token.at, "expected %s, not '%s'", wanted, parser->token.text);
}

static void expect(struct parser *parser, const char *text)
{
	char *quoted = mw_format("'%s'", text);

	if (!takes(parser, text))
		miss(parser, quoted);
	free(quoted);
}

static bool sees_name(const struct parser *parser)
{
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		if (sees(parser, keywords[i]))
			return false;
	return parser->token.kind == MW_TOKEN_WORD;
}

/* The slot of the name in the current token, or @nr_names if it is not defined. */
static unsigned int look_up(const struct parser *parser)
{
	unsigned int slot = 0;

	while (slot < parser->nr_names && !sees(parser, parser->names[slot].text))
		slot++;
	return slot;
}

static unsigned int use_name(struct parser *parser, bool is_array)
{
	const char *wanted = is_array ? "an array" : "a number";
	unsigned int slot = look_up(parser);

	if (!sees_name(parser))
		miss(parser, wanted);
	else if (slot == parser->nr_names)
		fail(parser, parser->token.at, "'%s' is not defined; define it above with %s",
		     parser->token.text, is_array ? "array" : "let or sweep");
	else if (parser->names[slot].is_array != is_array)
		fail(parser, parser->token.at, "'%s' is not %s; name one that is",
		     parser->token.text, wanted);
	next(parser);
	return slot;
}

static struct name new_name(struct parser *parser, bool is_array)
{
	struct name name = { .is_array = is_array };

	if (!sees_name(parser))
		miss(parser, "a new name");
	else if (look_up(parser) < parser->nr_names)
		fail(parser, parser->token.at, "'%s' is defined already; choose another name",
		     parser->token.text);
	memcpy(name.text, parser->token.text, sizeof(name.text));
	next(parser);
	return name;
}

/* Called after the definition has been parsed, so that a definition cannot use its own name. */
static void define(struct parser *parser, struct mw_phrase *phrase, struct name name)
{
	if (parser->nr_names == MW_MAX_NAMES) {
		fail(parser, phrase->at, "more than %d names; use fewer", MW_MAX_NAMES);
		return;
	}
	phrase->slot = parser->nr_names++;
	parser->names[phrase->slot] = name;
}

static struct mw_phrase *new_phrase(struct parser *parser, enum mw_phrase_kind kind)
{
	struct mw_phrase *phrase = mw_zalloc(sizeof(*phrase));

	*phrase = (struct mw_phrase){ kind, parser->token.at };
	*mw_vec_push(&parser->pattern->phrases) = phrase;
	if (parser->pattern->phrases.count > MAX_PHRASES)
		fail(parser, phrase->at, "more than %d terms; say what repeats with 'for'",
		     MAX_PHRASES);
	return phrase;
}

static void descend(struct parser *parser)
{
	if (++parser->depth > MAX_DEPTH)
		fail(parser, parser->token.at, "nested more than %d deep; flatten it", MAX_DEPTH);
}

static struct mw_phrase *parse_sum(struct parser *parser);

static struct mw_phrase *parse_factor(struct parser *parser)
{
	struct mw_phrase *phrase;

	if (takes(parser, "(")) {
		descend(parser);
		phrase = parse_sum(parser);
		parser->depth--;
		expect(parser, ")");
	} else if (parser->token.kind == MW_TOKEN_NUMBER) {
		phrase = new_phrase(parser, MW_PHRASE_NUMBER);
		phrase->value = parser->token.number;
		next(parser);
	} else {
		phrase = new_phrase(parser, MW_PHRASE_NAME);
		phrase->slot = use_name(parser, false);
	}
	return phrase;
}

static struct mw_phrase *parse_chain(struct parser *parser, const char *signs,
				     struct mw_phrase *(*parse_operand)(struct parser *))
{
	struct mw_phrase *left = parse_operand(parser);

	while (parser->token.kind == MW_TOKEN_SIGN && strchr(signs, *parser->token.text)) {
		struct mw_phrase *phrase = new_phrase(parser, MW_PHRASE_SUM);

		phrase->value = (unsigned char)*parser->token.text;
		next(parser);
		phrase->left = left;
		phrase->right = parse_operand(parser);
		left = phrase;
	}
	return left;
}

static struct mw_phrase *parse_product(struct parser *parser)
{
	return parse_chain(parser, "*/%", parse_factor);
}

static struct mw_phrase *parse_sum(struct parser *parser)
{
	return parse_chain(parser, "+-", parse_product);
}

static struct mw_phrase *parse_list(struct parser *parser, const char *between)
{
	struct mw_phrase *first, **link = &first;

	do {
		struct mw_phrase *range = new_phrase(parser, MW_PHRASE_RANGE);

		range->left = parse_sum(parser);
		if (takes(parser, between))
			range->right = parse_sum(parser);
		*link = range;
		link = &range->next;
	} while (takes(parser, ","));
	return first;
}

static struct mw_phrase *parse_statement(struct parser *parser, unsigned int within);

static struct mw_phrase *parse_body(struct parser *parser, unsigned int within)
{
	struct mw_phrase *first = NULL, **link = &first;
	unsigned int nr_names = parser->nr_names;
	bool braced = takes(parser, "{");

	descend(parser);
	if (!braced && !takes(parser, ":"))
		miss(parser, "':' or '{'");
	while (!parser->err && !(braced && takes(parser, "}"))) {
		if (braced && parser->token.kind == MW_TOKEN_END)
			miss(parser, "'}'");
		*link = parse_statement(parser, within | IN_BODY);
		link = &(*link)->next;
		if (!takes(parser, ",") && !braced)
			break;
	}
	parser->depth--;
	parser->nr_names = nr_names;
	return first;
}

static void parse_definition(struct parser *parser, struct mw_phrase *phrase, unsigned int within)
{
	struct mw_pattern *pattern = parser->pattern;
	struct name name;

	if (within && phrase->kind != MW_PHRASE_LET)
		fail(parser, phrase->at,
		     "arrays and sweeps cannot be in a body; move it to the top");
	name = new_name(parser, phrase->kind == MW_PHRASE_ARRAY);
	expect(parser, name.is_array ? "[" : "=");
	phrase->left =
		phrase->kind == MW_PHRASE_SWEEP ? parse_list(parser, "to") : parse_sum(parser);
	if (name.is_array)
		expect(parser, "]");
	define(parser, phrase, name);
	if (phrase->kind != MW_PHRASE_SWEEP)
		return;
	if (pattern->nr_sweeps == MW_MAX_SWEEPS)
		fail(parser, phrase->at, "more than %d sweeps; make one a let", MW_MAX_SWEEPS);
	else
		memcpy(pattern->sweep_names[pattern->nr_sweeps++], name.text, sizeof(name.text));
}

/* The token after the current one. If that is wrong, the text seems to end there. */
static struct mw_token peek(const struct parser *parser)
{
	struct mw_scanner ahead = parser->scanner;
	struct mw_error ignored;
	struct mw_token token;

	return mw_scan_token(&ahead, &token, &ignored) ? (struct mw_token){ MW_TOKEN_END } : token;
}

static void parse_loop(struct parser *parser, struct mw_phrase *phrase, unsigned int within)
{
	unsigned int nr_names = parser->nr_names;
	struct name name = {};

	if (phrase->kind == MW_PHRASE_THREAD && (within & IN_THREAD))
		fail(parser, phrase->at, "a thread within a thread; end the outer one first");
	if (phrase->kind == MW_PHRASE_FOR || !strcmp(peek(parser).text, "in")) {
		name = new_name(parser, false);
		expect(parser, "in");
	}
	phrase->left = parse_list(parser, "..");
	define(parser, phrase, name);
	phrase->body =
		parse_body(parser, within | (phrase->kind == MW_PHRASE_THREAD ? IN_THREAD : 0));
	parser->nr_names = nr_names;
}

static void parse_group(struct parser *parser, struct mw_phrase *phrase, unsigned int within)
{
	bool timed = phrase->kind == MW_PHRASE_TIMED;

	if (timed && within)
		fail(parser, phrase->at, "the timed part cannot be in a body; move it to the end");
	if (within & (IN_STEP | IN_THREAD))
		fail(parser, phrase->at, "a step within a step or a thread; end that one first");
	parser->has_timed |= timed;
	phrase->body = parse_body(parser, within | (timed ? IN_TIMED : IN_STEP));
}

static void parse_chunk(struct parser *parser, struct mw_phrase *phrase)
{
	phrase->left = parse_sum(parser);
	phrase->kind = sees(parser, "of") ? MW_PHRASE_PART : MW_PHRASE_BYTES;
	if (!takes(parser, "of") && !takes(parser, "at"))
		miss(parser, "'of' or 'at'");
	phrase->right = parse_sum(parser);
	if (sees(parser, "stride"))
		fail(parser, parser->token.at,
		     "a stride within the brackets; put it after the ']'");
	expect(parser, "]");
}

static void parse_stride(struct parser *parser, struct mw_phrase *phrase)
{
	if (phrase->value == MW_MOVE_STREAM || phrase->value == MW_MOVE_FLUSH)
		fail(parser, parser->token.at,
		     "a %s takes whole chunks; only read and write can have a stride",
		     op_words[phrase->value]);
	next(parser);
	if (sees(parser, "-"))
		fail(parser, parser->token.at, "a stride cannot go backwards; remove the '-'");
	phrase->stride = parse_sum(parser);
	if (takes(parser, "from"))
		phrase->skip = parse_sum(parser);
}

static void parse_access(struct parser *parser, struct mw_phrase *phrase, unsigned int within)
{
	if (!(within & IN_THREAD))
		fail(parser, phrase->at,
		     "no thread does this; put 'thread 0:' before it, or a comma if it goes with the last");
	if (phrase->value == MW_MOVE_FLUSH && (within & IN_TIMED))
		fail(parser, phrase->at, "a flush cannot be timed; move it before the timed part");
	phrase->slot = use_name(parser, true);
	if (takes(parser, "["))
		parse_chunk(parser, phrase);
	if (sees(parser, "stride"))
		parse_stride(parser, phrase);
	else if (sees(parser, "from"))
		fail(parser, parser->token.at, "'from' needs a stride; write 'stride N from N'");
	if ((sees_name(parser) && !sees(parser, "stream")) ||
	    (sees(parser, "step") && peek(parser).kind == MW_TOKEN_NUMBER))
		miss(parser,
		     phrase->stride ? "the next statement" : "'stride' or the next statement");
}

static struct mw_phrase *parse_statement(struct parser *parser, unsigned int within)
{
	static const struct {
		const char *word;
		enum mw_phrase_kind kind;
		void (*parse)(struct parser *parser, struct mw_phrase *phrase, unsigned int within);
	} statements[] = {
		{ "let", MW_PHRASE_LET, parse_definition },
		{ "array", MW_PHRASE_ARRAY, parse_definition },
		{ "sweep", MW_PHRASE_SWEEP, parse_definition },
		{ "for", MW_PHRASE_FOR, parse_loop },
		{ "thread", MW_PHRASE_THREAD, parse_loop },
		{ "step", MW_PHRASE_STEP, parse_group },
		{ "timed", MW_PHRASE_TIMED, parse_group },
	};
	struct mw_phrase *phrase = new_phrase(parser, MW_PHRASE_WHOLE);

	for (size_t i = 0; i < ARRAY_SIZE(statements); i++) {
		if (takes(parser, statements[i].word)) {
			phrase->kind = statements[i].kind;
			statements[i].parse(parser, phrase, within);
			return phrase;
		}
	}
	for (unsigned int op = 0; op < ARRAY_SIZE(op_words); op++) {
		if (takes(parser, op_words[op])) {
			phrase->value = op;
			parse_access(parser, phrase, within);
			return phrase;
		}
	}
	if (sees(parser, "stride"))
		fail(parser, phrase->at,
		     "this stride belongs to no access; write one as in 'read x stride 256'");
	miss(parser, within & IN_THREAD ? "read, write, stream, flush, for or let" :
		     within		? "thread, step, for or let" :
					  "array, let, sweep, thread, step, for or timed");
	return phrase;
}

int mw_pattern_parse(struct mw_pattern *pattern, const char *text, struct mw_error *error)
{
	struct parser parser = {
		pattern, { text, { 1, 1 } }, .error = error, .names = { { "cores" } }, .nr_names = 1
	};
	struct mw_phrase **link = &pattern->body;

	*pattern = (struct mw_pattern){};
	next(&parser);
	while (parser.token.kind != MW_TOKEN_END && !parser.has_timed) {
		*link = parse_statement(&parser, 0);
		link = &(*link)->next;
	}
	if (!parser.has_timed)
		fail(&parser, parser.token.at,
		     "nothing is timed; end the file with 'timed { ... }'");
	if (parser.token.kind != MW_TOKEN_END)
		miss(&parser, "the end of the file after the timed part");
	return parser.err;
}

void mw_pattern_free(struct mw_pattern *pattern)
{
	mw_vec_for_each(phrase, &pattern->phrases)
		free(*phrase);
	mw_vec_free(&pattern->phrases);
}
