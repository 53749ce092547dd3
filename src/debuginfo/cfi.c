#include "cfi.h"
#include <dwarf.h>
#include <ttop/base/map.h>

#define COMPRESSED_TABLE_MAX (2 * MIB)
#define ENTRY_MAX MIB
#define REGISTER_MAX 512
#define REMEMBERED_MAX 64

struct reader {
	const uint8_t *at, *end;
};

struct check {
	const unsigned char *ident;
	Elf_Data *table;
	bool is_eh_frame;
	uint8_t *passed; /* a bit for each offset at which an entry has been checked */
	size_t budget;	 /* in bytes, as entries can be made to overlap */
	/* Of the latest common entry. */
	Dwarf_Off common;
	size_t pointer_size;
	uint8_t pointer_encoding;
	bool has_augmentation;
};

static uint64_t take_number(struct reader *reader)
{
	uint64_t value = 0;

	for (int shift = 0; reader->at < reader->end && shift < 64; shift += 7) {
		value |= (uint64_t)(*reader->at & 0x7f) << shift;
		if (!(*reader->at++ & 0x80))
			break;
	}
	return value;
}

static void skip(struct reader *reader, uint64_t count)
{
	reader->at += MIN(count, (uint64_t)(reader->end - reader->at));
}

/* r: register, n: number, b: block, p: pointer, a digit: so many bytes. libdw stops at others. */
static const char *operands_of(uint8_t opcode)
{
	static const char *const operands[0x40] = {
		[DW_CFA_nop] = "",
		[DW_CFA_set_loc] = "p",
		[DW_CFA_advance_loc1] = "1",
		[DW_CFA_advance_loc2] = "2",
		[DW_CFA_advance_loc4] = "4",
		[DW_CFA_offset_extended] = "rn",
		[DW_CFA_restore_extended] = "r",
		[DW_CFA_undefined] = "r",
		[DW_CFA_same_value] = "r",
		[DW_CFA_register] = "rn",
		[DW_CFA_remember_state] = "",
		[DW_CFA_restore_state] = "",
		[DW_CFA_def_cfa] = "nn",
		[DW_CFA_def_cfa_register] = "n",
		[DW_CFA_def_cfa_offset] = "n",
		[DW_CFA_def_cfa_expression] = "b",
		[DW_CFA_expression] = "rb",
		[DW_CFA_offset_extended_sf] = "rn",
		[DW_CFA_def_cfa_sf] = "nn",
		[DW_CFA_def_cfa_offset_sf] = "n",
		[DW_CFA_val_offset] = "rn",
		[DW_CFA_val_offset_sf] = "rn",
		[DW_CFA_val_expression] = "rb",
		[DW_CFA_MIPS_advance_loc8] = "8",
		[DW_CFA_GNU_window_save] = "",
		[DW_CFA_GNU_args_size] = "n",
		[DW_CFA_GNU_negative_offset_extended] = "rn",
	};

	if (opcode < ARRAY_SIZE(operands))
		return operands[opcode];
	return (opcode & 0xc0) == DW_CFA_offset ? "n" : "";
}

static bool program_is_safe(struct check *check, struct reader reader)
{
	size_t size = reader.end - reader.at;
	int remembered = 0;

	if (size > MIN(ENTRY_MAX, check->budget))
		return false;
	check->budget -= size;
	while (reader.at < reader.end) {
		uint8_t opcode = *reader.at++;

		remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
		if (remembered > REMEMBERED_MAX)
			return false;

		const char *operand = operands_of(opcode);

		if (!operand)
			break;
		for (; *operand; operand++) {
			if (*operand == 'n')
				take_number(&reader);
			else if (*operand == 'b')
				skip(&reader, take_number(&reader));
			else if (*operand != 'r')
				skip(&reader, *operand == 'p' ? check->pointer_size :
								(size_t)(*operand - '0'));
			else if (take_number(&reader) > REGISTER_MAX)
				return false;
		}
	}
	return true;
}

/* 0 for the encodings that no compiler uses. */
static size_t size_of_pointer(const struct check *check, uint8_t encoding)
{
	static const uint8_t sizes[8] = {
		[DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8
	};

	if ((encoding & 0x70) >= DW_EH_PE_aligned)
		return 0;
	if (!(encoding & 0x0f))
		return check->ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	return sizes[encoding & 7];
}

static bool common_entry_is_safe(struct check *check, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (offset == check->common)
		return true;
	if (dwarf_next_cfi(check->ident, check->table, check->is_eh_frame, offset, &next, &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return false;

	const Dwarf_CIE *cie = &entry.cie;
	const char *letter = cie->augmentation;

	check->common = offset;
	check->pointer_encoding = DW_EH_PE_absptr;
	check->pointer_size = size_of_pointer(check, DW_EH_PE_absptr);
	check->has_augmentation = *letter == 'z';
	if ((*letter && *letter != 'z' && strcmp(letter, "S") != 0) || strnlen(letter, 16) == 16)
		return false;
	for (size_t at = 0; check->has_augmentation && *++letter;) {
		if (*letter == 'S')
			continue;
		if (!strchr("LPR", *letter))
			break;
		if (at >= cie->augmentation_data_size)
			return false;

		size_t size = size_of_pointer(check, cie->augmentation_data[at]);

		if (*letter != 'L' && !size)
			return false;
		if (*letter == 'R') {
			check->pointer_encoding = cie->augmentation_data[at];
			check->pointer_size = size;
		}
		at += *letter == 'P' ? 1 + size : 1;
	}
	return program_is_safe(
		check, (struct reader){ cie->initial_instructions, cie->initial_instructions_end });
}

/* Sets @next to the following entry, or to @offset at the end. */
static bool entry_is_safe(struct check *check, Dwarf_Off offset, Dwarf_Off *next)
{
	Dwarf_CFI_Entry entry;

	*next = offset;
	check->passed[offset / 8] |= (uint8_t)(1 << offset % 8);
	if (dwarf_next_cfi(check->ident, check->table, check->is_eh_frame, offset, next, &entry) ||
	    dwarf_cfi_cie_p(&entry))
		return true;
	if (!common_entry_is_safe(check, entry.fde.CIE_pointer))
		return false;

	struct reader reader = { entry.fde.start, entry.fde.end };

	skip(&reader, 2 * check->pointer_size);
	if (check->has_augmentation)
		skip(&reader, take_number(&reader));
	return program_is_safe(check, reader);
}

/* The sorted list in .eh_frame_hdr may point anywhere. @distance is from it to the table. */
static bool index_is_safe(struct check *check, const Elf_Data *index, uint64_t distance)
{
	const uint8_t *bytes = index->d_buf;
	Dwarf_Off next;

	if (index->d_size < 4 || bytes[2] == DW_EH_PE_omit)
		return true;
	if (size_of_pointer(check, bytes[1]) != 4 || bytes[2] != DW_EH_PE_udata4 ||
	    bytes[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;
	for (size_t at = 16; at + 4 <= index->d_size; at += 8) {
		int32_t relative;

		memcpy(&relative, bytes + at, sizeof(relative));

		Dwarf_Off offset = relative - distance;

		if (offset < check->table->d_size &&
		    !(check->passed[offset / 8] >> offset % 8 & 1) &&
		    !entry_is_safe(check, offset, &next))
			return false;
	}
	return true;
}

static bool table_is_safe(Elf *elf, Elf_Data *table, bool is_eh_frame, const Elf_Data *index,
			  uint64_t distance)
{
	if (!table || !table->d_buf)
		return false;

	struct check check = { .ident = (const unsigned char *)elf_getident(elf, NULL),
			       .table = table,
			       .is_eh_frame = is_eh_frame,
			       .passed = xcalloc(table->d_size / 8 + 1, 1),
			       .budget = 4 * table->d_size,
			       .common = UINT64_MAX };
	bool safe = true;

	for (Dwarf_Off offset = 0, next; safe && offset < table->d_size; offset = next) {
		safe = entry_is_safe(&check, offset, &next);
		if (next <= offset)
			break;
	}
	safe = safe && (!index || !index->d_buf || index_is_safe(&check, index, distance));
	free(check.passed);
	return safe;
}

/* Without sections, libdw goes by the index's segment and reads on to the end of the file. */
static bool segment_is_safe(const struct image *image, Elf *elf)
{
	GElf_Phdr part = { 0 };
	int32_t relative;
	size_t size;

	for (int i = 0; part.p_type != PT_GNU_EH_FRAME; i++)
		if (!gelf_getphdr(elf, i, &part))
			return false;

	/* From here on libelf works on a copy, which cannot change after the check. */
	char *file = image->size <= CFI_TABLE_MAX ? elf_rawfile(elf, &size) : NULL;

	if (!file || size > CFI_TABLE_MAX || part.p_offset >= size || part.p_filesz < 8 ||
	    part.p_filesz > size - part.p_offset ||
	    file[part.p_offset + 1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return false;
	memcpy(&relative, file + part.p_offset + 4, sizeof(relative));

	uint64_t distance = (uint64_t)relative + 4, start = part.p_offset + distance;

	return start < size &&
	       table_is_safe(elf, &(Elf_Data){ .d_buf = file + start, .d_size = size - start },
			     true,
			     &(Elf_Data){ .d_buf = file + part.p_offset, .d_size = part.p_filesz },
			     distance);
}

static bool eh_frame_is_safe(const struct image *image, Elf *elf)
{
	GElf_Shdr header, index_header = { 0 };
	Elf_Scn *index = NULL;

	/* As libdw does, take the first table and the last index before it. */
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		const char *name = section_name(elf, &header);

		if (!strcmp(name, ".eh_frame_hdr")) {
			index = at;
			index_header = header;
		} else if (!strcmp(name, ".eh_frame")) {
			return header.sh_size <= CFI_TABLE_MAX &&
			       index_header.sh_size <= CFI_TABLE_MAX &&
			       table_is_safe(elf, elf_rawdata(at, NULL), true,
					     elf_rawdata(index, NULL),
					     header.sh_addr - index_header.sh_addr);
		}
	}
	return !elf_nextscn(elf, NULL) && segment_is_safe(image, elf);
}

Dwarf_CFI *cfi_open_eh_frame(const struct image *image, Elf *elf)
{
	return elf && eh_frame_is_safe(image, elf) ? dwarf_getcfi_elf(elf) : NULL;
}

/* NULL also if it is too large. */
static Elf_Scn *find_debug_frame(const struct image *image, Elf *elf, GElf_Shdr *header)
{
	Elf_Scn *section = section_find(elf, ".debug_frame", header);

	if (!section ||
	    section_cost(image, elf, header) >
		    (header->sh_flags & SHF_COMPRESSED ? COMPRESSED_TABLE_MAX : CFI_TABLE_MAX))
		return NULL;
	return section;
}

Dwarf *cfi_open_debug_frame(const struct image *image, Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *wanted = find_debug_frame(image, elf, &header);
	size_t names;

	if (!wanted || elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at));)
		if (at != wanted && elf_ndxscn(at) != names)
			section_hide(at);

	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);

	if (dwarf && table_is_safe(elf, elf_getdata(wanted, NULL), false, NULL, 0))
		return dwarf;
	dwarf_end(dwarf);
	return NULL;
}

static uint64_t take_pointer(const struct check *check, struct reader *reader)
{
	size_t unused_bits = 64 - 8 * check->pointer_size;
	uint64_t value = 0;

	memcpy(&value, reader->at, MIN(check->pointer_size, (size_t)(reader->end - reader->at)));
	skip(reader, check->pointer_size);
	if (check->pointer_encoding & DW_EH_PE_signed)
		return (int64_t)(value << unused_bits) >> unused_bits;
	return value;
}

/* Returns its place in the list. The common entry of @check has been found safe. */
static uint32_t add_common(struct check *check, struct map *places, struct cfi_index *out)
{
	uintptr_t place = (uintptr_t)map_get(places, check->common);
	const uint8_t *table = check->table->d_buf;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (place)
		return (uint32_t)place - 1;
	dwarf_next_cfi(check->ident, check->table, check->is_eh_frame, check->common, &next,
		       &entry);

	const Dwarf_CIE *cie = &entry.cie;

	vector_push(&out->commons,
		    (struct cfi_common){ cie->code_alignment_factor,
					 cie->data_alignment_factor,
					 (uint32_t)MIN(cie->return_address_register, UINT32_MAX),
					 strchr(cie->augmentation, 'S') != NULL,
					 { (uint32_t)(cie->initial_instructions - table),
					   (uint32_t)(cie->initial_instructions_end -
						      cie->initial_instructions) } });
	map_put(places, check->common, (void *)out->commons.count);
	return (uint32_t)out->commons.count - 1;
}

static int compare_entries(const void *left, const void *right)
{
	const struct cfi_entry *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

/* Fills in the lists for the bytes of @out, which lie at @address, and cuts off unused bytes. */
static void list_entries(Elf *elf, bool is_eh_frame, uint64_t address, struct cfi_index *out)
{
	Elf_Data table = { .d_buf = out->bytes.items, .d_size = out->bytes.count };
	struct check check = { .ident = (const unsigned char *)elf_getident(elf, NULL),
			       .table = &table,
			       .is_eh_frame = is_eh_frame,
			       .budget = 4 * table.d_size,
			       .common = UINT64_MAX };
	struct map places = { 0 };
	Dwarf_CFI_Entry entry;
	Dwarf_Off offset = 0;

	for (Dwarf_Off next; check.ident && !dwarf_next_cfi(check.ident, &table, is_eh_frame,
							    offset, &next, &entry);
	     offset = next) {
		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (!common_entry_is_safe(&check, entry.fde.CIE_pointer)) {
			check.common = UINT64_MAX;
			continue;
		}

		struct reader reader = { entry.fde.start, entry.fde.end };
		uint64_t start = take_pointer(&check, &reader),
			 size = take_pointer(&check, &reader);

		if ((check.pointer_encoding & 0x70) == DW_EH_PE_pcrel)
			start += address + (entry.fde.start - out->bytes.items);
		if (check.has_augmentation)
			skip(&reader, take_number(&reader));
		if (size && size <= UINT32_MAX)
			vector_push(&out->entries,
				    (struct cfi_entry){ start,
							(uint32_t)size,
							add_common(&check, &places, out),
							{ (uint32_t)(reader.at - out->bytes.items),
							  (uint32_t)(reader.end - reader.at) } });
	}
	out->bytes.count = MIN(offset, out->bytes.count);
	vector_sort(&out->entries, compare_entries);
	map_free(&places, NULL);
}

void cfi_index_eh_frame(const struct image *image, Elf *elf, struct cfi_index *out)
{
	GElf_Shdr header;
	int32_t relative;

	if (!section_find(elf, ".eh_frame", &header)) {
		/* The index begins with four bytes of encodings and the distance to the table. */
		uint64_t field = image->eh_frame_header + 4;

		if (!image->eh_frame_header ||
		    image_read(image, field, &relative, sizeof(relative)) != sizeof(relative))
			return;
		header = (GElf_Shdr){ .sh_addr = field + relative, .sh_size = image->size };
	}

	size_t size = MIN(header.sh_size, MIN(image->size, CFI_TABLE_MAX));

	vector_reserve(&out->bytes, size + 1);
	out->bytes.count = image_read(image, header.sh_addr, out->bytes.items, size);
	list_entries(elf, true, header.sh_addr, out);
}

bool cfi_index_debug_frame(const struct image *image, Elf *elf, struct cfi_index *out)
{
	GElf_Shdr header;
	Elf_Scn *section = find_debug_frame(image, elf, &header);

	if (!section || (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
		return false;

	const Elf_Data *data = elf_getdata(section, NULL);

	if (!data || !data->d_buf)
		return false;
	vector_reserve(&out->bytes, data->d_size + 1);
	out->bytes.count = data->d_size;
	memcpy(out->bytes.items, data->d_buf, data->d_size);
	list_entries(elf, false, 0, out);
	return true;
}

void cfi_list_functions(const struct image *image, Elf *elf, struct range_list *out)
{
	struct cfi_index index = { 0 };

	cfi_index_eh_frame(image, elf, &index);
	vector_for_each(entry, &index.entries)
		vector_push(out, (struct code_range){ entry->start, entry->start + entry->size });
	cfi_index_free(&index);
}
