#include "golang.h"
#include "src/callchain/naming.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define FUNCTIONS_MAX 2000000
#define TEXT_MAX (4 * KIB)
#define VALUE_BYTES_MAX (256 * KIB)
#define MODULE_SEARCH_MAX (32 * MIB)

enum {
	FLAG_OUTERMOST = 1,
	FLAG_WRITES_SP = 2
};
enum {
	VALUES_INLINE_INDEX = 2,
	DATA_INLINE_TREE = 3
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

bool go_table_open(struct go_table *table, const struct image *image, Elf *elf)
{
	struct {
		uint32_t magic;
		uint8_t zero[2], pc_unit, word_size;
	} head;
	GElf_Shdr section;

	*table = (struct go_table){ 0 };
	if (!section_find(elf, ".gopclntab", &section) &&
	    !section_find(elf, ".data.rel.ro.gopclntab", &section))
		return false;
	if (image_read(image, section.sh_addr, &head, sizeof(head)) != sizeof(head) ||
	    (head.magic != MAGIC_1_18 && head.magic != MAGIC_1_20) || !head.pc_unit ||
	    (head.word_size != 4 && head.word_size != 8))
		return false;
	*table = (struct go_table){ .image = image,
				    .header = section.sh_addr,
				    .pc_unit = head.pc_unit,
				    .word_size = head.word_size,
				    .since_1_20 = head.magic == MAGIC_1_20 };

	uint64_t words = table->header + sizeof(head), count = read_word(table, words, 0);

	table->function_count = (uint32_t)MIN(count, FUNCTIONS_MAX);
	table->text = read_word(table, words, 2);
	table->names = table->header + read_word(table, words, 3);
	table->units = table->header + read_word(table, words, 4);
	table->files = table->header + read_word(table, words, 5);
	table->values = table->header + read_word(table, words, 6);
	table->functions = table->header + read_word(table, words, 7);
	if (!table->text && section_find(elf, ".text", &section))
		table->text = section.sh_addr;
	return true;
}

/* The runtime's description of the module begins with pointers to the header and the names. */
void go_table_find_inlines(struct go_table *table, Elf *elf)
{
	const size_t word = table->word_size, function_data_index = table->since_1_20 ? 40 : 38;
	char wanted[16];
	GElf_Shdr section;

	if (!section_find(elf, ".go.module", &section) &&
	    !section_find(elf, ".noptrdata", &section))
		return;
	memcpy(wanted, &table->header, word);
	memcpy(wanted + word, &table->names, word);

	size_t size = MIN(section.sh_size, MODULE_SEARCH_MAX);
	char *data = xmalloc(size);
	const char *module = memmem(data, image_read(table->image, section.sh_addr, data, size),
				    wanted, 2 * word);

	if (module)
		table->function_data =
			read_word(table, section.sh_addr + (module - data), function_data_index);
	free(data);
}

bool go_function_by_index(const struct go_table *table, uint32_t index, struct go_function *out)
{
	struct {
		uint32_t start, record, end;
	} entry;
	uint32_t record[11];
	size_t size = sizeof(record) - (table->since_1_20 ? 0 : sizeof(*record));

	if (image_read(table->image, table->functions + 8 * (uint64_t)index, &entry,
		       sizeof(entry)) != sizeof(entry) ||
	    entry.end <= entry.start ||
	    image_read(table->image, table->functions + entry.record, record, size) != size)
		return false;

	uint32_t last = record[size / sizeof(*record) - 1];

	*out = (struct go_function){ .start = table->text + entry.start,
				     .end = table->text + entry.end,
				     .extras = table->functions + entry.record + size,
				     .name = record[1],
				     .frame_sizes = record[4],
				     .files = record[5],
				     .lines = record[6],
				     .value_table_count = record[7],
				     .unit = record[8],
				     .data_count = (uint8_t)(last >> 24),
				     .outermost = last >> 8 & FLAG_OUTERMOST,
				     .switches_stack = last >> 8 & FLAG_WRITES_SP };
	return true;
}

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *out)
{
	uint32_t low = 0, high = table->function_count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (table->text + read_u32(table, table->functions + 8 * (uint64_t)middle) <=
		    address)
			low = middle + 1;
		else
			high = middle;
	}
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

/* Adds the calls that were inlined at @address, and returns the place of the outermost. */
static uint64_t add_inlined(const struct go_table *table, const struct go_function *function,
			    uint64_t address, struct naming *naming)
{
	if (!table->function_data || function->value_table_count <= VALUES_INLINE_INDEX ||
	    function->data_count <= DATA_INLINE_TREE)
		return address;

	uint64_t data = function->extras + 4 * (uint64_t)function->value_table_count;
	uint32_t indices = read_u32(table, function->extras + 4 * VALUES_INLINE_INDEX);
	uint32_t tree = read_u32(table, data + 4 * DATA_INLINE_TREE);
	size_t call_size = table->since_1_20 ? 16 : 20, name_at = table->since_1_20 ? 4 : 12;

	while (tree != UINT32_MAX && naming->count < NAMES_MAX - 1) {
		int32_t index = value_at(table, function, indices, address);

		if (index < 0)
			break;

		uint64_t call = table->function_data + tree + index * call_size;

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
