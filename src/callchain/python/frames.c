#include "frames.h"

#include <ttop/base/hash.h>

#define LOCATIONS_BYTES_MAX (16 * MIB)

struct decoder {
	struct python_frames *frames;
	const struct python_layout *layout;
	const struct string *path;
	const struct user_stack *stack;
	/* Neighbouring frames often share their code, and more often their file. */
	struct python_code code;
	uint64_t code_hash, file_hash;
	size_t loop, loop_start; /* the number of the open loop, and its first call */
	uint64_t cframe;
};

static struct python_bytes bytes_of(const struct decoder *decoder, struct python_object object)
{
	if ((size_t)object.offset + object.size > decoder->stack->python.size)
		return (struct python_bytes){ 0 };
	return (struct python_bytes){ (const uint8_t *)decoder->stack->python.bytes + object.offset,
				      object.size };
}

static uint64_t hash_str(const struct decoder *decoder, struct python_object object)
{
	size_t width;
	struct python_bytes text =
		python_characters(decoder->layout, bytes_of(decoder, object), &width);

	return hash_bytes(text.data, text.size) + width;
}

/* Line tables are long, and one chain of multiplications would leave the CPU mostly waiting. */
static uint64_t hash_table(const uint8_t *bytes, size_t size)
{
	uint64_t lanes[4] = { 0 }, words[4];

	for (; size >= sizeof(words); size -= sizeof(words), bytes += sizeof(words)) {
		memcpy(words, bytes, sizeof(words));
		lanes[0] = hash_add(lanes[0], words[0]);
		lanes[1] = hash_add(lanes[1], words[1]);
		lanes[2] = hash_add(lanes[2], words[2]);
		lanes[3] = hash_add(lanes[3], words[3]);
	}
	return hash_add(hash_bytes(lanes, sizeof(lanes)), hash_bytes(bytes, size));
}

/* Of the contents only: the heads of the objects change as the program runs. */
static uint64_t hash_code(struct decoder *decoder, const struct python_code *code)
{
	if (decoder->code_hash && !memcmp(code, &decoder->code, sizeof(*code)))
		return decoder->code_hash;

	struct python_bytes lines = bytes_of(decoder, code->lines);
	uint64_t hash = hash_add(decoder->path->shared.hash, decoder->layout->minor);

	if (!decoder->code_hash || memcmp(&code->file, &decoder->code.file, sizeof(code->file)))
		decoder->file_hash = hash_str(decoder, code->file);
	hash = hash_add(hash_add(hash, decoder->file_hash), hash_str(decoder, code->name));
	if (lines.size >= PYTHON_BYTES_DATA)
		hash = hash_add(hash, hash_table(lines.data + PYTHON_BYTES_DATA,
						 lines.size - PYTHON_BYTES_DATA));
	decoder->code = *code;
	decoder->code_hash = hash_add(hash, (uint32_t)code->first_line);
	return decoder->code_hash;
}

/* NULL if it could not be read. The caller frees it. */
static char *text_of(const struct decoder *decoder, struct python_object object)
{
	struct buffer text = { 0 };
	size_t width;
	struct python_bytes characters =
		python_characters(decoder->layout, bytes_of(decoder, object), &width);

	python_add_text(&text, characters, width);
	return text.length ? buffer_take(&text) : NULL;
}

static const struct location *location_of(struct decoder *decoder, const struct python_frame *frame)
{
	uint64_t key = hash_add(hash_code(decoder, &frame->code), (uint64_t)frame->position);
	const struct location *location = map_get(&decoder->frames->locations, key);

	if (location)
		return location;

	char *function = text_of(decoder, frame->code.name);
	char *file = text_of(decoder, frame->code.file);
	uint32_t line = python_line(decoder->layout, frame, bytes_of(decoder, frame->code.lines));

	location = location_alloc_in_language(LANGUAGE_PYTHON, decoder->path->text,
					      &(struct location_name){ function, file, line }, 1);
	free(function);
	free(file);
	map_put(&decoder->frames->locations, key, (void *)location);
	decoder->frames->bytes += location->shared.bytes;
	return location;
}

static void add_call(struct decoder *decoder, const struct python_frame *frame)
{
	vector_push(&decoder->frames->calls,
		    (struct python_call){ location_of(decoder, frame), decoder->loop });
}

/* The calls since the last loop ended run in the C frame that holds @mark. */
static void end_loop(struct decoder *decoder, uint64_t mark)
{
	for (; decoder->loop_start < decoder->frames->calls.count; decoder->loop_start++)
		decoder->frames->calls.items[decoder->loop_start].mark = mark;
	decoder->loop++;
}

/* Steps to the caller's cframe, through the copy of the C stack. Past its end there is none. */
static uint64_t take_cframe(struct decoder *decoder)
{
	const struct user_stack *stack = decoder->stack;
	uint64_t cframe = decoder->cframe;
	uint64_t at = cframe + decoder->layout->cframe_previous - registers_sp(&stack->registers);

	decoder->cframe = 0;
	if (cframe && at < stack->size && stack->size - at >= sizeof(cframe)) {
		memcpy(&decoder->cframe, (const char *)stack->bytes + at, sizeof(cframe));
		vector_push(&decoder->frames->cframe_links, at);
	}
	return cframe;
}

/* CPython's tracebacks leave out a frame that is still being set up, and its own helpers. */
static bool is_traceable(const struct python_layout *layout, const struct python_frame *frame)
{
	return !layout->code_first_traceable || frame->flags & PYTHON_FRAME_GENERATOR ||
	       frame->position >= (int64_t)frame->code.first_traceable * PYTHON_INSTRUCTION_BYTES;
}

void python_frames_decode(struct python_frames *frames, const struct python_layout *layout,
			  const struct string *path, const struct user_stack *stack)
{
	struct decoder decoder = { frames, layout, path, stack };
	const char *bytes = stack->python.bytes;
	struct python_frame frame;
	struct python_copy head;

	memcpy(&head, bytes, sizeof(head));
	decoder.cframe = head.cframe;
	frames->calls.count = frames->cframe_links.count = 0;
	for (size_t at = sizeof(head); at + sizeof(frame) <= stack->python.size; at = frame.next) {
		memcpy(&frame, bytes + at, sizeof(frame));
		if (frame.next < at + sizeof(frame))
			break;
		if (frame.flags & PYTHON_FRAME_MARK) {
			end_loop(&decoder, (uint64_t)frame.position);
			continue;
		}
		if (is_traceable(layout, &frame))
			add_call(&decoder, &frame);
		if (frame.flags & PYTHON_FRAME_ENTRY)
			end_loop(&decoder, take_cframe(&decoder));
	}
	/* An unknown frame stands for those that are missing. */
	if (head.end != PYTHON_COMPLETE)
		add_call(&decoder, &(struct python_frame){ 0 });
}

static void put_location(void *location)
{
	shared_put(location);
}

void python_frames_collect(struct python_frames *frames)
{
	if (frames->bytes <= LOCATIONS_BYTES_MAX)
		return;
	map_free(&frames->locations, put_location);
	frames->bytes = 0;
}

void python_frames_free(struct python_frames *frames)
{
	map_free(&frames->locations, put_location);
	vector_free(&frames->calls);
	vector_free(&frames->cframe_links);
}
