#include "layouts.h"

#include <ctype.h>
#include <stdio.h>
#include <ttop/base/buffer.h>
#include <ttop/base/text.h>

#define HEX_DIGITS "0123456789abcdef"
#define SHORTEST_POD_ID 32
#define MAX_LEVELS 8

/* One part of a path, between its neighbours. Those are empty at the ends. */
struct component {
	const char *parent, *name, *child;
};

bool begins_with_container_id(const char *text)
{
	return strspn(text, HEX_DIGITS) == CONTAINER_ID_DIGITS;
}

/* The length of @text without @suffix; 0 if it does not end so. */
static size_t length_without(const char *text, const char *suffix)
{
	return ends_with(text, suffix) ? strlen(text) - strlen(suffix) : 0;
}

/*
 * Docker, Podman, containerd and CRI-O: "ID", "RUNTIME-ID", "RUNTIME-ID.scope" or
 * "SLICE:RUNTIME:ID". Podman's pods, its health checks and the monitor conmon have such ids too.
 */
static bool take_id(struct container_facts *facts, struct component at)
{
	if (strstr(at.name, "conmon") || matches_any(at.name, "?*.slice ?*.service ?*.mount") ||
	    (!strcmp(at.parent, "libpod_parent") && begins_with_container_id(at.name)))
		return false;
	for (const char *digits = at.name; *digits; digits += MAX(strspn(digits, HEX_DIGITS), 1)) {
		if (begins_with_container_id(digits)) {
			memcpy(facts->id, digits, CONTAINER_ID_DIGITS);
			return true;
		}
	}
	return false;
}

/* The monitor is in "lxc.monitor.NAME". Before version 4 the name was a component of its own. */
static bool take_lxc_name(struct container_facts *facts, struct component at)
{
	bool is_below = !strcmp(at.parent, "lxc") || !strcmp(at.parent, "lxc.payload");
	const char *name = is_below ? at.name : text_after(at.name, "lxc.payload.");

	snprintf(facts->name, sizeof(facts->name), "%s", name ?: "");
	return *facts->name;
}

/* In a unit's name, "\x2d" stands for a dash. */
static void unescape_unit(char name[CONTAINER_NAME_SIZE], const char *text, size_t length)
{
	for (size_t at = 0, made = 0; at < length && made < CONTAINER_NAME_SIZE - 1; made++) {
		bool is_escape = length - at >= strlen("\\x00") && text_after(text + at, "\\x") &&
				 isxdigit((unsigned char)text[at + 2]) &&
				 isxdigit((unsigned char)text[at + 3]);

		name[made] = text[at];
		if (is_escape)
			name[made] =
				(char)strtol((char[]){ text[at + 2], text[at + 3], 0 }, NULL, 16);
		at += is_escape ? strlen("\\x00") : 1;
	}
}

/* systemd-nspawn stays in "supervisor", beside the container's "payload". */
static bool take_machine_name(struct container_facts *facts, struct component at)
{
	const char *service = text_after(at.name, "systemd-nspawn@"),
		   *scope = text_after(at.name, "machine-");

	if (!strcmp(at.child, "supervisor"))
		return false;
	if (service)
		unescape_unit(facts->name, service, length_without(service, ".service"));
	else if (!strcmp(at.parent, "machine.slice") && scope)
		unescape_unit(facts->name, scope, length_without(scope, ".scope"));
	else if (!strcmp(at.parent, "machine.slice") && !strcmp(at.child, "payload"))
		unescape_unit(facts->name, at.name, length_without(at.name, ".scope"));
	return *facts->name;
}

/*
 * "podID", or "kubepods-CLASS-podID.slice" with underscores for the id's dashes. Podman has
 * "libpod_parent/ID" or "SLICE-libpod_pod_ID.slice".
 */
static const char *find_pod_id(struct component at)
{
	const char *in_slice = strstr(at.name, "kubepods") ? strstr(at.name, "-pod") : NULL;
	const char *of_podman = strstr(at.name, "libpod_pod_");

	if (of_podman)
		return text_after(of_podman, "libpod_pod_");
	if (!strcmp(at.parent, "libpod_parent"))
		return at.name;
	return text_after(in_slice ? in_slice + 1 : at.name, "pod");
}

static void take_pod_id(char id[CONTAINER_NAME_SIZE], const char *digits)
{
	size_t length = digits ? strspn(digits, HEX_DIGITS "-_") : 0;

	if (length < SHORTEST_POD_ID)
		return;
	snprintf(id, CONTAINER_NAME_SIZE, "%.*s", (int)length, digits);
	for (char *underscore; (underscore = strchr(id, '_'));)
		*underscore = '-';
}

void container_levels_parse(struct container_levels *levels, const char *path)
{
	char *copy = xstrdup(path), *rest = copy;
	struct component at = { "", "", "" };
	struct container_facts facts = { 0 };

	while (levels->count < MAX_LEVELS && (rest || *at.child)) {
		at = (struct component){ at.name, at.child, strsep(&rest, "/") ?: "" };
		take_pod_id(facts.pod_id, find_pod_id(at));
		if (take_lxc_name(&facts, at) || take_id(&facts, at) ||
		    take_machine_name(&facts, at)) {
			vector_push(levels, facts);
			facts = (struct container_facts){ 0 };
		}
	}
	free(copy);
}

const struct string *container_levels_pack(const struct container_levels *levels)
{
	struct buffer packed = { 0 };

	for (size_t i = levels->count; i-- > 0;) {
		const struct container_facts *facts = &levels->items[i];

		buffer_printf(&packed, "%s%c%s%c%s%c%s%c%s%c", facts->id, 0, facts->name, 0,
			      facts->pod, 0, facts->pod_namespace, 0, facts->pod_id, 0);
	}

	const struct string *chain =
		packed.length ? string_alloc(packed.data, packed.length) : NULL;

	buffer_free(&packed);
	return chain;
}
