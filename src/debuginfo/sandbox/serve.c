#include "serve.h"
#include "confine.h"
#include "message.h"
#include "src/debuginfo/elf_parts.h"
#include <limits.h>
#include <ttop/base/file.h>
#include <unistd.h>

/* After it come the scope, the bytes and the text, as far as the question has them. */
struct packed_question {
	uint64_t exchange, result_size, address, number, size;
	uint32_t type, has_scope;
};

static int own_socket;

void question_pack(struct buffer *out, exchange *run, size_t result_size,
		   const struct question *question)
{
	struct packed_question head = { (uintptr_t)run - (uintptr_t)question_pack,
					result_size,
					question->address,
					question->number,
					question->size,
					question->type ? question->type->id : 0,
					question->scope != NULL };

	buffer_add(out, &head, sizeof(head));
	if (question->scope)
		buffer_add(out, question->scope, sizeof(*question->scope));
	buffer_add(out, question->bytes, question->size);
	if (question->text)
		buffer_add(out, question->text, strlen(question->text) + 1);
}

/* It points into @packed, and at @scope and @type. */
static struct question unpack(const struct wire *wire, const struct buffer *packed,
			      struct scope *scope, struct c_type *type)
{
	const struct packed_question *head = (const void *)packed->data;
	const char *at = (const char *)(head + 1);
	struct question question = { head->address, head->number, .size = head->size,
				     .type = type };

	if (head->type - 1 < wire->types.count)
		*type = wire->types.items[head->type - 1];
	if (head->has_scope) {
		question.scope = memcpy(scope, at, sizeof(*scope));
		scope->file = wire->file;
		at += sizeof(*scope);
	}
	question.bytes = at;
	at += head->size;
	question.text = at < packed->data + packed->length ? at : NULL;
	return question;
}

void serve_question(struct wire *wire, const struct buffer *packed)
{
	const struct packed_question *head = (const void *)packed->data;
	exchange *run = (exchange *)((uintptr_t)question_pack + head->exchange);
	struct image *borrower = wire->file && wire->fd >= 0 ? &wire->file->main.image : NULL;
	void *result = xcalloc(1, head->result_size);
	struct c_type type = { 0 };
	struct scope scope;
	struct question question = unpack(wire, packed, &scope, &type);

	buffer_clear(&wire->answer);
	if (borrower)
		borrower->fd = wire->fd;
	run(wire, &question, result);
	if (borrower)
		borrower->fd = -1;
	file_close(&wire->fd);
	free(result);
}

static int ask_to_open(pid_t root, const char *path)
{
	struct message message = { MESSAGE_OPEN, root, strnlen(path, PATH_MAX) };
	struct buffer nothing = { 0 };
	int fd;

	if (!message_send(own_socket, message, path, -1) ||
	    !message_receive(own_socket, &message, &nothing, &fd))
		_exit(EXIT_SUCCESS);
	buffer_free(&nothing);
	return fd;
}

void serve(int socket)
{
	struct wire wire = { .in_parser = true, .open = ask_to_open };
	struct message message = { MESSAGE_READY, getpid() };
	struct buffer packed = { 0 };
	int refusal = confine_self();

	own_socket = socket;
	if (refusal)
		message = (struct message){ MESSAGE_REFUSED, refusal };
	if (!message_send(socket, message, NULL, -1) || refusal)
		_exit(EXIT_SUCCESS);
	while (message_receive(socket, &message, &packed, &wire.fd)) {
		serve_question(&wire, &packed);
		message_send(socket, (struct message){ MESSAGE_ANSWER, 0, wire.answer.length },
			     wire.answer.data, -1);
		if (wire.answer.length > MIB)
			buffer_free(&wire.answer);
	}
	_exit(EXIT_SUCCESS);
}
