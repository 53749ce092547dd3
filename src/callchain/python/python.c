#include "python.h"

#include "placement.h"
#include <ttop/base/escape.h>
#include <ttop/base/memory.h>

/* How many mappings may lie between an interpreter's code and its variables. */
#define DATA_DISTANCE 8

void python_prepare(struct python *python, const struct unwinding *out, struct unwinding *native)
{
	if (python->room < out->max) {
		free(python->native);
		free(python->stack_pointers);
		python->room = out->max;
		python->native = xcalloc(out->max, sizeof(*python->native));
		python->stack_pointers = xcalloc(out->max, sizeof(*python->stack_pointers));
	}
	*native = (struct unwinding){ python->native, python->stack_pointers, out->max };
}

/* The file whose PyCode_Type lies at @code_type. Also NULL while a file is being read. */
static const struct object *find_interpreter(struct symbols *symbols,
					     const struct address_space *space, uint64_t code_type)
{
	const struct mapping *mapping = address_space_previous(space, code_type);
	uint64_t bias;

	for (int i = 0; mapping && !mapping->file && i < DATA_DISTANCE; i++)
		mapping = address_space_previous(space, mapping->start);

	const struct object *object = object_of_mapping(symbols, space, mapping);

	if (!object || !object->python.code_type || !mapping_bias(mapping, object, &bias))
		return NULL;
	return object->python.code_type + bias == code_type ? object : NULL;
}

bool python_merge(struct symbols *symbols, const struct address_space *space,
		  const struct user_stack *stack, const struct unwinding *native,
		  struct unwinding *out)
{
	struct python_frames *frames = &symbols->python.frames;
	struct python_copy head;

	memcpy(&head, stack->python.bytes, sizeof(head));

	const struct object *object = find_interpreter(symbols, space, head.code_type);
	const struct python_layout *layout = object ? python_layout_of(&object->python) : NULL;

	if (symbols->awaited)
		return false;
	frames->calls.count = 0;
	if (native->depth && layout && python_layout_fits(layout, head.layout)) {
		python_frames_decode(frames, layout, object->path, stack);
		map_put(&symbols->python.settled, object->path->shared.hash, symbols);
	} else {
		python_explain_absence(symbols, space, stack, native);
	}
	python_place_frames(frames, native, out);
	return true;
}

static void notice(struct symbols *symbols, const struct object *object)
{
	uint32_t version = object->python.version;
	struct buffer path = { 0 };

	if (map_put(&symbols->python.settled, object->path->shared.hash, symbols))
		return;
	escape_c_string(&path, object->path->text);
	if (!version)
		notify(&symbols->notifier, "no Python frames from %s: it is older than 3.8",
		       buffer_text(&path));
	else
		notify(&symbols->notifier,
		       "no Python frames from %s: ttop does not know this %s of Python %u.%u",
		       buffer_text(&path), python_layout_of(&object->python) ? "build" : "version",
		       version >> 24, version >> 16 & 0xff);
	buffer_free(&path);
}

void python_explain_absence(struct symbols *symbols, const struct address_space *space,
			    const struct user_stack *stack, const struct unwinding *native)
{
	/* A loop that is the innermost frame may not have begun to run anything. */
	for (size_t i = 1; i < native->depth; i++) {
		const struct frame *frame = &native->frames[i];

		if (!frame->location->runs_python)
			continue;

		const struct object *object = object_of_mapping(
			symbols, space, address_space_find(space, frame->address - 1));

		if (object && (stack->python.was_sought || !python_layout_of(&object->python)))
			notice(symbols, object);
		return;
	}
}

void python_free(struct python *python)
{
	python_frames_free(&python->frames);
	map_free(&python->settled, NULL);
	free(python->native);
	free(python->stack_pointers);
}
