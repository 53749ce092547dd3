#include <stdio.h>
#include <ttop/base/hash.h>

#include "memory_recording.h"
#include "src/formats/recording/writer.h"
#include "tests/support/unit.h"

#define SMALL_EVENTS 24
#define SMALL_BLOCK 4

static const struct field fields[] = { { "first", NULL, 0 },
				       { "last", "args", 159, FIELD_VARIES } };

struct sample {
	struct event_type type;
	struct buffer bytes;
	VECTOR(uint64_t) digests;
	VECTOR(size_t) block_ends;
};

static uint64_t digest_location(uint64_t hash, const struct location *location)
{
	const struct location_code *code = location->code;

	hash = hash_add(hash_add(hash, hash_text(location->object)), location->offset);
	hash = hash_add(hash_add(hash, location->kernel), location->symbol_offset);
	hash = hash_add(hash, location->language);
	for (const struct location_name *name = location->names;
	     name < location->names + location->name_count; name++)
		hash = hash_add(
			hash_add(hash_add(hash, hash_text(name->symbol)), hash_text(name->file)),
			name->line * 2 + name->inlined);
	if (code)
		hash = hash_add(hash_add(hash, hash_bytes(code->bytes, code->size)),
				code->abi << 20 | code->before << 1 | code->begins_function);
	return hash;
}

/* Of everything that an event says. */
static uint64_t digest(const struct event *event)
{
	const struct field *last = &event->type->fields[1];
	uint64_t hash = hash_add(hash_add(event->time_ns, event->cpu), event->flags);

	hash = hash_add(hash_add(hash, hash_text(event->type->kind)), hash_text(event->type->name));
	hash = hash_add(hash_add(hash, hash_text(last->group)), last->slot << 8 | last->flags);
	hash = hash_add(hash, event->task ? event->task->shared.hash : 0);
	for (size_t slot = 0; slot < EVENT_MAX_VALUES; slot++)
		hash = hash_add(hash_add(hash, event_value(event, slot).kind),
				value_hash(event_value(event, slot)));
	for (size_t i = 0; event->stack && i < event->stack->depth; i++)
		hash = digest_location(
			hash_add(hash + event->stack->end, event->stack->frames[i].address),
			event->stack->frames[i].location);
	return hash;
}

static const struct stack *make_stack(struct intern_cache *cache, uint64_t seed)
{
	const struct location_name names[] = { { "inner", "inner.h", 7, true },
					       { seed % 2 ? "outer" : NULL, NULL, 0, false } };
	struct location_code *code = xcalloc(1, sizeof(*code) + 3);
	struct frame frames[3];

	*code = (struct location_code){ ABI_ARM64, 3, 1, true };
	code->bytes[2] = (uint8_t)seed;
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
		struct location model = { .object = i ? "/bin/app" : NULL,
					  .offset = seed * 16 + i,
					  .kernel = !i,
					  .language = (uint8_t)(seed / 4 * i % LANGUAGE_COUNT),
					  .name_count = 2,
					  .names = names,
					  .symbol_offset = i,
					  .code = i == 1 ? code : NULL };

		frames[i] = (struct frame){ hash_add(seed, i), location_alloc_named(&model) };
	}

	const struct stack *stack = stack_intern(cache, frames, seed % 4, seed % STACK_END_COUNT);

	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		shared_put(frames[i].location);
	free(code);
	return stack;
}

/* Values of every kind, with extreme numbers, times that go back, and @padding in each string. */
static void add_event(struct sample *sample, struct recording_writer *writer, uint64_t seed,
		      int padding)
{
	struct value values[EVENT_MAX_VALUES] = { 0 };
	struct event *event = xmalloc(event_size(EVENT_MAX_VALUES));
	struct intern_cache cache = { 0 };
	char *text = xasprintf("/some/path/%*d", padding, (int)seed);
	const struct string *string = intern_string(&cache, text, strlen(text));
	struct task task = { .pid = 7, .tid = (pid_t)seed, .uid = UID_UNKNOWN, .cgroup = string };

	strcpy(task.comm, "fifteen letters");
	for (enum value_kind kind = VALUE_SIGNED; kind < VALUE_KIND_COUNT; kind++)
		values[(kind + seed % 3) % VALUE_KIND_COUNT] =
			kind < VALUE_TEXT ? value_number(kind, seed % 2 ? -seed : seed << 62) :
					    value_string(kind, string);
	if (seed % 8 == 3)
		values[159] = value_string(VALUE_BYTES, intern_string(&cache, "\0\xff", seed % 3));

	struct event head = { .time_ns = hash_add(1, seed),
			      .type = &sample->type,
			      .task = seed % 5 ? task_alloc(&task) : NULL,
			      .stack = seed % 7 ? make_stack(&cache, seed % 6) : NULL,
			      .cpu = seed % 2 ? -1 : 8191,
			      .flags = seed % 3 ? EVENT_FAILED : EVENT_SOURCE_FLAG << 3 };

	event_pack(event, &head, values, seed % 8 == 3 ? EVENT_MAX_VALUES : VALUE_KIND_COUNT);
	vector_push(&sample->digests, digest(event));
	assert_true(recording_writer_add(writer, event, UINT64_MAX));
	shared_put(head.task);
	intern_free(&cache);
	free(text);
	free(event);
}

static struct sample make_sample(size_t events, size_t block, int padding)
{
	struct sample sample = { { source_classes[SOURCE_COUNTERS], "thing", "name", fields, 2 } };
	struct buffer head = { 0 };

	recording_head_encode(&head, &(struct trace_info){ .host = "here" }, NULL, 0);

	struct recording_writer *writer = recording_writer_alloc(&sample.bytes, &head);

	for (size_t i = 0; i < events; i++) {
		add_event(&sample, writer, i, padding);
		if ((i + 1) % block == 0) {
			recording_writer_flush(writer);
			vector_push(&sample.block_ends, sample.bytes.length);
		}
	}
	recording_writer_finish(writer, 42);
	recording_writer_free(writer);
	buffer_free(&head);
	return sample;
}

static void free_sample(struct sample *sample)
{
	buffer_free(&sample->bytes);
	vector_free(&sample->digests);
	vector_free(&sample->block_ends);
}

/* The first @length bytes must give exactly the first @events events. */
static enum replay_state read_back(const struct sample *sample, size_t length, size_t events)
{
	struct memory_recording recording;
	const struct event *event;
	size_t count = 0;
	int refused = memory_recording_open(&recording, sample->bytes.data, length);

	while (!refused && (event = memory_recording_next(&recording))) {
		assert_true(count < events);
		assert_int_equal(digest(event), sample->digests.items[count++]);
	}
	assert_int_equal(count, events);

	enum replay_state state = refused ? REPLAY_DAMAGED : recording.reader.state;

	if (state == REPLAY_WHOLE)
		assert_int_equal(recording.reader.filtered, 42);
	memory_recording_close(&recording);
	return state;
}

static size_t events_before(const struct sample *sample, size_t offset)
{
	size_t events = 0;

	vector_for_each(end, &sample->block_ends)
		events += *end <= offset ? SMALL_BLOCK : 0;
	return events;
}

static void cut_at_every_offset(void **state)
{
	struct sample sample = make_sample(SMALL_EVENTS, SMALL_BLOCK, 0);

	assert_int_equal(read_back(&sample, sample.bytes.length, SMALL_EVENTS), REPLAY_WHOLE);
	for (size_t length = 0; length < sample.bytes.length; length++) {
		size_t events = events_before(&sample, length);
		enum replay_state ending = read_back(&sample, length, events);

		assert_true(events ? ending == REPLAY_CUT : ending != REPLAY_WHOLE);
	}
	free_sample(&sample);
}

static void flip_in_every_byte(void **state)
{
	struct sample sample = make_sample(SMALL_EVENTS, SMALL_BLOCK, 0);
	unsigned char *bytes = (unsigned char *)sample.bytes.data;

	for (size_t at = 0; at < sample.bytes.length; at++) {
		bytes[at] ^= 1 << at % 8;
		assert_int_equal(
			read_back(&sample, sample.bytes.length, events_before(&sample, at)),
			REPLAY_DAMAGED);
		bytes[at] ^= 1 << at % 8;
	}
	free_sample(&sample);
}

static void a_missing_block_is_noticed(void **state)
{
	struct sample sample = make_sample(SMALL_EVENTS, SMALL_BLOCK, 0);
	size_t from = sample.block_ends.items[1], to = sample.block_ends.items[2];

	memmove(sample.bytes.data + from, sample.bytes.data + to, sample.bytes.length - to);
	assert_int_equal(read_back(&sample, sample.bytes.length - (to - from), 2 * SMALL_BLOCK),
			 REPLAY_DAMAGED);
	free_sample(&sample);
}

static void heavy_definitions_are_forgotten(void **state)
{
	const int padding = MIB;
	const size_t events = 72;
	struct sample sample = make_sample(events, events, padding);
	const uint32_t forget[] = { BLOCK_FORGET, 0, 0 };

	assert_non_null(memmem(sample.bytes.data, sample.bytes.length, forget, sizeof(forget)));
	assert_int_equal(read_back(&sample, sample.bytes.length, events), REPLAY_WHOLE);
	free_sample(&sample);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cut_at_every_offset),
		cmocka_unit_test(flip_in_every_byte),
		cmocka_unit_test(a_missing_block_is_noticed),
		cmocka_unit_test(heavy_definitions_are_forgotten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
