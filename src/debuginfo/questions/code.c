/* Machine code, sections and markers. Without an answer, each gives what keeps a probe away. */
#include "src/debuginfo/sandbox/ask.h"
#include <ttop/debuginfo/code.h>
#include <ttop/debuginfo/markers.h>

struct exit_search {
	struct function_exits exits;
	char *problem;
};

static void pass_exit(struct wire *wire, struct function_exit *exit)
{
	wire_u64(wire, exit->address);
	wire_flag(wire, exit->is_jump);
}

/* The question's bytes are the exits that are known already, and the answer has all. */
static void exchange_exits(struct wire *wire, const struct question *question, void *result)
{
	struct exit_search *search = result;
	struct function_exits *exits = &search->exits;
	struct error err;

	if (wire->in_parser) {
		exits->count = question->size / sizeof(*exits->items);
		vector_reserve(exits, exits->count + 1);
		memcpy(exits->items, question->bytes, question->size);
		if (parser_function_exits_find(wire->file, question->address, question->number,
					       exits, &err))
			search->problem = xstrdup(err.text);
	}
	wire_vector(wire, exits, pass_exit);
	wire_flag(wire, exits->shared);
	wire_flag(wire, exits->jumps);
	wire_owned_text(wire, &search->problem);
	wire_check_plain(wire, search->problem);
}

int function_exits_find(struct elf_file *file, uint64_t address, bool follow,
			struct function_exits *out, struct error *err)
{
	struct exit_search search = { 0 };
	int result = 0;

	if (!ask(file, exchange_exits, &search, .address = address, .number = follow,
		 .bytes = out->items, .size = out->count * sizeof(*out->items), .is_fresh = true))
		result = error_set(err, "its file cannot be read");
	else if (search.problem)
		result = error_set(err, "%s", search.problem);
	search.exits.shared |= out->shared;
	search.exits.jumps |= out->jumps;
	vector_free(out);
	*out = search.exits;
	free(search.problem);
	return result;
}

static void exchange_splits(struct wire *wire, const struct question *question, void *result)
{
	bool *splits = result;

	if (wire->in_parser)
		*splits = parser_address_splits_instruction(wire->file, question->address);
	wire_flag(wire, *splits);
}

bool address_splits_instruction(struct elf_file *file, uint64_t address)
{
	bool splits = false;

	return !ask(file, exchange_splits, &splits, .address = address) || splits;
}

struct fit {
	uint64_t distance;
	bool is_fit;
};

static void exchange_fit(struct wire *wire, const struct question *question, void *result)
{
	uint64_t address = question->address;
	struct fit *fit = result;

	if (wire->in_parser)
		fit->is_fit = parser_address_fit_for_uprobe(wire->file, &address);
	fit->distance = wire_pass(wire, address - question->address, KIB);
	wire_flag(wire, fit->is_fit);
}

bool address_fit_for_uprobe(struct elf_file *file, uint64_t *address)
{
	struct fit fit = { 0 };
	bool answered = ask(file, exchange_fit, &fit, .address = *address);

	*address += fit.distance;
	return answered && fit.is_fit;
}

static void exchange_goroutine(struct wire *wire, const struct question *question, void *result)
{
	enum goroutine_access *access = result;

	if (wire->in_parser)
		*access = parser_goroutine_access_at(wire->file, question->address);
	wire_up_to(wire, *access, GOROUTINE_HIDDEN);
}

enum goroutine_access goroutine_access_at(struct elf_file *file, uint64_t address)
{
	enum goroutine_access access = GOROUTINE_NONE;

	return ask(file, exchange_goroutine, &access, .address = address) ? access :
									    GOROUTINE_HIDDEN;
}

static void exchange_switches(struct wire *wire, const struct question *question, void *result)
{
	bool *switches = result;

	if (wire->in_parser)
		*switches = parser_code_switches_stacks(wire->file);
	wire_flag(wire, *switches);
}

bool code_switches_stacks(struct elf_file *file)
{
	bool switches = false;

	return !ask(file, exchange_switches, &switches, 0) || switches;
}

struct section {
	uint64_t address, size;
	bool exists;
};

static void exchange_section(struct wire *wire, const struct question *question, void *result)
{
	struct section *section = result;

	if (wire->in_parser)
		section->exists = parser_section(wire->file, question->text, &section->address,
						 &section->size);
	wire_u64(wire, section->address);
	wire_u64(wire, section->size);
	wire_flag(wire, section->exists);
}

bool elf_file_section(const struct elf_file *file, const char *name, uint64_t *address,
		      uint64_t *size)
{
	struct section section = { 0 };

	if (!ask(file, exchange_section, &section, .text = name) || !section.exists)
		return false;
	*address = section.address;
	*size = section.size;
	return true;
}

static void pass_listed_name(struct wire *wire, char **name)
{
	wire_owned_text(wire, name);
	if (!wire_check(wire, *name) && !*name)
		*name = xstrdup("");
}

static void exchange_linkage(struct wire *wire, const struct question *question, void *result)
{
	struct linkage *linkage = result;

	if (wire->in_parser)
		parser_linkage_read(wire->file, linkage);
	wire_vector(wire, &linkage->imports, pass_listed_name);
	wire_vector(wire, &linkage->libraries, pass_listed_name);
	wire_owned_text(wire, &linkage->soname);
	wire_owned_text(wire, &linkage->search_path);
}

void linkage_read(struct elf_file *file, struct linkage *out)
{
	ask(file, exchange_linkage, out, .is_fresh = true);
}

void linkage_free(struct linkage *linkage)
{
	name_list_free(&linkage->imports);
	name_list_free(&linkage->libraries);
	free(linkage->soname);
	free(linkage->search_path);
}

static void pass_marker(struct wire *wire, struct marker *marker)
{
	wire_u64(wire, marker->address);
	wire_u64(wire, marker->semaphore);
	wire_name(wire, &marker->provider);
	wire_name(wire, &marker->name);
	wire_name(wire, &marker->operands);
}

static void exchange_markers(struct wire *wire, const struct question *question, void *result)
{
	struct markers *markers = result;

	if (wire->in_parser)
		parser_markers_read(wire->file, markers);
	wire_vector(wire, markers, pass_marker);
}

void markers_read(struct elf_file *file, struct markers *out)
{
	ask(file, exchange_markers, out, 0);
}
