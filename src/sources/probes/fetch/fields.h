/* The fields of a site's event: one for most values, and several for a string object. */
#pragma once

#include "operand.h"
#include "src/sources/probes/define/filter_terms.h"
#include "src/sources/probes/meaning/meaning.h"

#define FIELD_NAME_MAX 32

struct elf_file;

/* One site's arguments as tracefs wants them. */
struct site_arguments {
	struct buffer text;	 /* " name=FETCH:TYPE" for each */
	struct buffer signature; /* sites with the same one can share an event */
	struct field_meanings meanings;
};

struct field_request {
	const char *name;
	const char *type;      /* the user's, or NULL */
	struct elf_file *file; /* NULL for the kernel */
	const struct filter_terms *filter;
};

bool fields_have(const struct site_arguments *fields, const char *name);
int fields_add_operand(struct site_arguments *out, const struct field_request *request,
		       const struct operand *operand, struct error *err);
/* @fetch is in the kernel's own syntax. */
int fields_add_fetch(struct site_arguments *out, const struct field_request *request,
		     const char *fetch, struct error *err);
void site_arguments_free(struct site_arguments *arguments);
