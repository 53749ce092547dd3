/* A perf.data file brings its own formats. The input is a print format, a NUL and a filter. */
#include "src/sources/probes/tracefs/kernel_filter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *input = memcpy(xcalloc(size + 2, 1), data, size);
	char *format =
		xasprintf("name: e\nID: 7\nformat:\n"
			  "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
			  "\tfield:int n;\toffset:8;\tsize:4;\tsigned:1;\n"
			  "\tfield:__data_loc u8[] d;\toffset:12;\tsize:4;\tsigned:0;\n"
			  "\tfield:void * p;\toffset:16;\tsize:8;\tsigned:0;\n"
			  "\tfield:u8 a[16];\toffset:24;\tsize:16;\tsigned:0;\n"
			  "\tfield:char s[4];\toffset:40;\tsize:4;\tsigned:0;\n"
			  "\nprint fmt: %s\n",
			  input);
	struct layout layout = { 0 };
	struct error err;

	if (!layout_parse(&layout, "group", format, strlen(format), NULL, &err)) {
		vector_for_each(text, &layout.texts)
			printer_print(text->printer, data, size);
		free(kernel_filter_make(&layout, input + strlen(input) + 1, &err));
	}
	layout_free(&layout);
	free(format);
	free(input);
	return 0;
}
