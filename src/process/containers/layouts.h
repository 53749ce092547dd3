/* How the runtimes name the cgroups of their containers. */
#pragma once

#include <ttop/base/shared.h>
#include <ttop/base/vector.h>

#define CONTAINER_ID_DIGITS 64
#define CONTAINER_NAME_SIZE 256

/* A struct container that is being found out. */
struct container_facts {
	char id[CONTAINER_NAME_SIZE], name[CONTAINER_NAME_SIZE];
	char pod[CONTAINER_NAME_SIZE], pod_namespace[CONTAINER_NAME_SIZE];
	char pod_id[CONTAINER_NAME_SIZE];
};

/* The outermost first. */
struct container_levels {
	VECTOR_FIELDS(struct container_facts);
};

void container_levels_parse(struct container_levels *levels, const char *path);
/* NULL if there are none. */
const struct string *container_levels_pack(const struct container_levels *levels);
/* Whether @text begins with just as many hexadecimal digits as an id has. */
bool begins_with_container_id(const char *text);
