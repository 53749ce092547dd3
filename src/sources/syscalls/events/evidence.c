#include "evidence.h"

#include <fcntl.h>

#include "values.h"

static bool is_input(const struct argument *argument)
{
	static const char *const types[] = { "sockaddr", "msghdr", "rlimit", "fcntl_arg" };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (!strcmp(argument->type->name, types[i]))
			return true;
	return false;
}

/* The directory that the path in argument @index starts from. */
static const struct string *base_of(struct syscalls *syscalls, const struct syscall *call,
				    const struct record_items *items, int index)
{
	bool has_directory = call->arguments[index - 1].type->capture == CAPTURE_DIRFD &&
			     (int)items->record->args[index - 1] != AT_FDCWD;
	const struct item *base = items->file[has_directory ? index - 1 : ITEM_CWD];

	if (!base)
		return NULL;
	format_file(&syscalls->text, base);
	return events_take_text(syscalls);
}

void evidence_collect(struct evidence *evidence, struct syscalls *syscalls,
		      const struct syscall *call, const struct record_items *items)
{
	const struct record *record = items->record;

	*evidence = (struct evidence){
		.skipped_entry = call && !(record->flags & (RECORD_TIMED | RECORD_CONTINUED)),
	};
	memcpy(evidence->args, record->args, sizeof(evidence->args));
	for (int i = 1; call && i < call->argument_count; i++) {
		if (!item_holds(items->memory[i], 1))
			continue;
		if (call->arguments[i].type->capture == CAPTURE_PATH && i != call->path) {
			evidence->new_base = base_of(syscalls, call, items, i);
		} else if (i != call->path && is_input(&call->arguments[i])) {
			item_copy(&evidence->input, sizeof(evidence->input), items->memory[i]);
			evidence->input_size =
				MIN(items->memory[i]->length, sizeof(evidence->input));
		}
	}
}
