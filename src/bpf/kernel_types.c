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

struct extract {
	const struct btf *kernel;
	struct btf *out;
	int *copies; /* by the kernel's type id; 0 for none yet */
	int pointer;
};

static int copy_type(struct extract *extract, uint32_t id);

static int copy_composite(struct extract *extract, const struct btf_type *type)
{
	const char *name = btf__name_by_offset(extract->kernel, type->name_off);
	const struct btf_member *members = btf_members(type);
	int copy;

	/* A type's members must be added right after it, so their own types come first. */
	for (int i = 0; i < btf_vlen(type); i++)
		copy_type(extract, members[i].type);
	copy = btf_is_union(type) ? btf__add_union(extract->out, name, type->size) :
				    btf__add_struct(extract->out, name, type->size);
	for (int i = 0; i < btf_vlen(type) && copy > 0; i++)
		btf__add_field(extract->out,
			       btf__name_by_offset(extract->kernel, members[i].name_off),
			       copy_type(extract, members[i].type), btf_member_bit_offset(type, i),
			       btf_member_bitfield_size(type, i));
	return copy;
}

/* Pointers lose their targets, which ends the descent. */
static int copy_type(struct extract *extract, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(extract->kernel, id);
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
		*copy = btf__add_type(extract->out, extract->kernel, type);
	}
	return *copy;
}

static uint64_t structure_key(const struct btf *types, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(types, id);
	const char *name, *flavour;

	if (!btf_is_struct(type))
		return 0;
	name = btf__name_by_offset(types, type->name_off);
	/* libbpf ignores what follows three underscores. */
	flavour = strstr(name, "___");
	return hash_bytes(name, flavour ? (size_t)(flavour - name) : strlen(name));
}

static int write_extract(struct extract *extract, const struct btf *program, int fd)
{
	struct map wanted = { 0 };
	const void *data;
	uint32_t size;

	for (uint32_t id = 1; id < btf__type_cnt(program); id++)
		map_put(&wanted, structure_key(program, id), extract);
	map_remove(&wanted, hash_bytes("", 0));
	/* libbpf tells the size of a pointer from this type. */
	btf__add_int(extract->out, "unsigned long", sizeof(long), 0);
	extract->pointer = btf__add_ptr(extract->out, 0);
	for (uint32_t id = 1; id < btf__type_cnt(extract->kernel); id++) {
		uint64_t key = structure_key(extract->kernel, id);

		if (key && map_get(&wanted, key))
			copy_type(extract, id);
	}
	map_free(&wanted, NULL);
	data = btf__raw_data(extract->out, &size);
	return data ? file_write_all(fd, data, size) : -1;
}

int kernel_types_write(const struct bpf_object *object, int fd)
{
	struct btf *kernel = btf__load_vmlinux_btf();
	struct extract extract = { kernel, btf__new_empty() };
	int result = -1;

	if (kernel && extract.out) {
		extract.copies = xcalloc(btf__type_cnt(kernel), sizeof(*extract.copies));
		result = write_extract(&extract, bpf_object__btf(object), fd);
	}
	free(extract.copies);
	btf__free(extract.out);
	btf__free(kernel);
	return result;
}
