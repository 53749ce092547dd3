/* Programs, children, limits, credentials, memory and System V IPC. */
#include <sys/wait.h>
#include <unistd.h>

#include "decoders.h"

#define EXIT_SIGNAL_BITS 0xff
#define ONE_WORD_CAPABILITIES 0x19980330
#define IO_CLASS_SHIFT 13

enum value_kind decode_argv(struct decoding *d)
{
	const struct item *memory = d->argument->items->memory[d->argument->index];

	if (!memory)
		return VALUE_HEX;
	if (memory->flags & ITEM_UNREADABLE && !memory->length)
		return VALUE_UNREADABLE;
	buffer_add(d->text, item_data(memory), memory->length);
	if (d->text->length && d->text->data[d->text->length - 1])
		buffer_add_char(d->text, '\0');
	if (memory->flags & (ITEM_CUT | ITEM_UNREADABLE))
		buffer_add(d->text, "...", sizeof("..."));
	return VALUE_LIST;
}

enum value_kind decode_clone_flags(struct decoding *d)
{
	uint32_t flags = (uint32_t)d->number & ~EXIT_SIGNAL_BITS,
		 on_exit = d->number & EXIT_SIGNAL_BITS;

	if (flags || !on_exit)
		constants_format_named(d->text, "clone", flags);
	if (flags && on_exit)
		buffer_add_char(d->text, '|');
	if (on_exit)
		format_signal(d->text, (int)on_exit);
	return VALUE_TEXT;
}

void format_wait_status(struct buffer *out, int status)
{
	if (WIFEXITED(status)) {
		buffer_printf(out, "exited with %d", WEXITSTATUS(status));
	} else if (WIFCONTINUED(status)) {
		buffer_add_text(out, "continued");
	} else if (WIFSTOPPED(status)) {
		buffer_add_text(out, "stopped by ");
		format_signal(out, WSTOPSIG(status));
	} else {
		buffer_add_text(out, "killed by ");
		format_signal(out, WTERMSIG(status));
		buffer_add_text(out, WCOREDUMP(status) ? " (core dumped)" : "");
	}
}

enum value_kind decode_wait_status(struct decoding *d)
{
	format_wait_status(d->text, (int)d->number);
	return VALUE_TEXT;
}

/* With WNOHANG, waitid() may find no child. It then writes a signal number of 0, and no usage. */
enum value_kind decode_waitid_usage(struct decoding *d)
{
	const struct item *information = d->argument->items->memory[2];
	int32_t signal_number = -1;

	if (item_holds(information, sizeof(signal_number)))
		item_copy(&signal_number, sizeof(signal_number), information);
	return signal_number ? decode_as(d, d->type->target) : VALUE_HEX;
}

enum value_kind decode_limit(struct decoding *d)
{
	if (d->number != low_bytes(UINT64_MAX, d->width))
		return VALUE_UNSIGNED;
	buffer_add_text(d->text, "INFINITY");
	return VALUE_TEXT;
}

/* A nearly full set is given by what it lacks. */
static void format_capabilities(struct buffer *out, uint64_t set)
{
	const struct argument_type *names = argument_type_find("capability");
	uint64_t all = 0;

	for (const struct constant *constant = names->constants; constant->name; constant++)
		all |= 1ULL << constant->value;
	if (!(set & ~all) && __builtin_popcountll(set) > __builtin_popcountll(all) / 2) {
		buffer_add_char(out, '~');
		set ^= all;
	}
	buffer_add_char(out, '[');
	for (; set; set &= set - 1) {
		constants_format(out, names, __builtin_ctzll(set));
		buffer_add_text(out, set & (set - 1) ? " " : "");
	}
	buffer_add_char(out, ']');
}

/* The low halves of the three sets, and unless the header has the first version, the high ones. */
enum value_kind decode_capabilities(struct decoding *d)
{
	static const char *const names[] = { "effective", "permitted", "inheritable" };
	const struct item *header = d->argument->items->memory[0];
	uint32_t halves[2][ARRAY_SIZE(names)], version = 0;
	size_t size;

	if (item_holds(header, sizeof(version)))
		item_copy(&version, sizeof(version), header);
	size = version == ONE_WORD_CAPABILITIES ? sizeof(halves[0]) : sizeof(halves);
	if (d->bytes.size < size)
		return VALUE_HEX;
	view_copy(halves, sizeof(halves), view_part(d->bytes, 0, size));
	buffer_add_char(d->text, '{');
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		add_label(d->text, names[i]);
		format_capabilities(d->text, (uint64_t)halves[1][i] << 32 | halves[0][i]);
	}
	return structure_close(d);
}

enum value_kind decode_io_priority(struct decoding *d)
{
	constants_format_named(d->text, "io_class", d->number >> IO_CLASS_SHIFT);
	buffer_add_char(d->text, '|');
	buffer_add_unsigned(d->text, d->number % (1 << IO_CLASS_SHIFT));
	return VALUE_TEXT;
}

/* The first of the contexts. */
enum value_kind decode_lsm_context(struct decoding *d)
{
	struct decoding context = decoding_within(
		d, argument_type_find("name"),
		view_part(d->bytes, size_of(d, d->type), member_named(d, "ctx_len").number));

	structure_open(d);
	add_member(&context, "ctx");
	structure_close(d);
	if (d->bytes.cut || d->bytes.size > member_named(d, "len").number)
		buffer_add_text(d->text, "...");
	return VALUE_TEXT;
}

/* mincore() writes a byte for each page. */
enum value_kind decode_residence(struct decoding *d)
{
	uint64_t length = pointer_count(d), page = (uint64_t)getpagesize();

	d->bytes = view_part(d->bytes, 0, length / page + (length % page > 0));
	add_elements(d, argument_type_find("u8"), 1);
	return VALUE_TEXT;
}

enum value_kind decode_flags_and_mode(struct decoding *d)
{
	const uint64_t permissions = 0777;

	if (d->number & ~permissions) {
		constants_format(d->text, d->type->target, d->number & ~permissions);
		buffer_add_char(d->text, '|');
	}
	d->number &= permissions;
	return decode_octal(d);
}

enum value_kind decode_queued_message(struct decoding *d)
{
	size_t header = size_of(d, d->type);

	if (d->bytes.size < header)
		return VALUE_HEX;
	buffer_add_text(d->text, "{mtype: ");
	add_named(d, "long", view_part(d->bytes, 0, header));
	add_label(d->text, "mtext");
	format_buffer(d->text, view_rest(d->bytes, header));
	return structure_close(d);
}
