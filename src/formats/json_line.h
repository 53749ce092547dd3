/* One JSON object being written. Each member ends with a comma, which closing takes back. */
#pragma once

#include <ttop/base/vector.h>
#include <ttop/formats/output.h>

struct json_line {
	struct buffer *out;
	bool escaped; /* one of its strings was not UTF-8 */
};

struct json_line json_begin_line(struct output *output, const char *type);
int json_end_line(struct json_line *line, struct output *output, struct error *err);
/* Ends an inner array or object with "]," or "},". */
void json_close_with(struct json_line *line, const char *ending);

void json_add_key(struct json_line *line, const char *key);
void json_add_value(struct json_line *line, struct value value);
void json_add_number(struct json_line *line, const char *key, enum value_kind kind,
		     uint64_t number);
/* NULL is null. */
void json_add_text(struct json_line *line, const char *key, const char *text);
/* The values that the event's type describes. */
void json_add_fields(struct json_line *line, const struct event *event);
/* The container and the pod, if @task is in one. It may be NULL. */
void json_add_container(struct json_line *line, const struct task *task);
/* The members "stack" and "stack_end". */
void json_add_stack(struct json_line *line, const struct stack *stack);
/* The same, with the frames' "variables" from @packed, which may be NULL. */
void json_add_stack_with(struct json_line *line, const struct stack *stack,
			 const struct string *packed);
/* The members "pid", "tid", "comm" and "stack", which is empty without a callchain. */
void json_add_thread(struct json_line *line, const struct event *event);
void json_add_texts(struct json_line *line, const char *key, const struct name_list *texts);
