/* A copy of a file's unwind tables. */
#include "src/debuginfo/unwind/tables.h"
#include "src/debuginfo/cfi.h"
#include "src/debuginfo/sandbox/ask.h"
#include <ttop/base/file.h>

#define GO_TABLE_MAX (256 * MIB)

static void index_separate_debug_frame(const struct elf_file *file, struct cfi_index *out)
{
	const struct build_id *id = &file->main.image.build_id;
	char *path = build_id_path(id);
	int fd = file->search.open(0, path);
	struct image separate;
	Elf *elf = image_parse(&separate, fd) && build_id_equal(id, &separate.build_id) ?
			   image_begin(&separate) :
			   NULL;

	cfi_index_debug_frame(&separate, elf, out);
	elf_end(elf);
	image_free(&separate);
	file_close(&fd);
	free(path);
}

/* It alone defines symbol versions, yet needs none and has no code to initialise it. */
static bool is_dynamic_linker(Elf *elf)
{
	GElf_Shdr header;

	return section_find(elf, ".gnu.version_d", &header) &&
	       !section_find(elf, ".gnu.version_r", &header) &&
	       !section_find(elf, ".init", &header);
}

/* Older linkers give a library an entry too: the start of its text. */
static bool has_real_entry(const struct elf_part *part)
{
	GElf_Shdr header;

	return !section_find(part->elf, ".text", &header) || header.sh_addr != part->image.entry ||
	       section_find(part->elf, ".interp", &header) || is_dynamic_linker(part->elf) ||
	       !section_find(part->elf, ".dynamic", &header);
}

static void read_tables(const struct elf_file *file, struct unwind_tables *tables)
{
	const struct elf_part *main = &file->main;

	cfi_index_eh_frame(&main->image, main->elf, &tables->eh_frame);
	if (!cfi_index_debug_frame(&main->image, main->elf, &tables->debug_frame) &&
	    main->image.build_id.length)
		index_separate_debug_frame(file, &tables->debug_frame);
	tables->go = file->go;
	tables->entry = has_real_entry(main) ? main->image.entry : 0;
}

static void pass_index(struct wire *wire, struct cfi_index *index)
{
	wire_plain_vector(wire, &index->bytes);
	wire_plain_vector(wire, &index->commons);
	wire_plain_vector(wire, &index->entries);
}

/* These are only addresses, and each read through them is bounded. */
static void pass_go_table(struct wire *wire, struct go_table *go)
{
	uint64_t *addresses[] = { &go->text,   &go->names,     &go->units,   &go->files,
				  &go->values, &go->functions, &go->records, &go->function_data };

	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		wire_u64(wire, *addresses[i]);
	wire_up_to(wire, go->format, GO_1_20);
	wire_u32(wire, go->function_count);
	wire_up_to(wire, go->pc_unit, UINT8_MAX);
	wire_up_to(wire, go->word_size, sizeof(uint64_t));
	wire_up_to(wire, go->inline_indices, UINT8_MAX);
	wire_up_to(wire, go->inline_tree, UINT8_MAX);
	wire_check(wire, go->pc_unit && go->word_size >= sizeof(uint32_t));
}

static void exchange_tables(struct wire *wire, const struct question *question, void *result)
{
	struct unwind_tables *tables = result;

	if (wire->in_parser)
		read_tables(wire->file, tables);
	pass_index(wire, &tables->eh_frame);
	pass_index(wire, &tables->debug_frame);
	wire_u64(wire, tables->entry);
	if (!wire_pass(wire, tables->go.image != NULL, 1))
		return;
	pass_go_table(wire, &tables->go);
	tables->go.image = wire->is_broken ? NULL : &tables->image;
}

/* The names come first in every format, and nothing says where the last record ends. */
static void keep_go_table(struct unwind_tables *tables)
{
	uint64_t start = tables->go.names;
	const struct segment *segment = image_segment_at(&tables->image, start);

	if (!segment || start - segment->address >= segment->file_size)
		return;

	size_t size = MIN(segment->file_size - (start - segment->address),
			  MIN(tables->image.size, GO_TABLE_MAX));

	tables->go_bytes = xmalloc(size);
	size = image_read(&tables->image, start, tables->go_bytes, size);
	vector_push(&tables->image.resident,
		    (struct resident_range){ start, size, tables->go_bytes });
}

struct unwind_tables *unwind_tables_load(struct elf_file *file)
{
	struct unwind_tables *tables = xnew(struct unwind_tables);

	if (file && image_parse(&tables->image, file->main.image.fd))
		ask(file, exchange_tables, tables, .is_fresh = true);
	if (tables->go.image)
		keep_go_table(tables);
	tables->image.fd = -1;
	return tables;
}
