/*
 * Syscalls that are newer than the build. tracefs has their names and arguments, and the BPF
 * program reads their numbers from the kernel's memory.
 */
#include <bpf/bpf.h>
#include <event-parse.h>
#include <fcntl.h>
#include <stdio.h>
#include <ttop/kernel/tracefs.h>
#include <unistd.h>

#include "backend.h"

#define ENTRY_PREFIX "sys_enter_"

/* -1 if it is unknown. */
static int find_number(struct bpf_backend *bpf, struct tracing *tracing, const char *event)
{
	char path[128];
	uint64_t fd;
	int result;

	snprintf(path, sizeof(path), "events/syscalls/%s/enable", event);
	result = tracing_open_file(tracing, path, O_RDONLY);
	if (result < 0)
		return -1;
	fd = result;

	struct bpf_test_run_opts run = { .sz = sizeof(run),
					 .ctx_in = &fd,
					 .ctx_size_in = sizeof(fd) };

	result = bpf_prog_test_run_opts(bpf_program__fd(bpf->skeleton->progs.syscall_of_event),
					&run);
	close((int)fd);
	return result ? -1 : (int)run.retval;
}

static const char *guess_type(const struct tep_format_field *field)
{
	if (!strcmp(field->type, "const char *"))
		return strstr(field->name, "path") || strstr(field->name, "file") ? "path" :
										    "string";
	if (strchr(field->type, '*'))
		return "pointer";
	if (strstr(field->name, "dfd"))
		return "dirfd";
	if (!strcmp(field->name, "fd"))
		return "fd";
	if (strstr(field->name, "flags") || strstr(field->name, "mask") ||
	    strstr(field->name, "addr") || !strcmp(field->name, "start"))
		return "hex";
	if (strstr(field->type, "long") || strstr(field->type, "64") ||
	    strstr(field->type, "size_t"))
		return "size";
	return strchr(field->type, 'u') ? "uint" : "int";
}

static void add_call(struct bpf_backend *bpf, struct tracing *tracing, struct tep_handle *formats,
		     const char *event)
{
	struct catalog *catalog = &bpf->syscalls->catalog;
	int number = find_number(bpf, tracing, event);
	struct buffer signature = { 0 };
	struct tep_event *format;
	struct error ignored;

	/* Some events are named otherwise than their calls. */
	if (number < 0 || catalog_find(catalog, false, number)->known)
		return;
	format = tracing_load_format(tracing, formats, "syscalls", event, &ignored);
	if (!format)
		return;
	for (struct tep_format_field *field = format->format.fields; field; field = field->next)
		if (strncmp(field->name, "__", 2))
			buffer_printf(&signature, "%s:%s ", field->name, guess_type(field));
	catalog_add(catalog, number, event + strlen(ENTRY_PREFIX), buffer_text(&signature));
	buffer_free(&signature);
}

void bpf_add_new_calls(struct bpf_backend *bpf)
{
	struct name_list events = { 0 };
	struct error ignored;
	struct tracing *tracing = tracing_open(&ignored);
	struct tep_handle *formats;

	if (!tracing)
		return;
	formats = tracing_formats_alloc();
	tracing_list(tracing, "events/syscalls", &events);
	vector_for_each(event, &events)
		if (!strncmp(*event, ENTRY_PREFIX, strlen(ENTRY_PREFIX)) &&
		    !catalog_find_name(&bpf->syscalls->catalog, *event + strlen(ENTRY_PREFIX)))
			add_call(bpf, tracing, formats, *event);
	name_list_free(&events);
	tep_free(formats);
	tracing_close(tracing);
}
