/* An engine without a kernel behind it, and made-up syscalls to put into it. */
#pragma once

#include <ttop/base/errnos.h>
#include <ttop/base/hash.h>
#include <ttop/base/units.h>
#include <ttop/engine/engine.h>
#include <ttop/engine/for_sources.h>
#include <ttop/engine/recorded.h>
#include <ttop/sources/syscalls.h>

#define SCENE_START_NS (1000 * NS_PER_S)

struct scene {
	struct engine *engine;
	const struct event_type *types[8], *gap_type;
	uint64_t time_ns;
};

struct scene_call {
	const char *comm, *name, *path;
	pid_t tid;
	int error;
	uint64_t duration_ns;
	const char *functions[6]; /* innermost first; the first lies in the C library */
	uint16_t flags;
};

/* The screen takes it for a capture, in which more events may follow. */
static inline void scene_open_live(struct scene *scene, size_t history_bytes)
{
	static const struct field gap_fields[] = { { "count", NULL, GAP_COUNT },
						   { "remedy", NULL, GAP_REMEDY } };
	struct engine_options options = { .classes = { &syscalls_source_class },
					  .history_bytes = history_bytes,
					  .interactive = true };
	struct error err;

	*scene = (struct scene){ engine_alloc(&options, &err), .time_ns = SCENE_START_NS };
	scene->gap_type =
		engine_add_type(scene->engine, &(struct event_type){ &syscalls_source_class, "lost",
								     NULL, gap_fields, 2 });
}

static inline void scene_open(struct scene *scene, size_t history_bytes)
{
	struct trace_info info = { "0",
				   "box",
				   "6.1",
				   "x86_64",
				   "system",
				   "ttop",
				   SCENE_START_NS,
				   50530 * NS_PER_S,
				   .callchains = true };

	scene_open_live(scene, history_bytes);
	engine_start_recorded(scene->engine, &info);
}

static inline const struct event_type *scene_type(struct scene *scene, const char *name)
{
	/* In the slots where the syscall source's text expects them. */
	static const struct field fields[] = {
		{ "filename", "args", 4 }, { "ret", NULL, 0 },
		{ "errno", NULL, 1 },	   { "duration_ns", NULL, 2, FIELD_VARIES },
		{ "path", NULL, 4 },	   { "subject", NULL, 4, FIELD_INTERNAL },
	};
	const struct event_type **type = scene->types;

	while (*type && strcmp((*type)->name, name))
		type++;
	if (!*type)
		*type = engine_add_type(scene->engine,
					&(struct event_type){ &syscalls_source_class, "syscall",
							      name, fields, ARRAY_SIZE(fields) });
	return *type;
}

static inline struct value scene_text(struct scene *scene, enum value_kind kind, const char *text)
{
	struct source *source = engine_source(scene->engine, SOURCE_SYSCALLS);

	return value_string(kind, text ? source_string(source, text, strlen(text)) : NULL);
}

static inline const struct stack *scene_stack(struct scene *scene, const char *const *functions)
{
	struct frame frames[6];
	size_t depth = 0;

	for (; depth < ARRAY_SIZE(frames) && functions[depth]; depth++) {
		struct location_name name = { functions[depth], depth ? "/src/app.c" : "io.c",
					      (uint32_t)strlen(functions[depth]) };
		uint64_t offset = 0x1000 + functions[depth][0] * 256 + name.line;

		frames[depth].address = offset;
		frames[depth].location = location_alloc_named(&(struct location){
			.object = depth ? "/bin/app" : "/lib/libc.so.6",
			.offset = offset,
			.name_count = 1,
			.names = &name,
		});
	}

	const struct stack *stack =
		depth ? engine_intern_stack(scene->engine, frames, depth, STACK_COMPLETE) : NULL;

	while (depth)
		shared_put(frames[--depth].location);
	return stack;
}

struct scene_addition {
	struct scene *scene;
	const struct scene_call *call;
	uint64_t lost;
};

static inline void scene_append_call(void *context)
{
	const struct scene_addition *addition = context;
	const struct scene_call *call = addition->call;
	struct scene *scene = addition->scene;
	struct task model = { .pid = call->tid, .tid = call->tid, .uid = 33 };

	memcpy(model.comm, call->comm, strnlen(call->comm, COMM_SIZE - 1));

	struct event head = { scene->time_ns += NS_PER_MS,
			      scene_type(scene, call->name),
			      task_alloc(&model),
			      scene_stack(scene, call->functions),
			      .cpu = 1,
			      .flags = (uint16_t)(call->flags | (call->error ? EVENT_FAILED : 0)) };
	struct value values[] = { value_number(VALUE_SIGNED, -call->error),
				  scene_text(scene, VALUE_TEXT, errno_name(call->error)),
				  value_number(VALUE_DURATION, call->duration_ns),
				  value_number(VALUE_BOOL, false),
				  scene_text(scene, VALUE_STRING, call->path) };

	engine_append(scene->engine, &head, values, ARRAY_SIZE(values));
	shared_put(head.task);
}

static inline void scene_add(struct scene *scene, const struct scene_call *call)
{
	capture_call(scene->engine, scene_append_call, &(struct scene_addition){ scene, call });
}

static inline void scene_append_gap(void *context)
{
	const struct scene_addition *addition = context;
	struct scene *scene = addition->scene;
	struct value values[] = { value_number(VALUE_UNSIGNED, addition->lost),
				  scene_text(scene, VALUE_TEXT, "raise --buffer") };

	engine_append(scene->engine,
		      &(struct event){ scene->time_ns, scene->gap_type, .flags = EVENT_GAP },
		      values, 2);
}

static inline void scene_add_gap(struct scene *scene, uint64_t count)
{
	capture_call(scene->engine, scene_append_gap,
		     &(struct scene_addition){ scene, .lost = count });
}

/* Lets readers see what was added. */
static inline void scene_publish(struct scene *scene)
{
	capture_flush(scene->engine);
}
