/* An elf_file as ttop has it: the outline, and a parser to ask about the rest. */
#pragma once

#include "link.h"
#include "src/debuginfo/elf_parts.h"
#include "wire.h"

struct remote_file {
	struct elf_file file; /* only the main part's image and path, and the symbols */
	struct link link;
	struct map answers; /* by the hash of the question */
	struct buffer fresh_answer;
	VECTOR(struct buffer) setup; /* the questions that bring a new parser to the same state */
	bool owns_descriptor, parser_has_descriptor;
	bool is_wide, is_go, has_own_dwarf;
	struct timespec written_at; /* for a vmlinux */
	struct map namings;	    /* those that came ahead of need, by address */
	struct wire *in_process;    /* the parser's side, in a fuzz target */
};

static inline struct remote_file *remote_of(const struct elf_file *file)
{
	return container_of(file, struct remote_file, file);
}

void remote_connect(struct remote_file *remote, const struct debug_search *search);
void remote_disconnect(struct remote_file *remote);
void remote_forget_namings(struct remote_file *remote);

/* Runs @run in the file's parser and then here, on @result. False if the parser has failed. */
bool ask_sized(const struct elf_file *file, exchange *run, const struct question *question,
	       void *result, size_t result_size);
/* The arguments after @result are the fields of a struct question. */
#define ask(file, run, result, ...) \
	ask_sized(file, run, &(struct question){ __VA_ARGS__ }, result, sizeof(*(result)))
