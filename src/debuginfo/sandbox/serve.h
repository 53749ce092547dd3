/* The parser's side: answers questions about one file. */
#pragma once

#include "wire.h"

/* Both sides run the same program, so an exchange is known by its distance from a function. */
void question_pack(struct buffer *out, exchange *run, size_t result_size,
		   const struct question *question);
/* Replaces the wire's answer with that to a packed question, and closes the wire's descriptor. */
void serve_question(struct wire *wire, const struct buffer *packed);
/* Confines this process, and answers until ttop closes @socket. */
_Noreturn void serve(int socket);
