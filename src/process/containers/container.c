#include <fnmatch.h>
#include <ttop/base/text.h>
#include <ttop/process/container.h>

#include "layouts.h"

/* As many digits as stand for a pod whose name is unknown. */
#define SHORT_POD_ID 8

static const char *take_member(const struct string *chain, size_t *at)
{
	const char *member = chain->text + MIN(*at, chain->length);

	*at += strlen(member) + 1;
	return member;
}

bool container_next(const struct string *chain, size_t *at, struct container *out)
{
	if (!chain || *at >= chain->length)
		return false;
	out->id = take_member(chain, at);
	out->name = take_member(chain, at);
	out->pod = take_member(chain, at);
	out->pod_namespace = take_member(chain, at);
	out->pod_id = take_member(chain, at);
	return true;
}

bool container_of_chain(const struct string *chain, struct container *out)
{
	size_t at = 0;

	if (!container_next(chain, &at, out))
		return false;
	for (struct container outer;
	     !*out->pod && !*out->pod_id && container_next(chain, &at, &outer);)
		*out = (struct container){ out->id, out->name, outer.pod, outer.pod_namespace,
					   outer.pod_id };
	return true;
}

bool container_chain_is_unnamed(const struct string *chain)
{
	struct container container;

	for (size_t at = 0; container_next(chain, &at, &container);)
		if (!*container.name)
			return true;
	return false;
}

const struct string *container_chain_from_path(const char *path)
{
	struct container_levels levels = { 0 };

	container_levels_parse(&levels, path);

	const struct string *chain = container_levels_pack(&levels);

	vector_free(&levels);
	return chain;
}

void container_format_name(struct buffer *out, const struct container *container)
{
	if (*container->name)
		buffer_add_text(out, container->name);
	else
		buffer_add(out, container->id, strnlen(container->id, CONTAINER_SHORT_ID));
}

static void format_pod(struct buffer *out, const struct container *container)
{
	if (*container->pod)
		buffer_add_text(out, container->pod);
	else
		buffer_add(out, container->pod_id, strnlen(container->pod_id, SHORT_POD_ID));
}

void container_format_brief(struct buffer *out, const struct container *container)
{
	format_pod(out, container);
	buffer_add_text(out, *container->pod || *container->pod_id ? "/" : "");
	container_format_name(out, container);
}

void container_format(struct buffer *out, const struct container *container)
{
	buffer_add_text(out, "container ");
	container_format_name(out, container);
	if (!*container->pod && !*container->pod_id)
		return;
	buffer_printf(out, " of pod %s%s", container->pod_namespace,
		      *container->pod_namespace ? "/" : "");
	format_pod(out, container);
}

static bool name_matches(const char *name, const char *wanted)
{
	return *name && (!strcmp(name, wanted) || !fnmatch(wanted, name, FNM_NOESCAPE));
}

bool container_is_called(const struct container *container, const char *wanted, bool by_id)
{
	return name_matches(container->name, wanted) ||
	       (by_id && starts_with(container->id, wanted));
}

bool container_is_in_pod(const struct container *container, const char *wanted)
{
	const char *slash = strchr(wanted, '/');

	if (!slash)
		return name_matches(container->pod, wanted) ||
		       (strlen(wanted) >= SHORT_POD_ID && starts_with(container->pod_id, wanted));

	char *namespace = xstrndup(wanted, slash - wanted);
	bool matches = name_matches(container->pod_namespace, namespace) &&
		       name_matches(container->pod, slash + 1);

	free(namespace);
	return matches;
}
