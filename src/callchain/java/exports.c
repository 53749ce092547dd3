#include "exports.h"
#include <elf.h>
#include <string.h>

#define PAGE_BYTES_MIN 4096
/* Some linkers load a segment up to a few of the largest pages above its offset in the file. */
#define HEADER_DISTANCE_MAX (256 * KIB)
#define SEGMENTS_MAX 64
#define DYNAMIC_ENTRIES_MAX 256
#define SYMBOLS_MAX 65536

struct dynamic_tables {
	uint64_t base, symbols, strings, strings_size;
};

static bool find_header(struct vm_memory *memory, uint64_t near, Elf64_Ehdr *header, uint64_t *base)
{
	for (uint64_t below = 0; below <= HEADER_DISTANCE_MAX; below += PAGE_BYTES_MIN) {
		*base = near - below;
		memory->failed = false;
		vm_read(memory, *base, header, sizeof(*header));
		if (!memcmp(header->e_ident, ELFMAG, SELFMAG))
			return header->e_ident[EI_CLASS] == ELFCLASS64;
	}
	return false;
}

static uint64_t find_dynamic_section(struct vm_memory *memory, const Elf64_Ehdr *header,
				     uint64_t base)
{
	for (size_t i = 0; i < MIN(header->e_phnum, SEGMENTS_MAX); i++) {
		Elf64_Phdr segment;

		vm_read(memory, base + header->e_phoff + i * sizeof(segment), &segment,
			sizeof(segment));
		if (segment.p_type == PT_DYNAMIC)
			return base + segment.p_vaddr;
	}
	return 0;
}

static bool find_tables(struct vm_memory *memory, uint64_t near, struct dynamic_tables *tables)
{
	Elf64_Ehdr header;

	if (!find_header(memory, near, &header, &tables->base))
		return false;

	uint64_t section = find_dynamic_section(memory, &header, tables->base);

	for (size_t i = 0; section && i < DYNAMIC_ENTRIES_MAX; i++) {
		Elf64_Dyn entry;

		vm_read(memory, section + i * sizeof(entry), &entry, sizeof(entry));

		/* glibc relocates these pointers in place, and musl does not. */
		uint64_t value = entry.d_un.d_val,
			 address = value < tables->base ? tables->base + value : value;

		if (entry.d_tag == DT_NULL)
			break;
		if (entry.d_tag == DT_SYMTAB)
			tables->symbols = address;
		else if (entry.d_tag == DT_STRTAB)
			tables->strings = address;
		else if (entry.d_tag == DT_STRSZ)
			tables->strings_size = value;
	}
	return tables->symbols && tables->strings;
}

bool exports_find(struct vm_memory *memory, uint64_t near, const char *prefix,
		  const char *const *names, uint64_t *addresses, size_t count)
{
	struct dynamic_tables tables = { 0 };
	size_t missing = count, prefix_length = strlen(prefix);

	memset(addresses, 0, count * sizeof(*addresses));
	if (!find_tables(memory, near, &tables))
		return false;
	/* The table has no stated length. What follows it soon fails to be a symbol. */
	for (size_t i = 0; missing && i < SYMBOLS_MAX && !memory->failed; i++) {
		Elf64_Sym symbol;
		char name[64];

		vm_read(memory, tables.symbols + i * sizeof(symbol), &symbol, sizeof(symbol));
		if (symbol.st_name >= tables.strings_size)
			break;
		if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF)
			continue;
		vm_string(memory, tables.strings + symbol.st_name, name, sizeof(name));
		if (strncmp(name, prefix, prefix_length) != 0)
			continue;
		for (size_t wanted = 0; wanted < count; wanted++) {
			if (!addresses[wanted] && !strcmp(name + prefix_length, names[wanted])) {
				addresses[wanted] = tables.base + symbol.st_value;
				missing--;
			}
		}
	}
	return !missing;
}
