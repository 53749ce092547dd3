#include "ask.h"
#include "confine.h"
#include "notices.h"
#include "serve.h"
#include <ttop/base/hash.h>
#include <unistd.h>

void remote_connect(struct remote_file *remote, const struct debug_search *search)
{
	if (confine_is_waived()) {
		remote->link.socket = -1;
		remote->in_process = xnew(struct wire);
		*remote->in_process = (struct wire){ .in_parser = true, .open = search->open };
	} else {
		link_open(&remote->link, search);
		remote->link.bytes_given = remote->file.main.image.size_on_disk;
	}
}

static void free_answer(void *answer)
{
	buffer_free(answer);
	free(answer);
}

static void free_naming(void *naming)
{
	naming_free(naming);
	free(naming);
}

void remote_forget_namings(struct remote_file *remote)
{
	map_free(&remote->namings, free_naming);
}

void remote_disconnect(struct remote_file *remote)
{
	struct wire *parser = remote->in_process;

	if (parser) {
		parser_close(parser->file);
		buffer_free(&parser->answer);
		vector_free(&parser->types);
		map_free(&parser->types.places, NULL);
		free(parser);
	}
	link_close(&remote->link);
	remote_forget_namings(remote);
	map_free(&remote->answers, free_answer);
	buffer_free(&remote->fresh_answer);
	vector_for_each(question, &remote->setup)
		buffer_free(question);
	vector_free(&remote->setup);
}

/* Starts over with a new parser, which gets the copy that has replaced the file. */
static void reconnect(struct remote_file *remote, struct buffer *scratch)
{
	struct debug_search search = remote->link.search;

	link_close(&remote->link);
	remote_connect(remote, &search);
	remote->link.fd = remote->file.main.image.fd;
	for (size_t i = 0; i < remote->setup.count; i++)
		link_exchange(&remote->link, &remote->setup.items[i], !i, scratch);
}

static bool fetch_from_process(struct remote_file *remote, const struct buffer *question,
			       struct buffer *answer)
{
	remote->link.fd = remote->file.main.image.fd;
	while (!link_exchange(&remote->link, question, !remote->parser_has_descriptor, answer)) {
		if (!remote->link.was_recalled)
			return false;
		reconnect(remote, answer);
	}
	/* A parser loads its file before it is detached. Only a borrowed descriptor is replaced. */
	if (!remote->owns_descriptor && (!remote->setup.count || remote->parser_has_descriptor)) {
		vector_push(&remote->setup, (struct buffer){ 0 });
		buffer_add(&remote->setup.items[remote->setup.count - 1], question->data,
			   question->length);
	}
	return true;
}

static bool fetch(struct remote_file *remote, const struct buffer *question, struct buffer *answer)
{
	struct wire *parser = remote->in_process;

	if (!parser)
		return fetch_from_process(remote, question, answer);
	parser->fd = remote->parser_has_descriptor ? -1 : dup(remote->file.main.image.fd);
	serve_question(parser, question);
	buffer_clear(answer);
	buffer_add(answer, parser->answer.data, parser->answer.length);
	return true;
}

/* Texts point into the answer, so it is kept, and then serves a repeated question too. */
static struct buffer *fetch_once(struct remote_file *remote, const struct buffer *question)
{
	uint64_t key = hash_bytes(question->data, question->length);
	struct buffer *answer = map_get(&remote->answers, key), *fresh = &remote->fresh_answer;

	if (!answer && fetch(remote, question, fresh)) {
		answer = xnew(struct buffer);
		if (fresh->length < MIB) {
			buffer_add(answer, fresh->data, fresh->length);
		} else {
			*answer = *fresh;
			*fresh = (struct buffer){ 0 };
		}
		map_put(&remote->answers, key, answer);
	}
	return answer;
}

bool ask_sized(const struct elf_file *file, exchange *run, const struct question *question,
	       void *result, size_t result_size)
{
	struct remote_file *remote = remote_of(file);
	struct buffer packed = { 0 }, *answer = &remote->fresh_answer;

	if (file->main.elf)
		abort(); /* this is the parser: call the function of parser.h */
	question_pack(&packed, run, result_size, question);
	if (!question->is_fresh)
		answer = fetch_once(remote, &packed);
	else if (!fetch(remote, &packed, answer))
		answer = NULL;
	buffer_free(&packed);

	struct wire wire = { .file = &remote->file, .is_broken = !answer };

	wire.at = answer ? buffer_text(answer) : "";
	wire.end = wire.at + (answer ? answer->length : 0);
	run(&wire, question, result);
	if (wire_check(&wire, wire.at == wire.end))
		return true;
	link_fail(&remote->link, "gave a malformed answer");
	sandbox_report(file->main.path, remote->link.failure);
	return false;
}
