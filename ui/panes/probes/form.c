#include "form.h"

#include <ttop/sources/probe_query.h>

const struct input_info input_infos[INPUT_COUNT] = {
	[INPUT_KIND] = { "Kind", "Left and Right choose the kind." },
	[INPUT_BINARY] = { "Binary", "A program or a library.", TAKES_ONE },
	[INPUT_FUNCTION] = { "Function",
			     "FUNC, a glob, A,B, FUNC:LINE, FUNC+OFFSET, FILE.c:LINE or "
			     "mem:VARIABLE.",
			     TAKES_ONE },
	[INPUT_ARGUMENTS] = { "Arguments",
			      "[NAME=]VARIABLE[->FIELD...][:TYPE], or $params for all.",
			      TAKES_MANY },
	[INPUT_EVENT] = { "Event", "A tracepoint or a dynamic event, a glob, or A,B.", TAKES_ONE },
	[INPUT_FIELDS] = { "Arguments", "NAME=$FIELD:TYPE or NAME=+OFFSET($FIELD):TYPE.",
			   TAKES_MANY },
	[INPUT_START] = { "Start", "The event at which the time starts.", TAKES_ONE },
	[INPUT_END] = { "End", "The event at which it ends.", TAKES_ONE },
	[INPUT_START_KEY] = { "Join start",
			      "The start event's field that joins the two, or several: dev,sector",
			      TAKES_ONE },
	[INPUT_END_KEY] = { "with end", "The end event's fields that must equal them.", TAKES_ONE },
	[INPUT_CARRIED] = { "Carry", "Fields to show beside latency_ns.", TAKES_MANY },
	[INPUT_TEXT] = { "Definition", "A tracefs line, perf probe's syntax, or a SELECT query." },
	[INPUT_FILTER] = { "Filter", "The kernel drops other hits: size > 100 && comm ~ \"ng*\"" },
	[INPUT_NAME] = { "Name", "NAME or GROUP/NAME, if not the function's." },
};

const char *form_kind_name(enum form_kind kind)
{
	if (kind == FORM_TEXT)
		return "text";
	return probe_kind_name(kind == FORM_TRACEPOINT ? PROBE_TRACEPOINT : (enum probe_kind)kind);
}

const enum input *form_inputs(enum form_kind kind)
{
	static const enum input kernel[] = { INPUT_KIND,   INPUT_FUNCTION, INPUT_ARGUMENTS,
					     INPUT_FILTER, INPUT_NAME,	   INPUT_COUNT };
	static const enum input user[] = { INPUT_KIND,	    INPUT_BINARY, INPUT_FUNCTION,
					   INPUT_ARGUMENTS, INPUT_FILTER, INPUT_NAME,
					   INPUT_COUNT };
	static const enum input eprobe[] = { INPUT_KIND,   INPUT_EVENT, INPUT_FIELDS,
					     INPUT_FILTER, INPUT_NAME,	INPUT_COUNT };
	static const enum input synthetic[] = { INPUT_KIND,	 INPUT_START,	INPUT_END,
						INPUT_START_KEY, INPUT_END_KEY, INPUT_CARRIED,
						INPUT_FILTER,	 INPUT_NAME,	INPUT_COUNT };
	static const enum input tracepoint[] = { INPUT_KIND, INPUT_EVENT, INPUT_FILTER,
						 INPUT_COUNT };
	static const enum input text[] = { INPUT_KIND, INPUT_TEXT, INPUT_COUNT };
	static const enum input *const all[] = { kernel, kernel,    user,	user,
						 eprobe, synthetic, tracepoint, text };

	return all[kind];
}

static void take_input(struct form *form, enum input input, struct buffer *text)
{
	line_edit_set(&form->inputs[input], buffer_text(text));
	buffer_free(text);
}

static void fill_point(struct form *form, const struct probe_definition *definition)
{
	struct probe_definition bare = *definition;
	struct buffer text = { 0 };
	size_t place_length;

	form->kind = (definition->binary ? FORM_UPROBE : FORM_KPROBE) +
		     (definition->moment == PROBE_AT_RETURN);
	line_edit_set(&form->inputs[INPUT_BINARY], definition->binary ?: "");
	bare.binary = bare.group = bare.name = bare.filter = NULL;
	bare.moment = PROBE_AT_PLACE;
	probe_definition_format_place(&text, &bare);
	place_length = text.length;
	buffer_add_text(&text, definition->moment == PROBE_TIMED ? "%time" : "");
	take_input(form, INPUT_FUNCTION, &text);
	probe_definition_format(&text, &bare);
	if (text.length > place_length) {
		buffer_add_char(&text, ' ');
		line_edit_set(&form->inputs[INPUT_ARGUMENTS],
			      buffer_text(&text) + place_length + 1);
	}
	buffer_clear(&text);
	if (definition->group)
		buffer_printf(&text, "%s/", definition->group);
	buffer_add_text(&text, definition->name ?: "");
	take_input(form, INPUT_NAME, &text);
}

static void fill_event(struct form *form, enum input input, const char *dotted)
{
	char *event = xstrdup(dotted), *dot = strchr(event, '.');

	if (dot)
		*dot = ':';
	line_edit_set(&form->inputs[input], event);
	free(event);
}

static void fill_query_inputs(struct form *form, const struct probe_query *query)
{
	struct buffer text = { 0 };

	fill_event(form, INPUT_START, query->events[QUERY_START]);
	fill_event(form, INPUT_END, query->events[QUERY_END]);
	for (enum query_side side = 0; side < QUERY_SIDES; side++) {
		vector_for_each(key, &query->keys)
			buffer_printf(&text, "%s%s", text.length ? "," : "",
				      key->operands[side].field);
		take_input(form, side == QUERY_START ? INPUT_START_KEY : INPUT_END_KEY, &text);
	}
	vector_for_each(column, &query->columns)
		if (!column->sign)
			buffer_printf(&text, "%s ", column->left.text);
	take_input(form, INPUT_CARRIED, &text);
}

/* A query that the form would not give back word for word stays text. */
static void fill_query(struct form *form, const struct probe_definition *definition)
{
	const char *texts[INPUT_COUNT];
	struct buffer composed = { 0 };
	struct probe_query query;

	if (probe_query_parse(&query, definition->body)) {
		fill_query_inputs(form, &query);
		line_edit_set(&form->inputs[INPUT_NAME], definition->name ?: "");
		for (enum input input = 0; input < INPUT_COUNT; input++)
			texts[input] = line_edit_text(&form->inputs[input]);
		form_compose(&composed, FORM_SYNTHETIC, texts, true);
		if (!strcmp(buffer_text(&composed), texts[INPUT_TEXT]))
			form->kind = FORM_SYNTHETIC;
	}
	probe_query_free(&query);
	buffer_free(&composed);
}

void form_fill(struct form *form, const char *text)
{
	struct probe_definition definition;
	struct buffer event = { 0 };
	struct error ignored;

	form->kind = FORM_TEXT;
	line_edit_set(&form->inputs[INPUT_TEXT], text);
	if (probe_definition_parse(&definition, text, NULL, &ignored))
		return;
	line_edit_set(&form->inputs[INPUT_FILTER], definition.filter ?: "");
	if (definition.syntax == PROBE_SYNTAX_POINT) {
		fill_point(form, &definition);
	} else if (definition.syntax == PROBE_SYNTAX_EVENT) {
		form->kind = FORM_TRACEPOINT;
		buffer_printf(&event, "%s:%s", definition.group, definition.name);
		take_input(form, INPUT_EVENT, &event);
	} else if (definition.syntax == PROBE_SYNTAX_SQL) {
		fill_query(form, &definition);
	}
	probe_definition_free(&definition);
}

void form_free(struct form *form)
{
	for (enum input input = 0; input < INPUT_COUNT; input++)
		line_edit_free(&form->inputs[input]);
}

static bool is_blank(const char *text)
{
	return !text[strspn(text, " ")];
}

static void add_trimmed(struct buffer *out, const char *text)
{
	size_t start = strspn(text, " "), end = strlen(text);

	while (end > start && text[end - 1] == ' ')
		end--;
	buffer_add(out, text + start, end - start);
}

/* "group:name" as eprobes and queries spell it. */
static void add_dotted(struct buffer *out, const char *event)
{
	size_t start = out->length;

	add_trimmed(out, event);
	for (size_t i = start; i < out->length; i++)
		if (out->data[i] == ':' || out->data[i] == '/')
			out->data[i] = '.';
}

static void add_label(struct buffer *out, const char *name)
{
	add_trimmed(out, name);
	buffer_add_text(out, is_blank(name) ? "" : "=");
}

static bool compose_point(struct buffer *out, enum form_kind kind, const char *const *texts,
			  bool whole)
{
	bool user = kind == FORM_UPROBE || kind == FORM_URETPROBE;
	struct buffer binary = { 0 };

	add_label(out, whole ? texts[INPUT_NAME] : "");
	if (user) {
		add_trimmed(&binary, texts[INPUT_BINARY]);
		probe_definition_format_place(
			out, &(struct probe_definition){ .binary = (char *)buffer_text(&binary) });
		buffer_free(&binary);
	}
	add_trimmed(out, texts[INPUT_FUNCTION]);
	if ((kind == FORM_KRETPROBE || kind == FORM_URETPROBE) &&
	    !strchr(texts[INPUT_FUNCTION], '%'))
		buffer_add_text(out, "%return");
	if (whole)
		buffer_printf(out, " %s", texts[INPUT_ARGUMENTS]);
	return !is_blank(texts[INPUT_FUNCTION]) && !(user && is_blank(texts[INPUT_BINARY]));
}

static bool compose_eprobe(struct buffer *out, const char *const *texts)
{
	const char *base = strpbrk(texts[INPUT_EVENT], ":./");

	buffer_add_text(out, "e:");
	add_trimmed(out, !is_blank(texts[INPUT_NAME]) ? texts[INPUT_NAME] :
			 base			      ? base + 1 :
							texts[INPUT_EVENT]);
	buffer_add_char(out, ' ');
	add_dotted(out, texts[INPUT_EVENT]);
	buffer_printf(out, " %s", texts[INPUT_FIELDS]);
	return !is_blank(texts[INPUT_EVENT]);
}

static void add_carried(struct buffer *out, const char *words)
{
	char *padded = xasprintf(" %s ", words);

	for (const char *at = words; *(at += strspn(at, " ")); at += strcspn(at, " ")) {
		int length = (int)strcspn(at, " ");
		char *counterpart =
			xasprintf(" start.%.*s ", MAX(length - 4, 0), at + MIN(length, 4));

		buffer_printf(out, "%.*s", length, at);
		if (!strncmp(at, "end.", 4) && strstr(padded, counterpart))
			buffer_printf(out, " AS end_%.*s", length - 4, at + 4);
		buffer_add_text(out, ", ");
		free(counterpart);
	}
	free(padded);
}

/* A key that only one side names has the same name on the other. */
static void add_keys(struct buffer *out, const char *starts, const char *ends)
{
	for (const char *joint = "";; joint = " AND ") {
		starts += strspn(starts, ", ");
		ends += strspn(ends, ", ");

		const char *start = *starts ? starts : ends, *end = *ends ? ends : starts;

		if (!*start)
			return;
		buffer_printf(out, "%sstart.%.*s = end.%.*s", joint, (int)strcspn(start, ", "),
			      start, (int)strcspn(end, ", "), end);
		starts += strcspn(starts, ", ");
		ends += strcspn(ends, ", ");
	}
}

static bool compose_query(struct buffer *out, const char *const *texts)
{
	add_label(out, texts[INPUT_NAME]);
	buffer_add_text(out, "SELECT ");
	add_carried(out, texts[INPUT_CARRIED]);
	buffer_add_text(out, "(end.TIMESTAMP - start.TIMESTAMP) AS latency_ns FROM ");
	add_dotted(out, texts[INPUT_START]);
	buffer_add_text(out, " AS start JOIN ");
	add_dotted(out, texts[INPUT_END]);
	buffer_add_text(out, " AS end ON ");
	add_keys(out, is_blank(texts[INPUT_START_KEY]) ? "common_pid" : texts[INPUT_START_KEY],
		 is_blank(texts[INPUT_END_KEY]) ? "common_pid" : texts[INPUT_END_KEY]);
	return !is_blank(texts[INPUT_START]) && !is_blank(texts[INPUT_END]);
}

bool form_compose(struct buffer *out, enum form_kind kind, const char *const texts[INPUT_COUNT],
		  bool whole)
{
	enum input only = kind == FORM_TEXT ? INPUT_TEXT : INPUT_EVENT;
	bool finished = !is_blank(texts[only]);

	if (kind <= FORM_URETPROBE)
		finished = compose_point(out, kind, texts, whole);
	else if (kind == FORM_EPROBE)
		finished = compose_eprobe(out, texts);
	else if (kind == FORM_SYNTHETIC)
		finished = compose_query(out, texts);
	else
		add_trimmed(out, texts[only]);
	if (whole && kind != FORM_TEXT && !is_blank(texts[INPUT_FILTER]))
		buffer_printf(out, " if %s", texts[INPUT_FILTER]);
	return finished;
}
