#include <ttop/kernel/kallsyms.h>

#include "src/sources/probes/tracefs/kernel_filter.h"
#include "tests/support/unit.h"

struct record {
	uint64_t common;
	int32_t error;
	uint32_t flags;
	uint64_t function;
	uint8_t address[4];
	uint16_t port, zero;
};

static const struct record sample = { 0, -2, 5, 0xffffffff81000010, { 10, 0, 0, 1 }, 0x901f };

static struct layout parse(const char *printing, const struct kallsyms *symbols)
{
	char *format =
		xasprintf("name: e\nID: 7\nformat:\n"
			  "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
			  "\tfield:int error;\toffset:8;\tsize:4;\tsigned:1;\n"
			  "\tfield:unsigned int flags;\toffset:12;\tsize:4;\tsigned:0;\n"
			  "\tfield:void * function;\toffset:16;\tsize:8;\tsigned:0;\n"
			  "\tfield:__u8 address[4];\toffset:24;\tsize:4;\tsigned:0;\n"
			  "\tfield:__be16 port;\toffset:28;\tsize:2;\tsigned:0;\n"
			  "\tfield:u16 zero;\toffset:30;\tsize:2;\tsigned:0;\n"
			  "\tfield:u64 beyond;\toffset:4000;\tsize:8;\tsigned:0;\n"
			  "\nprint fmt: %s\n",
			  printing);
	struct layout layout = { 0 };
	struct error err;

	assert_int_equal(layout_parse(&layout, "group", format, strlen(format), symbols, &err), 0);
	free(format);
	return layout;
}

/* Most of these the library gets wrong, or dies of, when it is given them as they are. */
static void test_formats_are_printed_as_c_would(void **state)
{
	static const char *const cases[][2] = {
		{ "\"flags=%s\", __print_flags(REC->flags, \"|\", { (1 << 0), \"A\" }, { 2, \"B\" "
		  "}, { -1, 0 })",
		  "flags=A|0x4 " },
		{ "\"%s\", __print_symbolic(REC->error, { UNKNOWN, \"X\" }, { -2, \"ENOENT\" })",
		  "error=ENOENT " },
		{ "\"a=%s\", REC->error < 0 && REC->flags == 5 ? \"bad\" : \"good\"", "a=bad " },
		{ "\"flags=%s\", REC->flags == 5 ? \"five\" : REC->flags ? \"some\" : \"none\"",
		  "flags=five " },
		{ "\"a=%d b=%d\", REC->flags - 2 - 1, REC->flags & (2 | 8)", "a=2 b=0 " },
		{ "\"a=%d b=%lu\", REC->error / 2, (unsigned long)~REC->flags",
		  "a=-1 b=4294967290 " },
		{ "\"a=%d b=%d\", REC->flags / REC->zero, REC->flags % 0", "a=0 " },
		{ "\"dev %d:%d\", ((REC)->flags) >> 2, (REC->flags & ((1U << 2) - 1))",
		  "flags=1:1 " },
		{ "\"%c%c\", REC->flags & 1 ? 'r' : '-', REC->flags & 2 ? 'w' : '-'", "flags=r- " },
		{ "\"%s %pI4 %pS\", own(REC->flags), REC->address, REC->function",
		  "address=10.0.0.1 function=start+0x10 " },
		{ "\"port=%u\", (__u16)__builtin_bswap16((__u16)(REC->port))", "port=8080 " },
		{ "\"%s\", __print_hex_str(REC->address, 2)", "address=0a00 " },
		{ "\"at=%d-%d\", REC->error + 2, REC->flags + 1", "at=0 at_2=6 " },
		{ "\"flags=%o\", REC->flags", "flags=05 " },
		{ "\"a=%d\", REC->beyond + 1", "" },
		{ "\"%s\", __print_flags(REC->missing, \"|\", { 1, \"A\" })", "" },
		{ "\"%s %n %\", ((((REC->flags", "" },
	};
	struct kallsyms *symbols = kallsyms_parse(xstrdup("ffffffff81000000 T start\n"));

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct layout layout = parse(cases[i][0], symbols);
		struct buffer all = { 0 };

		vector_for_each(text, &layout.texts) {
			const struct string *printed =
				printer_print(text->printer, &sample, sizeof(sample));

			if (printed)
				buffer_printf(&all, "%s=%s ", text->name, printed->text);
		}
		assert_string_equal(buffer_text(&all), cases[i][1]);
		buffer_free(&all);
		layout_free(&layout);
	}
	kallsyms_free(symbols);
}

static void test_filters_become_numbers(void **state)
{
	static const char *const cases[][2] = {
		{ "flags == A|C && !(error == -ENOENT)", "flags == 0x5 && !(error == -2)" },
		{ "flags&(A | C)||flags == none", "flags & 0x5||flags == 0x0" },
		{ "address == 10.0.0.1", "address == 0x100000a" },
		{ "port == 8080", "port == 0x901f" },
		{ "flags < 0", "flags >= 0x80000000" },
		{ "flags > -3", "(flags < 0x80000000 || flags > 0xfffffffd)" },
		{ "flags > 010 && comm ~ \"a == b\"", "flags > 010 && comm ~ \"a == b\"" },
	};
	struct layout layout = parse("\"%u flags=%s\", __fswab16(REC->port), "
				     "REC->flags ? __print_flags(REC->flags, \"|\", "
				     "{ 1, \"A\" }, { 4, \"C\" }) : \"none\"",
				     NULL);
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *filter = kernel_filter_make(&layout, cases[i][0], &err);

		assert_string_equal(filter ?: err.text, cases[i][1]);
		free(filter);
	}
	layout_free(&layout);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_formats_are_printed_as_c_would),
		cmocka_unit_test(test_filters_become_numbers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
