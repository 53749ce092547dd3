#include "evidence.h"

#include <arpa/inet.h>
#include <fcntl.h>

#include "values.h"

/* Beside socket addresses, the rules for causes read new limits and locks. */
static bool is_input(const struct argument *argument)
{
	return !strcmp(argument->type->name, "in(rlimit64)") ||
	       !strcmp(argument->type->name, "fcntl_arg");
}

static void keep_input(struct evidence *evidence, const struct item *input)
{
	item_copy(&evidence->input, sizeof(evidence->input), input);
	evidence->input_size = MIN(input->length, sizeof(evidence->input));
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

static bool copy_facts(void *facts, size_t size, const struct item *item)
{
	if (item)
		item_copy(facts, size, item);
	return item;
}

void evidence_copy_socket(struct socket_ends *ends, const struct item *file,
			  const struct item *peer)
{
	struct unnamed_file socket;

	if (!file || file->kind != ITEM_FILE_UNNAMED)
		return;
	item_copy(&socket, sizeof(socket), file);
	ends->family = socket.family;
	if (socket.family == AF_UNIX && item_holds(peer, sizeof(sa_family_t) + 1)) {
		ends->peer_name_length =
			MIN(peer->length - sizeof(sa_family_t), sizeof(ends->peer_name));
		memcpy(ends->peer_name, item_data(peer) + sizeof(sa_family_t),
		       ends->peer_name_length);
	} else if (socket.family == AF_INET || socket.family == AF_INET6) {
		ends->protocol = socket.protocol;
		ends->local_port = socket.local_port;
		ends->peer_port = ntohs(socket.peer_port);
		memcpy(ends->local, socket.local, sizeof(ends->local));
		memcpy(ends->peer, socket.peer, sizeof(ends->peer));
	}
}

static const struct string *name_open_files(struct syscalls *syscalls, const struct item *files)
{
	for (size_t at = 0; at + sizeof(struct item) <= files->length;) {
		const struct item *file = (const void *)(item_data(files) + at);

		at += sizeof(*file) + ROUND_UP((size_t)file->length, 8);
		if (at > files->length || file->kind == ITEM_PAYLOAD)
			continue;
		format_file(&syscalls->text, file);
		buffer_add_char(&syscalls->text, '\0');
	}
	return events_take_text(syscalls);
}

const struct string *evidence_error_output(struct syscalls *syscalls,
					   const struct record_items *items)
{
	struct error_output ring;

	if (!copy_facts(&ring, sizeof(ring), items->error_output) || !ring.written)
		return NULL;
	error_output_read(&ring, 0, &syscalls->text);
	return events_take_text(syscalls);
}

void evidence_collect(struct evidence *evidence, struct syscalls *syscalls,
		      const struct syscall *call, const struct record_items *items)
{
	const struct record *record = items->record;
	struct address_item address;

	*evidence = (struct evidence){
		.skipped_entry = call && !(record->flags & (RECORD_TIMED | RECORD_CONTINUED)),
	};
	memcpy(evidence->args, record->args, sizeof(evidence->args));
	evidence->has_task = copy_facts(&evidence->task, sizeof(evidence->task), items->task_facts);
	evidence->has_descriptor = copy_facts(&evidence->descriptor, sizeof(evidence->descriptor),
					      items->descriptor_facts);
	copy_facts(&evidence->remark, sizeof(evidence->remark), items->remark_facts);
	copy_facts(&evidence->exec, sizeof(evidence->exec), items->exec_facts);
	copy_facts(&evidence->death, sizeof(evidence->death), items->death_facts);
	evidence_copy_socket(&evidence->socket, items->file[0], items->payload[0]);
	if (items->open_files)
		evidence->open_files = name_open_files(syscalls, items->open_files);
	if (call && call->path != NO_ARGUMENT && items->file[call->path] &&
	    copy_facts(&evidence->unread_path, sizeof(evidence->unread_path),
		       items->payload[call->path])) {
		format_file(&syscalls->text, items->file[call->path]);
		evidence->unread_path_file = events_take_text(syscalls);
	}
	for (int i = 1; call && i < call->argument_count; i++) {
		if (!item_holds(items->memory[i], 1))
			continue;
		if (call->arguments[i].type->capture == CAPTURE_PATH && i != call->path)
			evidence->new_base = base_of(syscalls, call, items, i);
		else if (is_input(&call->arguments[i]))
			keep_input(evidence, items->memory[i]);
	}
	if (call && call_address(call, items, &address))
		keep_input(evidence, &address.head);
}
