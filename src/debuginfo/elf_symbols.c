/* One sorted list from all the symbol tables that a file has. */
#include "elf_parts.h"
#include <sys/mman.h>
#include <ttop/base/file.h>
#include <unistd.h>
#ifdef HAVE_LZMA
#include <lzma.h>
#endif

#define TABLE_MAX (256 * MIB)
#define MINI_DEBUG_MAX (64 * MIB)
/* How many symbols that start later may lie inside a larger one. */
#define NESTED_MAX 16

/* A copy of the section's contents with a NUL after them, or NULL. */
static char *read_section(const struct image *image, const GElf_Shdr *header, size_t limit)
{
	if (header->sh_size > limit || header->sh_size > image->size)
		return NULL;

	char *bytes = xcalloc(1, header->sh_size + 1);

	if (pread(image->fd, bytes, header->sh_size, (off_t)header->sh_offset) >= 0)
		return bytes;
	free(bytes);
	return NULL;
}

/* Assembly code has labels without a type or a size: they last until the next symbol. */
static bool describe(Elf *elf, const GElf_Sym *raw, struct elf_symbol *symbol)
{
	int type = GELF_ST_TYPE(raw->st_info);
	GElf_Shdr section;

	symbol->address = raw->st_value;
	symbol->size = raw->st_size;
	symbol->ifunc = type == STT_GNU_IFUNC;
	symbol->function = type != STT_OBJECT;
	symbol->global = GELF_ST_BIND(raw->st_info) != STB_LOCAL;
	if (raw->st_shndx == SHN_UNDEF || raw->st_shndx >= SHN_LORESERVE || !*symbol->name ||
	    *symbol->name == '$')
		return false;
	if (type == STT_OBJECT)
		return raw->st_size;
	if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
		return false;
	if (type != STT_NOTYPE && raw->st_size)
		return true;
	return gelf_getshdr(elf_getscn(elf, raw->st_shndx), &section) &&
	       section.sh_flags & SHF_EXECINSTR &&
	       raw->st_value - section.sh_addr < section.sh_size;
}

static bool add_table(struct elf_file *file, const struct image *image, Elf *elf, uint32_t type)
{
	GElf_Shdr header, strings;
	Elf_Scn *section = NULL;
	GElf_Sym raw;

	while (elf && (section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == type)
			break;
	if (!section || header.sh_size > TABLE_MAX ||
	    !gelf_getshdr(elf_getscn(elf, header.sh_link), &strings))
		return false;

	Elf_Data *data = elf_getdata(section, NULL);
	char *names = data ? read_section(image, &strings, TABLE_MAX) : NULL;

	if (!names)
		return false;
	vector_push(&file->strings, names);
	file->bytes += strings.sh_size + 2 * header.sh_size;
	/* Cuts off versions. */
	for (char *at = names; (at = memchr(at, '@', names + strings.sh_size - at));)
		*at = '\0';
	for (int i = 0; gelf_getsym(data, i, &raw); i++) {
		struct elf_symbol symbol = { .name = names + MIN(raw.st_name, strings.sh_size) };

		if (describe(elf, &raw, &symbol))
			vector_push(&file->symbols, symbol);
	}
	return true;
}

#ifdef HAVE_LZMA
/* MiniDebugInfo: an ELF file with the symbols that .dynsym lacks, compressed into a section. */
static void add_mini_debug(struct elf_file *file)
{
	GElf_Shdr header;
	char *packed = section_find(file->main.elf, ".gnu_debugdata", &header) ?
			       read_section(&file->main.image, &header, MINI_DEBUG_MAX) :
			       NULL;

	if (!packed)
		return;

	uint64_t memory_limit = 2 * MINI_DEBUG_MAX;
	uint8_t *bytes = xmalloc(MINI_DEBUG_MAX);
	size_t read = 0, size = 0;
	struct image image;
	int fd = memfd_create("minidebug", MFD_CLOEXEC);

	if (lzma_stream_buffer_decode(&memory_limit, 0, NULL, (uint8_t *)packed, &read,
				      header.sh_size, bytes, &size, MINI_DEBUG_MAX) != LZMA_OK ||
	    file_write_all(fd, bytes, size))
		file_close(&fd);
	free(packed);
	free(bytes);
	if (image_parse(&image, fd)) {
		Elf *elf = image_begin(&image);

		add_table(file, &image, elf, SHT_SYMTAB);
		elf_end(elf);
	}
	image_free(&image);
	file_close(&fd);
}
#else
static void add_mini_debug(struct elf_file *file)
{
}
#endif

static void add_go_functions(struct elf_file *file)
{
	struct buffer name = { 0 };
	struct go_function function;

	for (uint32_t i = 0; i < file->go.function_count && file->bytes < TABLE_MAX; i++) {
		if (!go_function_by_index(&file->go, i, &function))
			continue;
		name_list_add(&file->strings, go_function_name(&file->go, &function, &name));
		file->bytes += name.length + sizeof(struct elf_symbol);
		vector_push(
			&file->symbols,
			(struct elf_symbol){ .address = function.start,
					     .size = function.end - function.start,
					     .name = file->strings.items[file->strings.count - 1],
					     .function = true,
					     .global = true });
	}
	buffer_free(&name);
}

/* Among aliases, people know "open" rather than "open64" or "__libc_open". */
static int compare_symbols(const void *left, const void *right)
{
	const struct elf_symbol *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	if (!a->size != !b->size)
		return a->size ? -1 : 1;
	if (a->global != b->global)
		return a->global ? -1 : 1;

	size_t underscores[2] = { 0, 0 };

	for (size_t i = 0; i < 2; i++)
		while (underscores[i] < 8 && (i ? b : a)->name[underscores[i]] == '_')
			underscores[i]++;
	if (underscores[0] != underscores[1])
		return COMPARE(underscores[0], underscores[1]);

	size_t a_length = strnlen(a->name, KIB), b_length = strnlen(b->name, KIB);

	return a_length != b_length ? COMPARE(a_length, b_length) :
				      strncmp(a->name, b->name, 4 * KIB);
}

static void sort_and_merge(struct elf_file *file)
{
	struct elf_symbol *items = file->symbols.items;
	size_t kept = 0;

	vector_sort(&file->symbols, compare_symbols);
	for (size_t i = 0; i < file->symbols.count; i++)
		if (!kept || compare_symbols(&items[kept - 1], &items[i]))
			items[kept++] = items[i];
	file->symbols.count = kept;
}

const struct elf_symbol *parser_symbols(struct elf_file *file, size_t *count)
{
	if (!file->loaded_symbols) {
		const struct elf_part *main = &file->main, *debug = elf_file_debug_part(file);
		bool whole = add_table(file, &debug->image, debug->elf, SHT_SYMTAB) ||
			     add_table(file, &main->image, main->elf, SHT_SYMTAB);

		add_table(file, &main->image, main->elf, SHT_DYNSYM);
		if (!whole)
			add_mini_debug(file);
		/* Naming asks Go's table directly. */
		if (!whole && !file->for_naming)
			add_go_functions(file);
		sort_and_merge(file);
		file->loaded_symbols = true;
	}
	*count = file->symbols.count;
	return file->symbols.items;
}

static bool section_holds_both(const struct elf_file *file, uint64_t start, uint64_t address)
{
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->main.elf, at));)
		if (gelf_getshdr(at, &header) && header.sh_flags & SHF_EXECINSTR &&
		    start - header.sh_addr < header.sh_size)
			return address - header.sh_addr < header.sh_size;
	return false;
}

const struct elf_symbol *parser_symbol_at(struct elf_file *file, uint64_t address)
{
	size_t count;
	const struct elf_symbol *symbols = parser_symbols(file, &count), *label = NULL;
	size_t low = partition_point(i, 0, count, symbols[i].address <= address);

	for (size_t tried = 0; low && tried < NESTED_MAX; tried++) {
		while (--low && symbols[low - 1].address == symbols[low].address)
			;
		if (address - symbols[low].address < symbols[low].size)
			return &symbols[low];
		if (!tried && !symbols[low].size)
			label = &symbols[low];
	}
	return label && section_holds_both(file, label->address, address) ? label : NULL;
}
