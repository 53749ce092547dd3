#include "object.h"
#include <ttop/base/hash.h>

static void destroy(struct shared *shared)
{
	struct object *object = (struct object *)shared;

	image_free(&object->image);
	image_free(&object->load.image);
	unwind_tables_free(object->tables);
	unwind_tables_free(object->load.tables);
	shared_put(object->path);
	shared_put(object->file);
	free(object);
}

struct object *object_alloc(enum object_kind kind, struct mapped_file *file)
{
	struct object *object = shared_alloc(sizeof(*object), 0, destroy);

	object->kind = kind;
	object->file = shared_get(file);
	object->path = file ? shared_get(file->path) : NULL;
	object->content_hash = file ? file->shared.hash : kind;
	object->has_image = kind != OBJECT_FILE;
	object->image.fd = -1;
	return object;
}

bool object_was_rewritten(const struct object *object, int fd)
{
	enum file_change change = mapped_file_change(object->file);
	struct image now;

	if (change == FILE_UNCHANGED || !object->image.build_id.length)
		return change == FILE_CHANGED;

	bool is_same = image_parse(&now, fd) && now.size == object->image.size &&
		       build_id_equal(&now.build_id, &object->image.build_id);

	image_free(&now);
	return !is_same;
}

void object_load(struct object *object)
{
	struct object_load *load = &object->load;
	int fd = mapped_file_begin(object->file);

	load->succeeded = false;
	if (fd < 0)
		return;

	struct debug_search search = { target_file_open };
	struct elf_file *file =
		load->wants_tables ? elf_file_for_naming(fd, object->path->text, &search) : NULL;

	if (!object->has_image && image_parse(&load->image, fd) && file)
		python_interpreter_read(&load->python, file, &load->image);
	if (load->wants_tables)
		load->tables = unwind_tables_load(file);
	load->succeeded =
		!object_was_rewritten(object, fd) && !(file && elf_file_lacks_parser(file));
	elf_file_close(file);
	mapped_file_end(object->file);
}

void object_finish_load(struct object *object)
{
	struct object_load *load = &object->load;
	const struct build_id *id = &object->image.build_id;

	object->is_unreadable = !load->succeeded;
	if (load->succeeded && !object->has_image) {
		object->has_image = true;
		object->image = load->image;
		object->image.fd = -1;
		object->python = load->python;
		if (id->length)
			object->content_hash = hash_add(
				hash_add(hash_text(object->path->text), object->image.size),
				hash_bytes(id->bytes, id->length));
	} else {
		image_free(&load->image);
	}
	if (load->succeeded && load->tables)
		object->tables = load->tables;
	else
		unwind_tables_free(load->tables);
	load->image = (struct image){ .fd = -1 };
	load->tables = NULL;
	load->state = LOAD_IDLE;
}
