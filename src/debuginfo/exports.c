#include "elf_parts.h"

#define TABLE_BYTES_MAX (16 * MIB)

static Elf_Data *read_small(const struct image *image, Elf *elf, Elf_Scn *section)
{
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
	    section_cost(image, elf, &header) > TABLE_BYTES_MAX)
		return NULL;
	return elf_getdata(section, NULL);
}

static void search_table(const struct image *image, Elf *elf, const char *table,
			 struct elf_symbol *wanted, size_t count)
{
	GElf_Shdr header;
	Elf_Data *symbols = read_small(image, elf, section_find(elf, table, &header));
	Elf_Data *names = symbols ? read_small(image, elf, elf_getscn(elf, header.sh_link)) : NULL;
	GElf_Sym symbol;

	if (!names || !names->d_size || ((const char *)names->d_buf)[names->d_size - 1])
		return;
	for (int index = 1; gelf_getsym(symbols, index, &symbol); index++) {
		if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= names->d_size)
			continue;

		const char *name = (const char *)names->d_buf + symbol.st_name;

		for (struct elf_symbol *one = wanted; one < wanted + count; one++) {
			if (*name == *one->name && !strcmp(name, one->name)) {
				one->address = symbol.st_value;
				one->size = symbol.st_size;
			}
		}
	}
}

void parser_find_exports(const struct elf_file *file, struct elf_symbol *wanted, size_t count,
			 const char *telltale)
{
	const struct elf_part *main = &file->main;
	GElf_Shdr header;

	search_table(&main->image, main->elf, ".dynsym", wanted, count);
	if (telltale && section_header_find(main->elf, telltale, &header))
		search_table(&main->image, main->elf, ".symtab", wanted, count);
}
