/* Symbol tables. */
#include "src/debuginfo/sandbox/ask.h"
#include <ttop/debuginfo/exports.h>

static void pass_symbol(struct wire *wire, struct elf_symbol *symbol)
{
	wire_u64(wire, symbol->address);
	wire_u64(wire, symbol->size);
	wire_name(wire, &symbol->name);
	wire_flag(wire, symbol->function);
	wire_flag(wire, symbol->ifunc);
	wire_flag(wire, symbol->global);
}

static void exchange_symbols(struct wire *wire, const struct question *question, void *result)
{
	struct elf_file *file = wire->file;
	size_t count = 0;

	if (!wire->in_parser) {
		wire_vector(wire, &file->symbols, pass_symbol);
		return;
	}
	parser_symbols(file, &count);
	wire_count(wire, count, sizeof(struct elf_symbol));
	vector_for_each(symbol, &file->symbols)
		pass_symbol(wire, symbol);
}

const struct elf_symbol *elf_file_symbols(struct elf_file *file, size_t *count)
{
	if (!file->loaded_symbols && !ask(file, exchange_symbols, &(char){ 0 }, 0))
		file->symbols.count = 0;
	file->loaded_symbols = true;
	*count = file->symbols.count;
	return file->symbols.items;
}

/* The answer counts from 1. */
static void exchange_symbol_at(struct wire *wire, const struct question *question, void *result)
{
	size_t *place = result;

	if (wire->in_parser) {
		const struct elf_symbol *symbol = parser_symbol_at(wire->file, question->address);

		*place = symbol ? symbol - wire->file->symbols.items + 1 : 0;
	}
	wire_up_to(wire, *place, wire->file->symbols.count);
}

const struct elf_symbol *elf_file_symbol_at(struct elf_file *file, uint64_t address)
{
	size_t count, place = 0;
	const struct elf_symbol *symbols = elf_file_symbols(file, &count);

	if (count)
		ask(file, exchange_symbol_at, &place, .address = address);
	return place ? &symbols[place - 1] : NULL;
}

/* The question's bytes are the names, each with its NUL. */
static void exchange_exports(struct wire *wire, const struct question *question, void *result)
{
	struct elf_symbol *wanted = result;
	const char *name = question->bytes;

	if (wire->in_parser) {
		for (size_t i = 0; i < question->number; i++, name += strlen(name) + 1)
			wanted[i].name = name;
		parser_find_exports(wire->file, wanted, question->number, question->text);
	}
	for (size_t i = 0; i < question->number; i++) {
		wire_u64(wire, wanted[i].address);
		wire_u64(wire, wanted[i].size);
	}
}

void elf_file_find_exports(struct elf_file *file, struct elf_symbol *wanted, size_t count,
			   const char *telltale)
{
	struct buffer names = { 0 };

	for (size_t i = 0; i < count; i++)
		buffer_add(&names, wanted[i].name, strlen(wanted[i].name) + 1);
	ask_sized(file, exchange_exports,
		  &(struct question){ .number = count,
				      .text = telltale,
				      .bytes = names.data,
				      .size = names.length,
				      .is_fresh = true },
		  wanted, count * sizeof(*wanted));
	buffer_free(&names);
}
