/* The input is the types of a BTF file, read alone and again as a module on top of itself. */
#include <linux/btf.h>
#include <ttop/base/buffer.h>
#include <ttop/base/vector.h>
#include <ttop/kernel/btf.h>

#define IDS_TRIED 16

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void query(const struct kernel_types *types)
{
	struct ktype_members members = { 0 };
	struct buffer text = { 0 };
	ktype_id returns;

	for (ktype_id id = 0; id < IDS_TRIED; id++) {
		ktype_describe(types, id);
		ktype_format(&text, types, id);
		ktype_list_members(types, id, &members);
		members.count = 0;
	}
	kernel_types_find_struct(types, "f");
	kernel_types_find_function(types, "f", &returns, &members);
	vector_free(&members);
	buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char names[] = "\0f\0char\0user";
	struct btf_header header = { .magic = BTF_MAGIC,
				     .hdr_len = sizeof(header),
				     .type_len = (uint32_t)size,
				     .str_off = (uint32_t)size,
				     .str_len = sizeof(names) };
	struct buffer file = { 0 };
	struct error err;

	kernel_types_free(kernel_types_parse(NULL, data, size, &err));
	buffer_add(&file, &header, sizeof(header));
	buffer_add(&file, data, size);
	buffer_add(&file, names, sizeof(names));

	struct kernel_types *base = kernel_types_parse(NULL, file.data, file.length, &err);

	if (base) {
		struct kernel_types *module =
			kernel_types_parse(base, file.data, file.length, &err);

		query(base);
		query(module);
		kernel_types_free(module);
	}
	kernel_types_free(base);
	buffer_free(&file);
	return 0;
}
