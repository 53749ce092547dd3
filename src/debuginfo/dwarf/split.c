/*
 * libdw would open any path that a skeleton names, in ttop's own root, and reads packages only from
 * 0.191 on. So it gets an ELF file in memory that is made of one unit's parts of either kind of
 * file, and of its addresses from the program.
 */
#include "split.h"
#include "src/debuginfo/image.h"
#include <ttop/base/file.h>

/* Once a file takes this much memory, no more of its .dwo files are read. */
#define BYTES_MAX (1024 * MIB)
#define COLUMNS_MAX 16

enum piece {
	PIECE_INFO,
	PIECE_ABBREVIATIONS,
	PIECE_STRING_OFFSETS,
	PIECE_RANGE_LISTS,
	PIECE_STRINGS,
	PIECE_ADDRESSES, /* this and the next come from the program */
	PIECE_RANGES,
	PIECE_NAMES,
	PIECE_COUNT,
};

#define PIECE_NAME_SIZE 24

/* It also serves as the table of section names. */
static const char piece_names[PIECE_COUNT][PIECE_NAME_SIZE] = {
	".debug_info.dwo", ".debug_abbrev.dwo", ".debug_str_offsets.dwo", ".debug_rnglists.dwo",
	".debug_str.dwo",  ".debug_addr.dwo",	".debug_ranges.dwo",	  ".shstrtab",
};

struct joined_headers {
	Elf64_Ehdr head;
	Elf64_Shdr sections[1 + PIECE_COUNT];
};

/* Their numbers in a package's index. */
static const uint32_t piece_columns[] = { 1, 3, 6, 8 };

static Elf_Data contents_of(Elf *elf, const char *name)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_getdata(section_find(elf, name, &header), NULL);

	return data && data->d_buf ? *data : (Elf_Data){ 0 };
}

static Elf_Data slice(Elf_Data whole, uint64_t offset, uint64_t size)
{
	if (offset >= whole.d_size)
		return (Elf_Data){ 0 };
	return (Elf_Data){ .d_buf = (char *)whole.d_buf + offset,
			   .d_size = MIN(size, whole.d_size - offset) };
}

/* 0 beyond the end. */
static uint64_t word_at(const Elf_Data *table, uint64_t index)
{
	uint32_t word = 0;

	if (table->d_buf && index < table->d_size / sizeof(word))
		memcpy(&word, (const char *)table->d_buf + index * sizeof(word), sizeof(word));
	return word;
}

/*
 * A package's index has a header, each slot's unit id, each slot's row, the kinds of the columns,
 * rows of offsets, and rows of sizes.
 */
static bool narrow_to_unit(const Elf_Data *index, uint64_t id, Elf_Data *pieces)
{
	uint64_t columns = word_at(index, 1), rows = word_at(index, 2), slots = word_at(index, 3);
	uint64_t kinds = 4 + 3 * slots, row = 0;

	if (slots > index->d_size || columns > COLUMNS_MAX)
		return false;
	for (uint64_t slot = 0; !row && slot < slots; slot++)
		if ((word_at(index, 5 + 2 * slot) << 32 | word_at(index, 4 + 2 * slot)) == id)
			row = word_at(index, 4 + 2 * slots + slot);
	for (uint64_t column = 0; row && column < columns; column++) {
		uint64_t cell = kinds + row * columns + column;

		for (size_t i = 0; i < ARRAY_SIZE(piece_columns); i++)
			if (word_at(index, kinds + column) == piece_columns[i])
				pieces[i] = slice(pieces[i], word_at(index, cell),
						  word_at(index, cell + rows * columns));
	}
	return row;
}

/*
 * libdw 0.192 takes only sections that lie in a file, and a package's strings are too large to copy
 * for each unit. So this is a file of unknown size whose offsets lead to @pieces' own memory.
 */
static Elf *join_pieces(struct joined_headers *out, Elf *model, const Elf_Data *pieces)
{
	GElf_Ehdr *head = &out->head;

	if (!gelf_getehdr(model, head))
		return NULL;
	head->e_ident[EI_CLASS] = ELFCLASS64;
	head->e_phnum = 0;
	head->e_shoff = offsetof(struct joined_headers, sections);
	head->e_shentsize = sizeof(*out->sections);
	head->e_shnum = 1;
	for (enum piece i = 0; i < PIECE_COUNT; i++)
		if (pieces[i].d_size)
			out->sections[head->e_shnum++] = (Elf64_Shdr){
				.sh_name = i * PIECE_NAME_SIZE,
				.sh_type = i == PIECE_NAMES ? SHT_STRTAB : SHT_PROGBITS,
				.sh_offset = (uintptr_t)pieces[i].d_buf - (uintptr_t)out,
				.sh_size = pieces[i].d_size,
			};
	head->e_shstrndx = head->e_shnum - 1;
	return elf_memory((char *)out, SIZE_MAX);
}

static uint64_t id_of(Dwarf_CU *unit)
{
	uint64_t id = 0;

	/* Without a place for the other half's entry, libdw does not look for it. */
	dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

static bool join(struct split_unit *split, Dwarf_Die *skeleton, const struct elf_part *source)
{
	Elf *program = dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu));
	Elf_Data pieces[PIECE_COUNT] = { 0 };
	uint64_t id = id_of(skeleton->cu);
	uint64_t addresses = die_number(skeleton, DW_AT_GNU_addr_base, 0);

	for (enum piece i = 0; i < PIECE_ADDRESSES; i++)
		pieces[i] = contents_of(source->elf, piece_names[i]);
	if (source->unit_index && !narrow_to_unit(source->unit_index, id, pieces))
		return false;
	pieces[PIECE_ADDRESSES] =
		slice(contents_of(program, ".debug_addr"),
		      die_number(skeleton, DW_AT_addr_base, addresses), UINT64_MAX);
	pieces[PIECE_RANGES] = slice(contents_of(program, ".debug_ranges"),
				     die_number(skeleton, DW_AT_GNU_ranges_base, 0), UINT64_MAX);
	pieces[PIECE_NAMES] =
		(Elf_Data){ .d_buf = (void *)piece_names, .d_size = sizeof(piece_names) };
	split->joined.elf = join_pieces(split->headers, source->elf, pieces);
	split->joined.dwarf = dwarf_begin_elf(split->joined.elf, DWARF_C_READ, NULL);

	uint8_t type;

	for (Dwarf_CU *at = NULL;
	     !dwarf_get_units(split->joined.dwarf, at, &at, NULL, &type, &split->entry, NULL);)
		if (type == DW_UT_split_compile && id_of(at) == id)
			return true;
	elf_part_close(&split->joined);
	return false;
}

/* Frees @path. */
static bool try_file(struct elf_file *file, struct split_unit *split, Dwarf_Die *skeleton,
		     char *path)
{
	bool found = file->bytes < BYTES_MAX && elf_file_load_part(file, &split->own, path) &&
		     join(split, skeleton, &split->own);

	if (!found)
		elf_part_close(&split->own);
	free(path);
	return found;
}

static bool try_package(struct elf_file *file, struct split_unit *split, Dwarf_Die *skeleton)
{
	if (!file->sought_package) {
		char *path = xasprintf("%s.dwp", file->main.path);

		elf_file_load_part(file, &file->package, path);
		free(path);
	}
	file->sought_package = true;
	return file->package.elf && join(split, skeleton, &file->package);
}

/* In the package, where the compiler left it, or beside the program. */
static bool find(struct elf_file *file, struct split_unit *split, Dwarf_Die *skeleton,
		 const char *name)
{
	const char *built_in = *name == '/' ? "" : die_text(skeleton, DW_AT_comp_dir) ?: ".";
	const char *program = file->main.path;

	return try_package(file, split, skeleton) ||
	       try_file(file, split, skeleton, xasprintf("%s/%s", built_in, name)) ||
	       try_file(file, split, skeleton,
			xasprintf("%.*s%s", (int)(path_basename(program) - program), program,
				  path_basename(name)));
}

bool unit_other_half(struct elf_file *file, Dwarf_Die *unit, Dwarf_Die *out)
{
	const char *name = die_text(unit, DW_AT_dwo_name) ?: die_text(unit, DW_AT_GNU_dwo_name);
	struct split_unit *split = map_get(&file->split_units, (uintptr_t)unit->addr);
	Dwarf_Addr base;

	if (name && !split) {
		split = xnew(struct split_unit);
		split->headers = xnew(struct joined_headers);
		split->own.image.fd = split->joined.image.fd = -1;
		map_put(&file->split_units, (uintptr_t)unit->addr, split);
		if (find(file, split, unit, name) && !dwarf_lowpc(unit, &base))
			unit_set_base(file, &split->entry, base);
	}
	if (!split || !split->joined.dwarf)
		return false;
	*out = split->entry;
	return true;
}
