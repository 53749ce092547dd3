#include "src/debuginfo/elf_parts.h"

#define TABLE_MAX (64 * MIB)
#define NAMES_LISTED_MAX 65536
#define NAME_SIZE_MAX (4 * KIB)

bool parser_section(const struct elf_file *file, const char *name, uint64_t *address,
		    uint64_t *size)
{
	GElf_Shdr header;

	if (!section_header_find(file->main.elf, name, &header))
		return false;
	*address = header.sh_addr;
	*size = header.sh_size;
	return true;
}

/* The contents of a table, if both it and its strings are of a sound size. */
static Elf_Data *table_data(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = section_find(elf, name, header);
	GElf_Shdr strings;

	if (!section || !gelf_getshdr(elf_getscn(elf, header->sh_link), &strings) ||
	    MAX(header->sh_size, strings.sh_size) > TABLE_MAX || strings.sh_flags & SHF_COMPRESSED)
		return NULL;
	return elf_getdata(section, NULL);
}

static char *copy_name(Elf *elf, const GElf_Shdr *table, size_t offset)
{
	return xstrndup(elf_strptr(elf, table->sh_link, offset) ?: "", NAME_SIZE_MAX);
}

void parser_linkage_read(struct elf_file *file, struct linkage *out)
{
	Elf *elf = file->main.elf;
	GElf_Shdr header;
	GElf_Sym symbol;
	GElf_Dyn entry;
	Elf_Data *data = table_data(elf, ".dynsym", &header);

	for (int i = 0; out->imports.count < NAMES_LISTED_MAX && gelf_getsym(data, i, &symbol); i++)
		if (symbol.st_shndx == SHN_UNDEF)
			vector_push(&out->imports, copy_name(elf, &header, symbol.st_name));
	data = table_data(elf, ".dynamic", &header);
	for (int i = 0; i < NAMES_LISTED_MAX && gelf_getdyn(data, i, &entry); i++) {
		if (entry.d_tag == DT_NEEDED)
			vector_push(&out->libraries, copy_name(elf, &header, entry.d_un.d_val));
		else if (entry.d_tag == DT_SONAME && !out->soname)
			out->soname = copy_name(elf, &header, entry.d_un.d_val);
		else if ((entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) &&
			 !out->search_path)
			out->search_path = copy_name(elf, &header, entry.d_un.d_val);
	}
}
