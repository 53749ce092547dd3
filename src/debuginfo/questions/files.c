/* Opening and closing files, and choosing their debug files. */
#include "files.h"
#include <errno.h>
#include <ttop/base/errnos.h>
#include <ttop/base/file.h>

struct opening {
	bool is_sound, is_wide, is_go, has_own_dwarf;
};

static void exchange_opening(struct wire *wire, const struct question *question, void *result)
{
	struct opening *opening = result;

	if (wire->in_parser) {
		struct debug_search search = { wire->open };

		memcpy(search.roots, question->bytes, sizeof(search.roots));
		wire->file = parser_open(wire->fd, question->text, &search,
					 question->number & USE_MAPPED);
		wire->fd = -1;
	}
	if (wire->in_parser && wire->file) {
		wire->file->for_naming = question->number & USE_NAMING;
		*opening =
			(struct opening){ true, gelf_getclass(wire->file->main.elf) == ELFCLASS64,
					  parser_is_go(wire->file),
					  parser_has_own_dwarf(wire->file) };
	}
	wire_flag(wire, opening->is_sound);
	wire_flag(wire, opening->is_wide);
	wire_flag(wire, opening->is_go);
	wire_flag(wire, opening->has_own_dwarf);
}

/* NULL if it is no sound ELF file; but a file whose parser has failed is returned. */
static struct elf_file *begin(int fd, const char *path, const struct debug_search *search,
			      enum file_use use)
{
	struct remote_file *remote = xnew(struct remote_file);
	struct elf_file *file = &remote->file;
	struct opening opening = { 0 };

	if (!image_parse(&file->main.image, fd)) {
		image_free(&file->main.image);
		free(remote);
		return NULL;
	}
	file->main.path = xstrdup(path);
	remote_connect(remote, search);
	if (ask(file, exchange_opening, &opening, .number = use, .text = path,
		.bytes = search->roots, .size = sizeof(search->roots), .is_fresh = true) &&
	    !opening.is_sound) {
		elf_file_close(file);
		return NULL;
	}
	remote->parser_has_descriptor = true;
	remote->is_wide = opening.is_wide;
	remote->is_go = opening.is_go;
	remote->has_own_dwarf = opening.has_own_dwarf;
	return file;
}

static struct elf_file *begin_owning(int fd, const char *path, const struct debug_search *search,
				     enum file_use use)
{
	struct elf_file *file = begin(fd, path, search, use);

	if (file)
		remote_of(file)->owns_descriptor = true;
	else
		file_close(&fd);
	return file;
}

static void refuse(const char *path, struct error *err)
{
	error_set(err, "%s is no ELF file, or is damaged. Name a program or library.", path);
}

int open_named(const char *path, file_opener *open, struct error *err)
{
	int fd = open(0, path);

	if (fd < 0 && errno == EWOULDBLOCK)
		error_set(err,
			  "a process holds a lease on %s, which reading it would break. Try again "
			  "when the lease has ended (see /proc/locks).",
			  path);
	else if (fd < 0 && errno != ENOEXEC)
		error_set(err, "cannot open %s: %s. Check the path.", path, errno_text(errno));
	else if (fd < 0)
		refuse(path, err);
	return fd;
}

struct elf_file *begin_named(int fd, const char *path, file_opener *open, enum file_use use,
			     struct error *err)
{
	struct elf_file *file = begin_owning(fd, path, &(struct debug_search){ open }, use);
	const char *failure = file ? remote_of(file)->link.failure : NULL;

	if (file && !failure)
		return file;
	if (failure)
		error_set(err, "cannot read %s: the process that parses it %s", path, failure);
	else
		refuse(path, err);
	elf_file_close(file);
	return NULL;
}

struct elf_file *elf_file_open(const char *path, file_opener *open, struct error *err)
{
	int fd = open_named(path, open, err);

	return fd < 0 ? NULL : begin_named(fd, path, open, USE_ALL, err);
}

struct elf_file *elf_file_for_naming(int fd, const char *path, const struct debug_search *search)
{
	return begin(fd, path, search, USE_NAMING);
}

struct elf_file *debug_file_open(const struct build_id *id, const char *path,
				 const struct debug_search *search)
{
	char *name = path ? xstrdup(path) : build_id_path(id);
	struct elf_file *file = NULL;

	for (size_t i = 0; !file && i <= DEBUG_ROOTS_MAX && (!i || search->roots[i - 1]); i++) {
		file = begin_owning(search->open(i ? search->roots[i - 1] : 0, name), name, search,
				    USE_NAMING);
		if (file && (!build_id_equal(id, &file->main.image.build_id) ||
			     !remote_of(file)->has_own_dwarf))
			elf_file_close(file), file = NULL;
	}
	free(name);
	return file;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;

	struct remote_file *remote = remote_of(file);

	remote_disconnect(remote);
	if (remote->owns_descriptor)
		file_close(&file->main.image.fd);
	image_free(&file->main.image);
	vector_free(&file->symbols);
	free(file->main.path);
	free(remote);
}

const struct image *elf_file_lend(struct elf_file *file, int fd)
{
	file->main.image.fd = fd;
	return &file->main.image;
}

size_t elf_file_bytes(const struct elf_file *file)
{
	return file->bytes;
}

const char *elf_file_path(const struct elf_file *file)
{
	return file->main.path;
}

bool elf_file_is_native(const struct elf_file *file)
{
	return file->main.image.abi == ABI_NATIVE && remote_of(file)->is_wide;
}

bool elf_file_is_go(const struct elf_file *file)
{
	return remote_of(file)->is_go;
}

bool elf_file_lacks_parser(const struct elf_file *file)
{
	const struct link *link = &remote_of(file)->link;

	return link->failure && !link->is_ready;
}

bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	const struct segment *segment = image_segment_at(&file->main.image, address);

	if (!segment || address - segment->address >= segment->file_size)
		return false;
	*offset = address - segment->address + segment->offset;
	return true;
}

/* The question's number says whether to load it too. */
static void exchange_has_dwarf(struct wire *wire, const struct question *question, void *result)
{
	bool *has = result;

	if (wire->in_parser)
		*has = question->number ? elf_file_dwarf(wire->file) != NULL :
					  parser_has_dwarf(wire->file);
	wire_flag(wire, *has);
}

bool elf_file_has_dwarf(struct elf_file *file)
{
	bool has = false;

	ask(file, exchange_has_dwarf, &has, .is_fresh = true);
	return has;
}

bool elf_file_has_scopes(struct elf_file *file)
{
	bool has = false;

	ask(file, exchange_has_dwarf, &has, .number = true);
	return has;
}

/* With a build id, it is the file that dwz made. */
static void exchange_use(struct wire *wire, const struct question *question, void *result)
{
	if (wire->in_parser && question->size)
		parser_use_common(wire->file, question->bytes, question->text);
	else if (wire->in_parser)
		parser_use_debug(wire->file, question->text);
}

void elf_file_use_debug(struct elf_file *file, const char *path)
{
	ask(file, exchange_use, &(char){ 0 }, .text = path, .is_fresh = true);
}

void elf_file_use_common(struct elf_file *file, const struct build_id *id, const char *path)
{
	ask(file, exchange_use, &(char){ 0 }, .text = path, .bytes = id, .size = sizeof(*id),
	    .is_fresh = true);
}

/* The id is empty unless such a file is lacking. */
static void exchange_lacking(struct wire *wire, const struct question *question, void *result)
{
	struct build_id *id = result;

	if (wire->in_parser && !parser_lacks_common(wire->file, id))
		id->length = 0;
	wire_up_to(wire, id->length, sizeof(id->bytes));
	for (size_t i = 0; i < id->length; i++)
		wire_up_to(wire, id->bytes[i], UINT8_MAX);
}

bool elf_file_lacks_common(struct elf_file *file, struct build_id *id)
{
	*id = (struct build_id){ 0 };
	return ask(file, exchange_lacking, id, .is_fresh = true) && id->length;
}
