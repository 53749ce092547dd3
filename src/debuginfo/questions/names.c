/* Names for addresses. */
#include "src/debuginfo/sandbox/ask.h"

/* An answer takes no more namings than fit into so many bytes. */
#define AHEAD_BYTES_MAX MIB

struct loading {
	const char *problem;
	bool has_dwarf;
};

static void pass_memory_use(struct wire *wire)
{
	wire_up_to(wire, wire->file->bytes, UINT64_C(1) << 40);
}

static void exchange_loading(struct wire *wire, const struct question *question, void *result)
{
	struct loading *loading = result;
	size_t count;

	if (wire->in_parser) {
		parser_symbols(wire->file, &count);
		elf_file_dwarf(wire->file);
		*loading =
			(struct loading){ wire->file->dwarf_problem, parser_has_dwarf(wire->file) };
		parser_detach(wire->file);
	}
	wire_text(wire, &loading->problem);
	wire_flag(wire, loading->has_dwarf);
	pass_memory_use(wire);
	wire_check_plain(wire, loading->problem);
}

static void forget_descriptor(struct elf_file *file)
{
	remote_of(file)->parser_has_descriptor = false;
	file->main.image.fd = -1;
}

const char *elf_file_load_names(struct elf_file *file, bool *has_dwarf)
{
	struct loading loading = { 0 };
	bool answered = ask(file, exchange_loading, &loading, 0);

	forget_descriptor(file);
	/* A debug file would not help one that has failed. */
	*has_dwarf = loading.has_dwarf || !answered;
	return answered ? loading.problem : NULL;
}

static void exchange_detach(struct wire *wire, const struct question *question, void *result)
{
	if (wire->in_parser)
		parser_detach(wire->file);
}

void elf_file_detach(struct elf_file *file)
{
	ask(file, exchange_detach, &(char){ 0 }, 0);
	forget_descriptor(file);
}

/* The parser frees the naming, and ttop adds to its own. */
static void pass_naming(struct wire *wire, struct naming *naming)
{
	size_t count = wire_pass(wire, naming->count, NAMES_MAX);

	for (size_t i = 0; i < count; i++) {
		struct location_name name =
			wire->in_parser ? naming->names[i] : (struct location_name){ 0 };

		wire_text(wire, &name.symbol);
		wire_text(wire, &name.file);
		wire_u32(wire, name.line);
		if (!wire->in_parser && !wire->is_broken)
			naming_add(naming, name.symbol, name.file, name.line);
	}
	wire_u64(wire, naming->symbol_offset);
	if (wire->in_parser)
		naming_free(naming);
}

/* The question's number says whether the address is that of data. */
static void exchange_naming(struct wire *wire, const struct question *question, void *result)
{
	if (wire->in_parser)
		(question->number ? parser_name_data : parser_name_code)(wire->file,
									 question->address, result);
	pass_naming(wire, result);
	pass_memory_use(wire);
}

static void exchange_namings(struct wire *wire, const struct question *question, void *result)
{
	for (size_t at = 0; at < question->size; at += sizeof(uint64_t)) {
		uint64_t address;

		if (!wire_pass(wire, wire->answer.length < AHEAD_BYTES_MAX, 1))
			break;
		memcpy(&address, (const char *)question->bytes + at, sizeof(address));

		struct naming *naming = xnew(struct naming);

		if (wire->in_parser)
			parser_name_code(wire->file, address, naming);
		pass_naming(wire, naming);
		if (!wire->in_parser)
			naming = map_put(&remote_of(wire->file)->namings, address, naming);
		if (naming)
			naming_free(naming);
		free(naming);
	}
	pass_memory_use(wire);
}

void elf_file_name_ahead(struct elf_file *file, const uint64_t *addresses, size_t count)
{
	remote_forget_namings(remote_of(file));
	ask(file, exchange_namings, &(char){ 0 }, .bytes = addresses,
	    .size = count * sizeof(*addresses), .is_fresh = true);
}

bool elf_file_has_name_ahead(const struct elf_file *file, uint64_t address)
{
	return map_get(&remote_of(file)->namings, address);
}

void elf_file_name_code(struct elf_file *file, uint64_t address, struct naming *naming)
{
	struct naming *known = map_remove(&remote_of(file)->namings, address);

	if (known)
		*naming = *known;
	else
		ask(file, exchange_naming, naming, .address = address, .is_fresh = true);
	free(known);
}

void elf_file_name_data(struct elf_file *file, uint64_t address, struct naming *naming)
{
	ask(file, exchange_naming, naming, .address = address, .number = true, .is_fresh = true);
}
