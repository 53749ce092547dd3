#include "tests/support/unit.h"

#include <ttop/base/buffer.h>
#include <ttop/base/vector.h>
#include <ttop/kernel/btf.h>
#include <unistd.h>

static struct kernel_types *load_or_skip(void)
{
	struct error err;

	if (access("/sys/kernel/btf/vmlinux", R_OK)) {
		print_message("this kernel has no BTF\n");
		skip();
	}

	struct kernel_types *types = kernel_types_load(&err);

	assert_non_null(types);
	return types;
}

static void gives_prototypes(void **state)
{
	struct kernel_types *types = load_or_skip();
	struct ktype_members parameters = { 0 };
	struct buffer text = { 0 };
	ktype_id returns;

	assert_false(kernel_types_find_function(types, "no_such_function", &returns, NULL));
	assert_true(kernel_types_find_function(types, "vfs_write", &returns, &parameters));
	ktype_format(&text, types, returns);
	vector_for_each(parameter, &parameters) {
		buffer_printf(&text, "; %s: ", parameter->name);
		ktype_format(&text, types, parameter->type);
	}
	assert_string_equal(buffer_text(&text), "ssize_t; file: struct file *; buf: const char *; "
						"count: size_t; pos: loff_t *");
	assert_true(ktype_describe(types, returns).is_signed);
	assert_int_equal(ktype_describe(types, returns).size, 8);
	assert_true(ktype_describe(types, ktype_describe(types, parameters.items[1].type).target)
			    .is_char);
	buffer_free(&text);
	vector_free(&parameters);
	kernel_types_free(types);
}

static bool find_member(const struct kernel_types *types, ktype_id id, const char *name,
			struct ktype_member *member)
{
	struct ktype_members members = { 0 };
	bool found = false;

	ktype_list_members(types, id, &members);
	for (size_t i = 0; i < members.count && !found; i++) {
		found = !strcmp(members.items[i].name, name);
		if (found)
			*member = members.items[i];
	}
	vector_free(&members);
	return found;
}

/* These structures are part of the kernel's ABI. */
static void finds_members_in_unnamed_unions_and_bit_fields(void **state)
{
	struct kernel_types *types = load_or_skip();
	ktype_id attr = kernel_types_find_struct(types, "perf_event_attr");
	struct ktype_member member = { 0 };

	assert_true(find_member(types, attr, "sample_freq", &member));
	assert_int_equal(member.bit_offset, 16 * 8);
	assert_true(find_member(types, attr, "precise_ip", &member));
	assert_int_equal(member.bit_offset, 40 * 8 + 15);
	assert_int_equal(member.bit_size, 2);
	assert_false(find_member(types, attr, "absent", &member));
	assert_true(find_member(types, kernel_types_find_struct(types, "new_utsname"), "release",
				&member));
	assert_int_equal(ktype_describe(types, member.type).kind, KTYPE_ARRAY);
	assert_int_equal(ktype_describe(types, member.type).size, 65);
	kernel_types_free(types);
}

static void refuses_sections_beyond_the_file(void **state)
{
	const uint32_t header[] = { 0x0001eb9f, 24, 0, 1200, 0, 0 };
	struct error err;

	assert_null(kernel_types_parse(NULL, header, sizeof(header), &err));
	assert_contains(err.text, "damaged");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gives_prototypes),
		cmocka_unit_test(finds_members_in_unnamed_unions_and_bit_fields),
		cmocka_unit_test(refuses_sections_beyond_the_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
