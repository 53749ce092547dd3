/* The namer leaves variables' locations unloaded, so this thread opens the files for itself. */
#include "packed.h"
#include "snapshot.h"
#include "src/callchain/names/stripped_files.h"
#include <ttop/base/thread.h>
#include <ttop/debuginfo/elf_names.h>

#define WAITING_MAX 64
#define OPEN_FILES_MAX 16

struct variable_reader {
	struct worker *worker;
	atomic_uint waiting;
	atomic_bool ending;
	struct map files; /* the worker's, by content hash, for as long as requests wait */
};

struct variable_request {
	struct shared shared;
	struct variable_reader *reader;
	struct snapshot snapshot;
	struct buffer result;
	atomic_bool is_done;
};

static void close_file(void *file)
{
	elf_file_close(file);
}

static void read_entries(struct variable_reader *reader, struct snapshot_frame *frame)
{
	const struct object *object = frame->object;
	struct elf_file *file = map_get(&reader->files, object->content_hash);
	uint64_t address = frame->registers.ip - frame->registers.in_call - frame->bias;
	int fd = file ? -1 : mapped_file_begin(object->file);

	if (fd >= 0 && !object_was_rewritten(object, fd)) {
		struct debug_search search = object_debug_search(object);

		file = elf_file_for_naming(fd, object->path->text, &search);
	}
	if (file)
		elf_file_frame_variables(file, address, frame->registers.in_call, &frame->entries);
	if (fd < 0)
		return;
	if (file) {
		elf_file_detach(file);
		map_put(&reader->files, object->content_hash, file);
	}
	mapped_file_end(object->file);
}

static void pack_frame(struct variable_request *request, const struct snapshot_frame *own)
{
	size_t frame = (size_t)(own - request->snapshot.frames.items);
	struct buffer value = { 0 };

	vector_for_each(entry, &own->entries) {
		if (entry->kind != ENTRY_ARGUMENT && entry->kind != ENTRY_LOCAL)
			continue;
		buffer_clear(&value);
		snapshot_format(&value, &request->snapshot, frame, entry);
		variable_pack(&request->result, frame, entry->inline_depth,
			      &(struct variable){ entry->name, entry->type, buffer_text(&value),
						  entry->kind == ENTRY_ARGUMENT });
	}
	buffer_free(&value);
}

static void serve(void *context)
{
	struct variable_request *request = context;
	struct variable_reader *reader = request->reader;

	vector_for_each(frame, &request->snapshot.frames)
		if (frame->object && !reader->ending)
			read_entries(reader, frame);
	vector_for_each(frame, &request->snapshot.frames)
		pack_frame(request, frame);
	snapshot_free(&request->snapshot);
	request->is_done = true;
	shared_put(request);
	if (!--reader->waiting || reader->files.count > OPEN_FILES_MAX)
		map_free(&reader->files, close_file);
}

static void destroy_request(struct shared *shared)
{
	struct variable_request *request = container_of(shared, struct variable_request, shared);

	buffer_free(&request->result);
	free(request);
}

struct variable_request *variables_request(struct variable_reader *reader, struct symbols *symbols,
					   const struct address_space *space,
					   const struct user_stack *stack, const void *red_zone,
					   size_t red_zone_size)
{
	struct variable_request *request;

	if (reader->waiting >= WAITING_MAX)
		return NULL;
	request = shared_alloc(sizeof(*request), 0, destroy_request);
	request->reader = reader;
	snapshot_capture(&request->snapshot, symbols, space, stack, red_zone, red_zone_size);
	if (!reader->worker)
		reader->worker = worker_alloc("ttop-variables");
	reader->waiting++;
	worker_post(reader->worker, serve, shared_get(request));
	return request;
}

const struct buffer *variables_result(const struct variable_request *request)
{
	return request->is_done ? &request->result : NULL;
}

struct variable_reader *variable_reader_alloc(void)
{
	return xnew(struct variable_reader);
}

void variable_reader_free(struct variable_reader *reader)
{
	reader->ending = true;
	if (reader->worker)
		worker_free(reader->worker);
	free(reader);
}
