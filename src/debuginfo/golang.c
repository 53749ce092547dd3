#include "golang.h"
#include <ttop/debuginfo/naming.h>

#define FUNCTIONS_MAX 2000000
#define TEXT_MAX (4 * KIB)
#define VALUE_BYTES_MAX (256 * KIB)
#define MODULE_SEARCH_MAX (32 * MIB)
#define RELOCATIONS_MAX (128 * MIB)
#define CANDIDATES_MAX 4096
#define MODULE_WORDS 41
#define HEADER_MAX 256

enum {
	FLAG_OUTERMOST = 1,
	FLAG_WRITES_SP = 2
};

struct value_reader {
	const struct image *image;
	uint64_t address;
	size_t at, size, total;
	uint8_t bytes[256];
};

static uint32_t read_u32(const struct go_table *table, uint64_t address)
{
	uint32_t value = 0;

	image_read(table->image, address, &value, sizeof(value));
	return value;
}

static uint64_t read_word(const struct go_table *table, uint64_t base, size_t index)
{
	uint64_t value = 0;

	image_read(table->image, base + index * table->word_size, &value, table->word_size);
	return value;
}

static const char *read_text(const struct go_table *table, uint64_t address, struct buffer *out)
{
	buffer_clear(out);

	char *text = buffer_reserve(out, TEXT_MAX);

	out->length = strnlen(text, image_read(table->image, address, text, TEXT_MAX));
	return buffer_text(out);
}

/* The function table holds pairs: where a function starts, and where its record is. */
static uint64_t read_pair(const struct go_table *table, uint32_t index, size_t half)
{
	if (table->format < GO_1_18)
		return read_word(table, table->functions, 2 * (size_t)index + half);
	return read_u32(table, table->functions + 8 * (uint64_t)index + 4 * half);
}

static uint64_t start_of(const struct go_table *table, uint32_t index)
{
	return table->text + read_pair(table, index, 0);
}

static bool read_header(struct go_table *table, uint64_t header)
{
	static const uint32_t magics[] = { [GO_1_2] = 0xfffffffb,
					   [GO_1_16] = 0xfffffffa,
					   [GO_1_18] = 0xfffffff0,
					   [GO_1_20] = 0xfffffff1 };
	struct {
		uint32_t magic;
		uint8_t zero[2], pc_unit, word_size;
	} head;
	size_t format = 0;

	if (image_read(table->image, header, &head, sizeof(head)) != sizeof(head))
		return false;
	while (format < ARRAY_SIZE(magics) && magics[format] != head.magic)
		format++;
	if (format == ARRAY_SIZE(magics) || !head.pc_unit || head.word_size != table->word_size)
		return false;

	uint64_t words = header + sizeof(head), count = read_word(table, words, 0);
	size_t first = format == GO_1_16 ? 2 : 3;

	table->format = (enum go_format)format;
	table->pc_unit = head.pc_unit;
	table->function_count = (uint32_t)count;
	if (format == GO_1_2) {
		table->names = table->files = table->values = table->records = header;
		table->functions = words + table->word_size;
		table->units = header + (uint32_t)read_pair(table, table->function_count, 1);
	} else {
		table->names = header + read_word(table, words, first);
		table->units = header + read_word(table, words, first + 1);
		table->files = header + read_word(table, words, first + 2);
		table->values = header + read_word(table, words, first + 3);
		table->records = table->functions = header + read_word(table, words, first + 4);
	}
	return count && count <= FUNCTIONS_MAX;
}

/*
 * Only runtime.moduledata says where Go's code starts: the header lacks the address from Go 1.26,
 * and with cgo, C code comes first in .text. The bounds are compared as the runtime does at start,
 * so a layout that is unknown here gives no table instead of wrong addresses.
 */
static bool read_module(struct go_table *table, const uint64_t *module)
{
	if (!read_header(table, module[0]))
		return false;

	const uint64_t *bounds = module + (table->format == GO_1_2 ? 10 : 20);

	table->text = table->format < GO_1_18 ? 0 : bounds[2];
	table->function_data =
		table->format < GO_1_18 ? 0 : module[table->format == GO_1_18 ? 38 : 40];
	return bounds[0] == start_of(table, 0) &&
	       bounds[1] == start_of(table, table->function_count);
}

/* A position-independent file may have its pointers only in the relocations. */
static void relocate(const struct image *image, Elf *elf, const GElf_Shdr *data, uint64_t *words,
		     size_t count)
{
	Elf64_Rela block[512];
	GElf_Shdr section;

	if (!section_find(elf, ".rela.dyn", &section) && !section_find(elf, ".rela", &section))
		return;
	for (size_t at = 0, size = MIN(section.sh_size, RELOCATIONS_MAX), got = 1; got; at += got) {
		got = image_read(image, section.sh_addr + at, block, MIN(sizeof(block), size - at));
		for (size_t i = 0; i < got / sizeof(*block); i++) {
			uint64_t index = (block[i].r_offset - data->sh_addr) / sizeof(*words);

			if (index < count && !ELF64_R_SYM(block[i].r_info))
				words[index] = (uint64_t)block[i].r_addend;
		}
	}
}

/* The section's words, each widened to 64 bits, and then zeros. The caller frees them. */
static uint64_t *load_words(const struct go_table *table, Elf *elf, const GElf_Shdr *section,
			    size_t count)
{
	uint64_t *words = xcalloc(count + MODULE_WORDS, sizeof(*words));

	image_read(table->image, section->sh_addr, words, count * table->word_size);
	if (table->word_size == sizeof(*words))
		relocate(table->image, elf, section, words, count);
	else
		for (size_t i = count; i-- > 0;)
			words[i] = (uint32_t)(words[i / 2] >> i % 2 * 32);
	return words;
}

/* A module begins with pointers to the header and to what follows it. */
static bool may_be_module(const uint64_t *words)
{
	return words[0] && (words[1] - words[0] - 1 < HEADER_MAX ||
			    (words[1] == words[2] && words[3] - words[0] - 1 < HEADER_MAX));
}

/* An external linker can merge the table into another section, so it is found by the module. */
bool go_table_open(struct go_table *table, const struct image *image, Elf *elf)
{
	GElf_Shdr section;
	bool found = false;

	*table = (struct go_table){ 0 };
	if (!section_find(elf, ".go.module", &section) &&
	    !section_find(elf, ".noptrdata", &section))
		return false;
	table->image = image;
	table->word_size = gelf_getclass(elf) == ELFCLASS64 ? 8 : 4;

	size_t count = MIN(section.sh_size, MODULE_SEARCH_MAX) / table->word_size;
	uint64_t *words = load_words(table, elf, &section, count);

	for (size_t i = 0, tried = 0; i < count && tried < CANDIDATES_MAX && !found; i++)
		if (may_be_module(words + i) && image_segment_at(image, words[i])) {
			found = read_module(table, words + i);
			tried++;
		}
	free(words);
	/* Go 1.13 moved them, and added this section; 1.16 moved one again. */
	bool since_1_13 = table->format > GO_1_2 || section_find(elf, ".go.buildinfo", &section);

	table->inline_indices = since_1_13 ? 2 : 1;
	table->inline_tree = table->format > GO_1_2 ? 3 : since_1_13 ? 4 : 2;
	if (!found)
		*table = (struct go_table){ 0 };
	return found;
}

/* Older tables have no flags for the few functions that begin or switch a stack. */
static void flag_by_name(const struct go_table *table, struct go_function *function)
{
	struct buffer text = { 0 };
	const char *name = go_function_name(table, function, &text);

	function->outermost = !strcmp(name, "runtime.goexit") || !strcmp(name, "runtime.rt0_go") ||
			      !strcmp(name, "runtime.mstart");
	function->switches_stack =
		!strcmp(name, "runtime.mcall") || !strcmp(name, "runtime.systemstack") ||
		!strcmp(name, "runtime.morestack") || !strcmp(name, "runtime.asmcgocall");
	buffer_free(&text);
}

bool go_function_by_index(const struct go_table *table, uint32_t index, struct go_function *out)
{
	static const uint8_t lengths[] = {
		[GO_1_2] = 8, [GO_1_16] = 9, [GO_1_18] = 9, [GO_1_20] = 10
	};
	uint32_t record[10], length = lengths[table->format];
	/* A record repeats the function's start first. */
	uint64_t at = table->records + read_pair(table, index, 1) +
		      (table->format < GO_1_18 ? table->word_size : sizeof(uint32_t));
	size_t size = length * sizeof(*record);

	if (image_read(table->image, at, record, size) != size)
		return false;

	uint32_t last = record[length - 1];

	*out = (struct go_function){ .start = start_of(table, index),
				     .end = start_of(table, index + 1),
				     .extras = at + size,
				     .name = record[0],
				     .frame_sizes = record[3],
				     .files = record[4],
				     .lines = record[5],
				     .value_table_count = record[6],
				     .unit = table->format == GO_1_2 ? 0 : record[7],
				     .data_count = (uint8_t)(last >> 24),
				     .outermost = last >> 8 & FLAG_OUTERMOST,
				     .switches_stack = last >> 8 & FLAG_WRITES_SP };
	if (table->format < GO_1_18)
		flag_by_name(table, out);
	return out->start < out->end;
}

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *out)
{
	uint32_t low = (uint32_t)partition_point(i, 0, table->function_count,
						 start_of(table, (uint32_t)i) <= address);

	return low && go_function_by_index(table, low - 1, out) && address < out->end;
}

const char *go_function_name(const struct go_table *table, const struct go_function *function,
			     struct buffer *out)
{
	return read_text(table, table->names + function->name, out);
}

static bool read_varint(struct value_reader *reader, uint32_t *value)
{
	*value = 0;
	for (int shift = 0; shift < 32; shift += 7) {
		if (reader->at == reader->size) {
			reader->size = image_read(reader->image, reader->address + reader->total,
						  reader->bytes, sizeof(reader->bytes));
			reader->total += reader->size;
			reader->at = 0;
			if (!reader->size || reader->total > VALUE_BYTES_MAX)
				return false;
		}

		uint8_t byte = reader->bytes[reader->at++];

		*value |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return true;
	}
	return false;
}

/* A table is pairs: a zigzag change of the value, and the length of code that it holds for. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
			uint32_t offset, uint64_t address)
{
	struct value_reader reader = { .image = table->image, .address = table->values + offset };
	uint32_t value = UINT32_MAX, change, length;

	for (uint64_t pc = function->start; offset && read_varint(&reader, &change);) {
		if ((!change && pc != function->start) || !read_varint(&reader, &length))
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		pc += (uint64_t)length * table->pc_unit;
		if (address < pc)
			return (int32_t)value;
	}
	return -1;
}

int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
		      uint64_t address)
{
	return value_at(table, function, function->frame_sizes, address);
}

static void add_name(const struct go_table *table, const struct go_function *function,
		     uint32_t name, uint64_t address, struct naming *naming)
{
	struct buffer symbol = { 0 }, path = { 0 };
	int32_t file = value_at(table, function, function->files, address);
	int32_t line = value_at(table, function, function->lines, address);

	if (file >= 0) {
		uint32_t at = read_u32(table, table->units + 4 * ((uint64_t)function->unit + file));

		read_text(table, table->files + at, &path);
	}
	naming_add(naming, read_text(table, table->names + name, &symbol), path.data, MAX(line, 0));
	buffer_free(&symbol);
	buffer_free(&path);
}

/* The address of the function's inlined calls, or 0. Go before 1.12 counts no data here. */
static uint64_t find_inline_tree(const struct go_table *table, const struct go_function *function)
{
	uint64_t data = function->extras + 4 * (uint64_t)function->value_table_count;

	if (function->value_table_count <= table->inline_indices ||
	    function->data_count <= table->inline_tree)
		return 0;
	if (table->format < GO_1_18)
		return read_word(table, ROUND_UP(data, (uint64_t)table->word_size),
				 table->inline_tree);

	uint32_t offset = read_u32(table, data + 4 * table->inline_tree);

	return offset == UINT32_MAX ? 0 : table->function_data + offset;
}

/* Adds the calls that were inlined at @address, and returns the place of the outermost. */
static uint64_t add_inlined(const struct go_table *table, const struct go_function *function,
			    uint64_t address, struct naming *naming)
{
	uint64_t tree = find_inline_tree(table, function);
	uint32_t indices = read_u32(table, function->extras + 4 * table->inline_indices);
	size_t call_size = table->format == GO_1_20 ? 16 : 20;
	size_t name_at = table->format == GO_1_20 ? 4 : 12;

	while (tree && naming->count < NAMES_MAX - 1) {
		int32_t index = value_at(table, function, indices, address);

		if (index < 0)
			break;

		uint64_t call = tree + index * call_size;

		add_name(table, function, read_u32(table, call + name_at), address, naming);
		address = function->start + read_u32(table, call + name_at + 4);
	}
	return address;
}

bool go_name_address(const struct go_table *table, uint64_t address, struct naming *naming)
{
	struct go_function function;

	if (!go_function_at(table, address, &function))
		return false;
	add_name(table, &function, function.name, add_inlined(table, &function, address, naming),
		 naming);
	naming->symbol_offset = address - function.start;
	return true;
}
