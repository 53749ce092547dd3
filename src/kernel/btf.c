#include <errno.h>
#include <linux/btf.h>
#include <pthread.h>
#include <ttop/base/errnos.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/base/vector.h>
#include <ttop/kernel/btf.h>

/* Bounds every walk, since a broken file can hold cycles. */
#define MAX_NESTING 32
#define MAX_MEMBER_VISITS 65536
#define MAX_FILE_BYTES (256 * MIB)

/* Newer than some distributions' headers. */
enum {
	KIND_FLOAT = 16,
	KIND_DECL_TAG,
	KIND_TYPE_TAG,
	KIND_ENUM64
};

struct kernel_types {
	const struct kernel_types *base;
	char *data;
	const char *names;
	uint32_t first_name, names_size;
	ktype_id first_id;
	VECTOR(const struct btf_type *) entries;
	struct map *functions; /* by the hash of the name; filled at the first search */
};

static const struct btf_type void_type;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards these two, and @functions */
static struct kernel_types *vmlinux;
static unsigned int vmlinux_users;

static void destroy(struct kernel_types *types)
{
	map_free(types->functions, NULL);
	free(types->functions);
	vector_free(&types->entries);
	free(types->data);
	free(types);
}

ktype_id kernel_types_count(const struct kernel_types *types)
{
	return types->first_id + (ktype_id)types->entries.count;
}

const struct btf_type *kernel_types_record(const struct kernel_types *types, ktype_id id)
{
	while (types->base && id < types->first_id)
		types = types->base;
	id -= types->first_id;
	return id < types->entries.count ? types->entries.items[id] : &void_type;
}

const char *kernel_types_name(const struct kernel_types *types, uint32_t offset)
{
	while (offset < types->first_name)
		types = types->base;
	offset -= types->first_name;
	return offset < types->names_size ? types->names + offset : "";
}

static unsigned int kind_of(const struct btf_type *type)
{
	/* BTF_INFO_KIND() of older headers keeps only four of the bits. */
	return type->info >> 24 & 0x1f;
}

/* The bytes that follow a type's head, or -1 for a kind that is not known. */
static ssize_t tail_size(const struct btf_type *type)
{
	ssize_t count = BTF_INFO_VLEN(type->info);

	switch (kind_of(type)) {
	case BTF_KIND_INT:
	case BTF_KIND_VAR:
	case KIND_DECL_TAG:
		return sizeof(uint32_t);
	case BTF_KIND_ARRAY:
		return sizeof(struct btf_array);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_DATASEC:
	case KIND_ENUM64:
		return count * 12;
	case BTF_KIND_ENUM:
	case BTF_KIND_FUNC_PROTO:
		return count * 8;
	default:
		return kind_of(type) > KIND_ENUM64 ? -1 : 0;
	}
}

static bool index_types(struct kernel_types *types, const char *at, size_t left)
{
	while (left >= sizeof(struct btf_type)) {
		const struct btf_type *type = (const void *)at;
		ssize_t tail = tail_size(type);

		if (tail < 0 || (size_t)tail > left - sizeof(*type))
			return false;
		vector_push(&types->entries, type);
		at += sizeof(*type) + tail;
		left -= sizeof(*type) + tail;
	}
	return !left;
}

static bool index_file(struct kernel_types *types, size_t size)
{
	const struct btf_header *header = (const void *)types->data;

	if (size < sizeof(*header) || header->magic != BTF_MAGIC)
		return false;

	size_t types_at = (size_t)header->hdr_len + header->type_off;
	size_t names_at = (size_t)header->hdr_len + header->str_off;

	if (types_at % 4 || types_at + header->type_len > size ||
	    names_at + header->str_len > size ||
	    (header->str_len && types->data[names_at + header->str_len - 1]))
		return false;
	types->names = types->data + names_at;
	types->names_size = header->str_len;
	return index_types(types, types->data + types_at, header->type_len);
}

/* Takes over @file. */
static struct kernel_types *adopt(const struct kernel_types *base, struct buffer *file,
				  struct error *err)
{
	struct kernel_types *types = xnew(struct kernel_types);
	size_t size = file->length;

	types->base = base;
	types->functions = xnew(struct map);
	types->data = buffer_take(file);
	types->first_id = base ? kernel_types_count(base) : 1;
	types->first_name = base ? base->first_name + base->names_size : 0;
	if (index_file(types, size))
		return types;
	destroy(types);
	error_set(err, "the kernel's type information (BTF) is damaged, or newer than ttop");
	return NULL;
}

struct kernel_types *kernel_types_parse(const struct kernel_types *base, const void *data,
					size_t size, struct error *err)
{
	struct buffer file = { 0 };

	buffer_add(&file, data, size);
	return adopt(base, &file, err);
}

struct kernel_types *kernel_types_load_module(const struct kernel_types *base, const char *module,
					      struct error *err)
{
	struct buffer file = { 0 };

	if (!file_read(&file, MAX_FILE_BYTES, "/sys/kernel/btf/%s", module))
		return adopt(base, &file, err);
	if (errno == ENOENT)
		error_set(err, "this kernel has no type information for %s. It needs %s.", module,
			  base ? "CONFIG_DEBUG_INFO_BTF_MODULES" : "CONFIG_DEBUG_INFO_BTF");
	else
		error_set(err, "cannot read /sys/kernel/btf/%s: %s", module, errno_text(errno));
	buffer_free(&file);
	return NULL;
}

struct kernel_types *kernel_types_load(struct error *err)
{
	pthread_mutex_lock(&lock);
	if (!vmlinux)
		vmlinux = kernel_types_load_module(NULL, "vmlinux", err);
	vmlinux_users += vmlinux != NULL;

	struct kernel_types *types = vmlinux;

	pthread_mutex_unlock(&lock);
	return types;
}

void kernel_types_free(struct kernel_types *types)
{
	if (!types)
		return;
	pthread_mutex_lock(&lock);
	if (types == vmlinux && !--vmlinux_users)
		vmlinux = NULL;
	if (types != vmlinux)
		destroy(types);
	pthread_mutex_unlock(&lock);
}

static bool is_qualifier(const struct btf_type *type)
{
	unsigned int kind = kind_of(type);

	return kind == BTF_KIND_CONST || kind == BTF_KIND_VOLATILE || kind == BTF_KIND_RESTRICT ||
	       kind == KIND_TYPE_TAG;
}

static const struct btf_type *resolve(const struct kernel_types *types, ktype_id id)
{
	for (int depth = 0; depth < MAX_NESTING; depth++) {
		const struct btf_type *type = kernel_types_record(types, id);

		if (kind_of(type) != BTF_KIND_TYPEDEF && !is_qualifier(type))
			return type;
		id = type->type;
	}
	return &void_type;
}

static bool is_struct(const struct btf_type *type)
{
	return kind_of(type) == BTF_KIND_STRUCT || kind_of(type) == BTF_KIND_UNION;
}

static struct ktype describe(const struct kernel_types *types, ktype_id id, int depth)
{
	const struct btf_type *type = resolve(types, id),
			      *target = kernel_types_record(types, type->type);
	const struct btf_array *array = (const void *)(type + 1);
	const uint32_t *encoding = (const void *)(type + 1);

	switch (depth < MAX_NESTING ? kind_of(type) : BTF_KIND_UNKN) {
	case BTF_KIND_UNKN:
		return (struct ktype){ KTYPE_VOID };
	case BTF_KIND_INT:
		return (struct ktype){
			BTF_INT_ENCODING(*encoding) & BTF_INT_BOOL ? KTYPE_BOOL : KTYPE_INTEGER,
			type->size, .is_signed = BTF_INT_ENCODING(*encoding) & BTF_INT_SIGNED,
			.is_char = !strcmp(kernel_types_name(types, type->name_off), "char")
		};
	case BTF_KIND_ENUM:
	case KIND_ENUM64:
		return (struct ktype){ KTYPE_ENUM, type->size, BTF_INFO_KFLAG(type->info) };
	case BTF_KIND_PTR:
		return (struct ktype){
			KTYPE_POINTER, sizeof(void *), .target = type->type,
			.is_user = kind_of(target) == KIND_TYPE_TAG &&
				   !strcmp(kernel_types_name(types, target->name_off), "user")
		};
	case BTF_KIND_ARRAY:
		return (struct ktype){ KTYPE_ARRAY,
				       array->nelems * describe(types, array->type, depth + 1).size,
				       .target = array->type, .length = array->nelems };
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return (struct ktype){ KTYPE_STRUCT, type->size };
	default:
		return (struct ktype){ KTYPE_OTHER, kind_of(type) == KIND_FLOAT ? type->size : 0,
				       .is_function = kind_of(type) == BTF_KIND_FUNC_PROTO };
	}
}

struct ktype ktype_describe(const struct kernel_types *types, ktype_id id)
{
	return describe(types, id, 0);
}

static const char *keyword_of(const struct btf_type *type)
{
	switch (kind_of(type)) {
	case BTF_KIND_FWD:
		return BTF_INFO_KFLAG(type->info) ? "union " : "struct ";
	case BTF_KIND_STRUCT:
		return "struct ";
	case BTF_KIND_UNION:
		return "union ";
	case BTF_KIND_ENUM:
	case KIND_ENUM64:
		return "enum ";
	default:
		return "";
	}
}

static void format(struct buffer *out, const struct kernel_types *types, ktype_id id, int depth)
{
	const struct btf_type *type =
		depth < MAX_NESTING ? kernel_types_record(types, id) : &void_type;
	const struct btf_array *array = (const void *)(type + 1);
	const char *name = kernel_types_name(types, type->name_off);
	unsigned int kind = kind_of(type);

	if (is_qualifier(type)) {
		if (kind == BTF_KIND_CONST &&
		    kind_of(kernel_types_record(types, type->type)) != BTF_KIND_PTR)
			buffer_add_text(out, "const ");
		format(out, types, type->type, depth + 1);
	} else if (kind == BTF_KIND_PTR) {
		format(out, types, type->type, depth + 1);
		buffer_add_text(out, out->data[out->length - 1] == '*' ? "*" : " *");
	} else if (kind == BTF_KIND_ARRAY) {
		format(out, types, array->type, depth + 1);
		buffer_printf(out, "[%u]", array->nelems);
	} else if (kind == BTF_KIND_FUNC_PROTO) {
		buffer_add_text(out, "function");
	} else if (kind == BTF_KIND_UNKN) {
		buffer_add_text(out, "void");
	} else {
		buffer_printf(out, "%s%s", keyword_of(type), name[0] ? name : "{...}");
	}
}

void ktype_format(struct buffer *out, const struct kernel_types *types, ktype_id id)
{
	format(out, types, id, 0);
}

struct member_walk {
	const struct kernel_types *types;
	struct ktype_members *out;
	size_t visits;
};

static void list_members(struct member_walk *walk, ktype_id id, uint32_t bit_offset, int depth)
{
	const struct btf_type *type = resolve(walk->types, id);
	const struct btf_member *members = (const void *)(type + 1);
	size_t count = is_struct(type) && depth < MAX_NESTING ? BTF_INFO_VLEN(type->info) : 0;

	for (size_t i = 0; i < count && walk->visits++ < MAX_MEMBER_VISITS; i++) {
		uint32_t place = members[i].offset;
		bool has_sizes = BTF_INFO_KFLAG(type->info);
		struct ktype_member member = {
			.name = kernel_types_name(walk->types, members[i].name_off),
			.type = members[i].type,
			.bit_offset =
				bit_offset + (has_sizes ? BTF_MEMBER_BIT_OFFSET(place) : place),
			.bit_size = has_sizes ? BTF_MEMBER_BITFIELD_SIZE(place) : 0,
		};

		if (member.name[0])
			vector_push(walk->out, member);
		else
			list_members(walk, member.type, member.bit_offset, depth + 1);
	}
}

void ktype_list_members(const struct kernel_types *types, ktype_id id, struct ktype_members *out)
{
	list_members(&(struct member_walk){ types, out }, id, 0, 0);
}

static ktype_id find_type(const struct kernel_types *types, unsigned int kind, const char *name)
{
	for (size_t i = 0; i < types->entries.count; i++) {
		const struct btf_type *type = types->entries.items[i];

		if (kind_of(type) == kind &&
		    !strcmp(kernel_types_name(types, type->name_off), name))
			return types->first_id + (ktype_id)i;
	}
	return types->base ? find_type(types->base, kind, name) : 0;
}

ktype_id kernel_types_find_struct(const struct kernel_types *types, const char *name)
{
	return find_type(types, BTF_KIND_STRUCT, name);
}

bool kernel_types_has_typedef(const struct kernel_types *types, const char *name)
{
	return find_type(types, BTF_KIND_TYPEDEF, name);
}

static const char *constant_at(const struct kernel_types *types, const struct btf_type *type,
			       size_t index, uint64_t *value)
{
	bool wide = kind_of(type) == KIND_ENUM64;

	if ((!wide && kind_of(type) != BTF_KIND_ENUM) || index >= BTF_INFO_VLEN(type->info))
		return NULL;

	const uint32_t *words = (const uint32_t *)(type + 1) + index * (2 + wide);

	if (wide)
		*value = (uint64_t)words[2] << 32 | words[1];
	else
		*value = BTF_INFO_KFLAG(type->info) ? (uint64_t)(int32_t)words[1] : words[1];
	return kernel_types_name(types, words[0]);
}

const char *ktype_constant(const struct kernel_types *types, ktype_id id, size_t index,
			   uint64_t *value)
{
	return constant_at(types, resolve(types, id), index, value);
}

bool kernel_types_find_constant(const struct kernel_types *types, const char *name, uint64_t *value)
{
	const char *own;

	vector_for_each(type, &types->entries)
		for (size_t i = 0; (own = constant_at(types, *type, i, value)); i++)
			if (!strcmp(own, name))
				return true;
	return types->base && kernel_types_find_constant(types->base, name, value);
}

const char *kernel_types_name_value(const struct kernel_types *types, const char *name,
				    uint32_t value)
{
	vector_for_each(type, &types->entries) {
		const struct btf_enum *values = (const void *)(*type + 1);

		if (kind_of(*type) != BTF_KIND_ENUM ||
		    strcmp(kernel_types_name(types, (*type)->name_off), name) != 0)
			continue;
		for (size_t i = 0; i < BTF_INFO_VLEN((*type)->info); i++)
			if ((uint32_t)values[i].val == value)
				return kernel_types_name(types, values[i].name_off);
	}
	return NULL;
}

/* Most runs look for no function, and the index costs as much as reading the file. */
static const struct map *index_functions(const struct kernel_types *types)
{
	pthread_mutex_lock(&lock);
	if (!types->functions->count)
		vector_for_each(type, &types->entries)
			if (kind_of(*type) == BTF_KIND_FUNC)
				map_put(types->functions,
					hash_text(kernel_types_name(types, (*type)->name_off)),
					(void *)*type);
	pthread_mutex_unlock(&lock);
	return types->functions;
}

bool kernel_types_find_function(const struct kernel_types *types, const char *name,
				ktype_id *returns, struct ktype_members *parameters)
{
	const struct btf_type *function = map_get(index_functions(types), hash_text(name));

	if (!function || strcmp(kernel_types_name(types, function->name_off), name))
		return types->base &&
		       kernel_types_find_function(types->base, name, returns, parameters);

	const struct btf_type *prototype = kernel_types_record(types, function->type);
	const struct btf_param *list = (const void *)(prototype + 1);

	if (kind_of(prototype) != BTF_KIND_FUNC_PROTO)
		return false;
	*returns = prototype->type;
	for (size_t i = 0; parameters && i < BTF_INFO_VLEN(prototype->info); i++)
		if (list[i].type)
			vector_push(parameters, (struct ktype_member){
							kernel_types_name(types, list[i].name_off),
							list[i].type });
	return true;
}
