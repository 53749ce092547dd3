/* An ELF file and its debug information. libdw is never left to open a file itself. */
#include "cfi.h"
#include "elf_parts.h"
#include <ttop/base/file.h>
#include <unistd.h>

#define DWARF_MAX (2048 * MIB)
/* A sparse or compressed file may claim more than it takes on disk only by this much. */
#define DWARF_EXPANSION_MAX 16
#define DWARF_ALWAYS_ALLOWED (64 * MIB)
/* libdw takes up to a hundred bytes for each byte of a line program. */
#define LINES_ALWAYS_ALLOWED (4 * MIB)
#define LINK_MAX_SIZE (8 * KIB)

static void part_detach(struct elf_part *part)
{
	if (part->elf)
		elf_cntl(part->elf, ELF_C_FDDONE);
	file_close(&part->image.fd);
}

void elf_part_close(struct elf_part *part)
{
	part_detach(part);
	dwarf_end(part->dwarf);
	elf_end(part->elf);
	image_free(&part->image);
	free(part->path);
	*part = (struct elf_part){ .image.fd = -1 };
}

/* Completes a part whose image @is_right, or else closes it. */
static bool part_begin(struct elf_part *part, bool is_right, const char *path)
{
	part->elf = is_right ? image_begin(&part->image) : NULL;
	if (part->elf)
		part->path = xstrdup(path);
	else
		elf_part_close(part);
	return part->elf;
}

struct elf_file *parser_open(int fd, const char *path, const struct debug_search *search,
			     bool maps_file)
{
	struct elf_file *file = xnew(struct elf_file);

	file->debug.image.fd = file->common.image.fd = file->package.image.fd = -1;
	file->search = *search;
	if (!part_begin(&file->main, image_parse(&file->main.image, fd), path)) {
		free(file);
		return NULL;
	}

	Elf *mapped = maps_file ? image_begin_mapped(&file->main.image) : NULL;

	if (mapped) {
		elf_end(file->main.elf);
		file->main.elf = mapped;
	}
	go_table_open(&file->go, &file->main.image, file->main.elf);
	return file;
}

void parser_detach(struct elf_file *file)
{
	part_detach(&file->main);
	part_detach(&file->debug);
	part_detach(&file->common);
}

static void free_index(void *index)
{
	vector_free(&((struct scope_index *)index)->inside);
	free(index);
}

static void free_split_unit(void *item)
{
	struct split_unit *split = item;

	elf_part_close(&split->joined);
	elf_part_close(&split->own);
	free(split->headers);
	free(split);
}

void parser_close(struct elf_file *file)
{
	if (!file)
		return;
	if (file->eh_frame)
		dwarf_cfi_end(file->eh_frame);
	dwarf_end(file->debug_frame);
	elf_end(file->debug_frame_elf);
	map_free(&file->split_units, free_split_unit);
	elf_part_close(&file->package);
	elf_part_close(&file->main);
	elf_part_close(&file->debug);
	elf_part_close(&file->common);
	vector_free(&file->symbols);
	name_list_free(&file->strings);
	vector_free(&file->units);
	vector_free(&file->unwound);
	map_free(&file->scope_indexes, free_index);
	free(file);
}

bool parser_is_go(const struct elf_file *file)
{
	GElf_Shdr header;

	return file->go.image || section_find(file->main.elf, ".go.buildinfo", &header) ||
	       section_find(file->main.elf, ".note.go.buildid", &header);
}

static bool part_has_dwarf(const struct elf_part *part)
{
	GElf_Shdr header;

	return section_find(part->elf, ".debug_info", &header) ||
	       section_find(part->elf, ".zdebug_info", &header);
}

/* Opens @path, and frees it, if it has the build @id or, for want of one, the @crc. */
static bool try_part(const struct elf_file *file, struct elf_part *part, pid_t root, char *path,
		     const struct build_id *id, uint32_t crc)
{
	bool right = image_parse(&part->image, file->search.open(root, path)) &&
		     (id->length ? build_id_equal(id, &part->image.build_id) :
				   image_checksum(&part->image) == crc);

	part_begin(part, right, path);
	free(path);
	return part->elf;
}

/* A link section is a name, a NUL, and what identifies the file. Returns the length of that. */
static size_t read_link(const struct elf_part *part, const char *section, char *link)
{
	GElf_Shdr header;

	if (!section_find(part->elf, section, &header) || header.sh_size > LINK_MAX_SIZE ||
	    pread(part->image.fd, link, header.sh_size, (off_t)header.sh_offset) !=
		    (ssize_t)header.sh_size ||
	    !memchr(link, '\0', header.sh_size))
		return 0;
	return header.sh_size - strlen(link) - 1;
}

static int directory_length(const char *path)
{
	return (int)(path_basename(path) - path);
}

static bool seek_debug_below(struct elf_file *file, pid_t root)
{
	const struct build_id *id = &file->main.image.build_id;
	struct elf_part *debug = &file->debug;
	const char *path = file->main.path;
	int directory = directory_length(path);
	char link[LINK_MAX_SIZE];
	uint32_t crc;

	if (id->length && try_part(file, debug, root, build_id_path(id), id, 0))
		return true;

	size_t rest = read_link(&file->main, ".gnu_debuglink", link);

	if (rest < sizeof(crc) || strchr(link, '/'))
		return false;
	memcpy(&crc, link + strlen(link) + 1 + rest - sizeof(crc), sizeof(crc));
	/* A link to the file's own name means the one in another directory. */
	return (strcmp(link, path + directory) &&
		try_part(file, debug, root, xasprintf("%.*s%s", directory, path, link), id, crc)) ||
	       try_part(file, debug, root, xasprintf("%.*s.debug/%s", directory, path, link), id,
			crc) ||
	       try_part(file, debug, root, xasprintf("/usr/lib/debug%.*s%s", directory, path, link),
			id, crc);
}

static bool seek_in_roots(struct elf_file *file, bool (*seek)(struct elf_file *, pid_t))
{
	const pid_t *roots = file->search.roots;
	bool found = seek(file, 0);

	for (size_t i = 0; !found && i < DEBUG_ROOTS_MAX && roots[i]; i++)
		found = seek(file, roots[i]);
	return found;
}

struct elf_part *elf_file_debug_part(struct elf_file *file)
{
	if (!file->sought_debug && !part_has_dwarf(&file->main))
		seek_in_roots(file, seek_debug_below);
	file->sought_debug = true;
	return &file->debug;
}

static struct elf_part *dwarf_part(struct elf_file *file)
{
	return part_has_dwarf(&file->main) ? &file->main : elf_file_debug_part(file);
}

bool parser_has_own_dwarf(const struct elf_file *file)
{
	return part_has_dwarf(&file->main);
}

bool parser_has_dwarf(struct elf_file *file)
{
	return part_has_dwarf(dwarf_part(file));
}

void parser_use_debug(struct elf_file *file, const char *path)
{
	struct elf_part part = { 0 };

	if (try_part(file, &part, 0, xstrdup(path), &file->main.image.build_id, 0)) {
		elf_part_close(&file->debug);
		file->debug = part;
	}
}

/* Fills @link with the path of the file that dwz made, and returns that file's id. */
static struct build_id read_common_link(struct elf_file *file, char *link)
{
	size_t length = read_link(dwarf_part(file), ".gnu_debugaltlink", link);
	struct build_id id = { 0 };

	if (length && length <= sizeof(id.bytes)) {
		id.length = (uint8_t)length;
		memcpy(id.bytes, link + strlen(link) + 1, length);
	}
	return id;
}

static bool seek_common_below(struct elf_file *file, pid_t root)
{
	const struct elf_part *part = dwarf_part(file);
	struct elf_part *common = &file->common;
	char link[LINK_MAX_SIZE];
	struct build_id id = read_common_link(file, link);

	return !id.length || common->elf ||
	       try_part(file, common, root, build_id_path(&id), &id, 0) ||
	       try_part(file, common, root,
			xasprintf("%.*s%s", *link == '/' ? 0 : directory_length(part->path),
				  part->path, link),
			&id, 0);
}

bool parser_lacks_common(struct elf_file *file, struct build_id *id)
{
	char link[LINK_MAX_SIZE];

	*id = read_common_link(file, link);
	return !seek_in_roots(file, seek_common_below);
}

void parser_use_common(struct elf_file *file, const struct build_id *id, const char *path)
{
	try_part(file, &file->common, 0, xstrdup(path), id, 0);
}

static bool is_unwanted(const struct elf_file *file, const char *name)
{
	static const char *const not_for_naming[] = {
		"debug_loc", "debug_mac", "debug_pub", "debug_frame", "debug_names", "debug_aranges"
	};

	/* libdw would open whatever this names, be it a FIFO. */
	if (strstr(name, "gnu_debugaltlink"))
		return true;
	for (size_t i = 0; file->for_naming && i < ARRAY_SIZE(not_for_naming); i++)
		if (strstr(name, not_for_naming[i]))
			return true;
	return false;
}

/* libdw reads and decompresses all debug sections at once. */
static Dwarf *part_load_dwarf(struct elf_file *file, struct elf_part *part)
{
	uint64_t cost = 0, on_disk = part->image.size_on_disk;
	GElf_Shdr header;

	if (!part->elf)
		return NULL;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(part->elf, at)) && gelf_getshdr(at, &header);) {
		const char *name = section_name(part->elf, &header);

		if (!part->lines && (!strcmp(name, ".debug_line") || !strcmp(name, ".zdebug_line")))
			part->lines = at;
		if (is_unwanted(file, name) || (at != part->lines && strstr(name, "debug_line") &&
						!strstr(name, "debug_line_str")))
			section_hide(at);
		else if (strstr(name, "debug_"))
			cost += section_cost(&part->image, part->elf, &header);
	}
	if (cost > CLAMP(on_disk * DWARF_EXPANSION_MAX, DWARF_ALWAYS_ALLOWED, DWARF_MAX)) {
		file->dwarf_problem = "its debug information passes the limit on its size";
		return NULL;
	}
	file->bytes += cost;
	part->dwarf = dwarf_begin_elf(part->elf, DWARF_C_READ, NULL);
	if (part->dwarf)
		sections_terminate_strings(part->elf);
	if (sections_need_zstd(part->elf))
		file->dwarf_problem = "its debug sections are compressed with zstd, which this "
				      "libelf cannot read. Use elfutils 0.189 or later, or run "
				      "objcopy --compress-debug-sections=zlib on it";
	return part->dwarf;
}

bool elf_file_load_part(struct elf_file *file, struct elf_part *part, const char *path)
{
	const struct debug_search *search = &file->search;
	GElf_Shdr header;

	/* A container's own file comes before one of the same name outside. */
	for (size_t i = 0; !part->elf && i <= DEBUG_ROOTS_MAX; i++)
		if (i == DEBUG_ROOTS_MAX || search->roots[i])
			part_begin(
				part,
				image_parse(&part->image,
					    search->open(i < DEBUG_ROOTS_MAX ? search->roots[i] : 0,
							 path)),
				path);

	Elf_Scn *index = section_find(part->elf, ".debug_cu_index", &header);

	if (index && header.sh_size <= DWARF_ALWAYS_ALLOWED)
		part->unit_index = elf_getdata(index, NULL);
	/* With its indexes, older versions of libdw take a package for a program without DWARF. */
	section_hide(index);
	section_hide(section_find(part->elf, ".debug_tu_index", &header));
	if (!part_load_dwarf(file, part)) {
		elf_part_close(part);
		return false;
	}
	part_detach(part);
	return true;
}

Dwarf *elf_file_dwarf(struct elf_file *file)
{
	if (file->loaded_dwarf || !parser_has_dwarf(file)) {
		file->loaded_dwarf = true;
		return file->dwarf;
	}
	file->loaded_dwarf = true;
	seek_in_roots(file, seek_common_below);

	struct elf_part *part = dwarf_part(file);

	file->dwarf = part_load_dwarf(file, part);
	if (!file->dwarf)
		return NULL;
	file->line_budget = MAX(part->image.size_on_disk / 4, LINES_ALWAYS_ALLOWED);
	/* A search for a source line runs the programs of all units. */
	if (!file->for_naming)
		file->line_budget += MIN(part->image.size_on_disk, DWARF_ALWAYS_ALLOWED);
	if (part_load_dwarf(file, &file->common))
		dwarf_setalt(file->dwarf, file->common.dwarf);
	return file->dwarf;
}

Dwarf_CFI *elf_file_eh_frame(struct elf_file *file)
{
	if (!file->loaded_eh_frame)
		file->eh_frame = cfi_open_eh_frame(&file->main.image, file->main.elf);
	file->loaded_eh_frame = true;
	return file->eh_frame;
}

Dwarf_CFI *elf_file_debug_frame(struct elf_file *file)
{
	const struct elf_part *part = dwarf_part(file);

	if (!file->loaded_debug_frame && part->elf) {
		file->debug_frame_elf = image_begin(&part->image);
		file->debug_frame = cfi_open_debug_frame(&part->image, file->debug_frame_elf);
	}
	file->loaded_debug_frame = true;
	return dwarf_getcfi(file->debug_frame);
}
