/* Finds the places and variables that a definition names. Slow; one thread at a time. */
#pragma once

#include <sys/stat.h>
#include <ttop/debuginfo/scopes.h>
#include <ttop/kernel/tracefs.h>
#include <ttop/sources/probe_choices.h>
#include <ttop/sources/probe_definition.h>

#include "fetch.h"
#include "hazards.h"

#define SITES_MAX 128

/* An open binary or vmlinux. */
struct image {
	struct elf_file *file;
	bool is_kernel;
	char *path;
	struct stat identity;
	/* The last search for inlined copies, which the editor repeats at each key. */
	char *inlined_name;
	struct scopes inlined;
};

/* Zero it, and set the first group. */
struct resolver {
	const char *vmlinux_path;
	bool allow_go_return, allow_user_return;
	bool dry_run; /* a vmlinux need not be the running kernel's */
	struct probed_programs programs;

	struct image binary, vmlinux;
	struct hazard_cache hazards;
	struct kallsyms *kallsyms;
	struct kernel_types *btf, *module_btf;
	char *btf_module;
};

void resolver_free(struct resolver *resolver);
/* Between questions: forgets the kernel's symbols if a module has come or gone. */
void resolver_refresh(struct resolver *resolver);
/* After a question: closes the target's file, which would keep its file system busy. */
void resolver_release(struct resolver *resolver);
/* By path, or by the name of a program or a library. Valid until another is opened. */
struct image *resolver_binary(struct resolver *resolver, const char *name, struct error *err);
struct image *resolver_vmlinux(struct resolver *resolver, struct error *err);
const struct kallsyms *resolver_kallsyms(struct resolver *resolver);
/* NULL if there is none. A module's is valid until another module's is asked for. */
const struct kernel_types *resolver_btf(struct resolver *resolver, const char *module);
/* Fails if the image has no DWARF; with a @purpose such as "lines", @err names the package. */
int image_load_dwarf(struct image *image, const char *purpose, struct error *err);

/* One address to probe. */
struct site {
	struct scope scope;
	char *place;	    /* as tracefs names it; in a binary, without the path */
	const char *symbol; /* that begins here, or NULL */
	const char *module;
	uint64_t bias;	   /* a binary's address less its file offset */
	bool keeps_abi;	   /* the entry of a function that the compiler did not reshape */
	char *marker_args; /* a USDT marker's operands */
};

struct sites {
	VECTOR_FIELDS(struct site);
	struct image *image; /* NULL for the kernel without vmlinux */
	bool user;
};

/* How a symbol is related to a function's name. */
enum kinship {
	KIN_NONE,
	KIN_SAME,
	KIN_CLONE, /* called in its place: .isra, .constprop */
	KIN_PART,  /* called from it, or from where its head was inlined */
};

enum kinship symbol_kinship(const char *symbol, const char *function);
/* Whether a function starts at the symbol, unlike at a .cold block or at padding. */
bool symbol_is_entry(const char *symbol);

/* Adds at least one site, and @notes for the user. With @want_dwarf, the kernel's is used too. */
int sites_find(struct resolver *resolver, const struct probe_definition *definition,
	       bool want_dwarf, struct sites *out, struct name_list *notes, struct error *err);
void sites_free(struct sites *sites);
int sites_in_image(struct resolver *resolver, const struct probe_definition *definition,
		   struct sites *out, struct name_list *notes, struct error *err);
int sites_of_marker(const char *marker, struct sites *out, struct error *err);
void markers_list(const struct image *image, struct probe_choices *out);
/* Adds arg1, arg2 and so on. */
void marker_list_variables(const char *operands, struct variables *out);
/* Tells of a function's relatives: those that are probed with it, and those that are not. */
void note_relatives(struct name_list *notes, const char *function, const struct name_list *probed,
		    const struct name_list *left_out);

/* What can be fetched at a site. */
struct site_values {
	struct variables variables;
	struct c_type result;
	bool typed; /* DWARF or BTF describes the function */
};

void site_read_values(struct resolver *resolver, const struct sites *sites, const struct site *site,
		      struct site_values *out);
/* Evaluates "VAR->FIELD". Returns 1 with @err set if the site has no such variable. */
int site_evaluate(const struct sites *sites, const struct site *site,
		  const struct site_values *values, const char *expression, struct operand *out,
		  struct error *err);

/* One site's arguments as tracefs wants them. */
struct site_arguments {
	struct buffer text;	 /* " name=FETCH:TYPE" for each */
	struct buffer signature; /* sites with the same one can share an event */
};

/*
 * Fills one entry of @out for each site. @at_return picks the arguments of a return probe. Returns
 * 1 with @err set if no site has one of the variables.
 */
int sites_fetch(struct resolver *resolver, const struct sites *sites,
		const struct probe_definition *definition, bool at_return,
		struct site_arguments *out, struct name_list *notes, struct error *err);

/* @binary is NULL for the kernel. */
int choices_of_functions(struct resolver *resolver, const char *binary, struct probe_choices *out,
			 struct error *err);
/* The variables at the definition's place; with a @parent expression, its members. */
int choices_of_variables(struct resolver *resolver, const struct probe_definition *definition,
			 const char *parent, struct probe_choices *out, struct error *err);
/* Every line of the function, from its first. @title gets "FUNC@FILE:LINE". */
int choices_of_lines(struct resolver *resolver, const struct probe_definition *definition,
		     struct buffer *title, struct probe_choices *out, struct error *err);
