/*
 * libbpf searches all of the kernel's types once for each structure that the program uses, which
 * takes longer than the rest of the start. So it is given an extract with only those structures.
 */
#include "kernel_types.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/base/memory.h>
#include <ttop/kernel/btf.h>

struct extract {
	const struct kernel_types *kernel;
	struct btf *out;
	int *copies; /* by the kernel's type id; 0 for none yet */
	int pointer;
};

static int copy_type(struct extract *extract, uint32_t id);

static int copy_composite(struct extract *extract, const struct btf_type *type)
{
	const char *name = kernel_types_name(extract->kernel, type->name_off);
	const struct btf_member *members = btf_members(type);
	int copy;

	/* A type's members must be added right after it, so their own types come first. */
	for (int i = 0; i < btf_vlen(type); i++)
		copy_type(extract, members[i].type);
	copy = btf_is_union(type) ? btf__add_union(extract->out, name, type->size) :
				    btf__add_struct(extract->out, name, type->size);
	for (int i = 0; i < btf_vlen(type) && copy > 0; i++)
		btf__add_field(extract->out,
			       kernel_types_name(extract->kernel, members[i].name_off),
			       copy_type(extract, members[i].type), btf_member_bit_offset(type, i),
			       btf_member_bitfield_size(type, i));
	return copy;
}

/* An enum loses its constants, but for one that shows it to be signed. */
static int copy_number(struct extract *extract, const struct btf_type *type)
{
	const char *name = kernel_types_name(extract->kernel, type->name_off);
	int copy;

	if (btf_is_int(type))
		return btf__add_int(extract->out, name, type->size, btf_int_encoding(type));
	if (!btf_is_any_enum(type))
		return btf__add_float(extract->out, name, type->size);
	copy = btf__add_enum(extract->out, name, type->size);
	if (btf_kflag(type))
		btf__add_enum_value(extract->out, "negative", -1);
	return copy;
}

/* Pointers lose their targets, which ends the descent. */
static int copy_type(struct extract *extract, uint32_t id)
{
	const struct btf_type *type = kernel_types_record(extract->kernel, id);
	int *copy = &extract->copies[id];

	if (*copy)
		return *copy;
	if (btf_is_mod(type) || btf_is_typedef(type)) {
		*copy = copy_type(extract, type->type);
	} else if (btf_is_composite(type)) {
		*copy = copy_composite(extract, type);
	} else if (btf_is_array(type)) {
		int index = copy_type(extract, btf_array(type)->index_type);
		int element = copy_type(extract, btf_array(type)->type);

		*copy = btf__add_array(extract->out, index, element, btf_array(type)->nelems);
	} else if (btf_is_ptr(type)) {
		*copy = extract->pointer;
	} else {
		*copy = copy_number(extract, type);
	}
	return *copy;
}

/* libbpf ignores what follows three underscores. */
static uint64_t structure_key(const char *name)
{
	const char *flavour = strstr(name, "___");

	return hash_bytes(name, flavour ? (size_t)(flavour - name) : strlen(name));
}

static int write_extract(struct extract *extract, const struct btf *program, int fd)
{
	struct map wanted = { 0 };
	const void *data;
	uint32_t size;

	for (uint32_t id = 1; id < btf__type_cnt(program); id++) {
		const struct btf_type *type = btf__type_by_id(program, id);

		if (btf_is_struct(type) && type->name_off)
			map_put(&wanted,
				structure_key(btf__name_by_offset(program, type->name_off)),
				extract);
	}
	/* libbpf tells the size of a pointer from this type. */
	btf__add_int(extract->out, "unsigned long", sizeof(long), 0);
	extract->pointer = btf__add_ptr(extract->out, 0);
	for (uint32_t id = 1; id < kernel_types_count(extract->kernel); id++) {
		const struct btf_type *type = kernel_types_record(extract->kernel, id);

		if (btf_is_struct(type) &&
		    map_get(&wanted,
			    structure_key(kernel_types_name(extract->kernel, type->name_off))))
			copy_type(extract, id);
	}
	map_free(&wanted, NULL);
	data = btf__raw_data(extract->out, &size);
	return data ? file_write_all(fd, data, size) : -1;
}

int kernel_types_write(const struct bpf_object *object, int fd)
{
	struct error ignored;
	struct kernel_types *kernel = kernel_types_load(&ignored);
	struct extract extract = { kernel, btf__new_empty() };
	int result = -1;

	if (kernel && extract.out) {
		extract.copies = xcalloc(kernel_types_count(kernel), sizeof(*extract.copies));
		result = write_extract(&extract, bpf_object__btf(object), fd);
	}
	free(extract.copies);
	btf__free(extract.out);
	kernel_types_free(kernel);
	return result;
}
