/* The container and the pod that a task runs in. See docs/containers.md. */
#pragma once

#include <sys/types.h>
#include <ttop/base/buffer.h>
#include <ttop/base/shared.h>

/* As many digits of a container's id as tools print. */
#define CONTAINER_SHORT_ID 12

/* Outside text, and empty where unknown. It has an id or a name. */
struct container {
	const char *id, *name;
	const char *pod, *pod_namespace, *pod_id;
};

/*
 * A task has a chain of containers, since they nest. It is a string with the members above for each
 * one, innermost first, and a NUL after each member. Recordings store it. NULL is an empty chain.
 */

/* Steps @at, 0 at first, outward. False at the end. */
bool container_next(const struct string *chain, size_t *at, struct container *out);
/* The innermost container, with the innermost pod. False if there is none. */
bool container_of_chain(const struct string *chain, struct container *out);
/* Whether a container of the chain lacks its name. */
bool container_chain_is_unnamed(const struct string *chain);
/* What a cgroup's path tells by itself. The caller owns a reference. */
const struct string *container_chain_from_path(const char *path);

/* These add outside text, which is yet to be escaped. Its name, or else the start of its id. */
void container_format_name(struct buffer *out, const struct container *container);
/* "web", or in a pod "shop-5d8f/web". */
void container_format_brief(struct buffer *out, const struct container *container);
/* "container web", and then " of pod prod/shop-5d8f". */
void container_format(struct buffer *out, const struct container *container);

/* By its name or a glob; with @by_id also by the start of its id. */
bool container_is_called(const struct container *container, const char *wanted, bool by_id);
/* By NAME or NAMESPACE/NAME, which may be globs, or by its id. */
bool container_is_in_pod(const struct container *container, const char *wanted);
