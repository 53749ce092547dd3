#include "interpreter.h"

#include <string.h>
#include <ttop/debuginfo/exports.h>

/* The layout is settled from the first release candidate on. */
#define RELEASE_CANDIDATE 0xc0
#define FINAL_RELEASE(minor) (0x030000f0u | (minor) << 16)

static const struct python_layout layouts[] = {
#include <ttop/callchain/python_layouts.def>
};

enum {
	CODE_TYPE,
	LOOP,
	OLD_LOOP,
	VERSION_NUMBER,
	SINCE_3_10,
	SINCE_3_9,
	SINCE_3_8,
	EXPORT_COUNT,
};

void python_interpreter_read(struct python_interpreter *interpreter, struct elf_file *file,
			     const struct image *image)
{
	/* Before 3.11, only the functions that each version has added tell which it is. */
	struct elf_symbol found[EXPORT_COUNT] = {
		[CODE_TYPE].name = "PyCode_Type",
		[LOOP].name = "_PyEval_EvalFrameDefault",
		[OLD_LOOP].name = "PyEval_EvalFrameEx",
		[VERSION_NUMBER].name = "Py_Version",
		[SINCE_3_10].name = "Py_NewRef",
		[SINCE_3_9].name = "PyCMethod_New",
		[SINCE_3_8].name = "PyConfig_InitPythonConfig",
	};

	*interpreter = (struct python_interpreter){ 0 };
	elf_file_find_exports(file, found, EXPORT_COUNT, ".PyRuntime");

	const struct elf_symbol *loop = &found[found[LOOP].address ? LOOP : OLD_LOOP];

	if (!loop->address || !found[CODE_TYPE].address)
		return;
	*interpreter =
		(struct python_interpreter){ found[CODE_TYPE].address, loop->address, loop->size };
	if (found[VERSION_NUMBER].address)
		image_read(image, found[VERSION_NUMBER].address, &interpreter->version,
			   sizeof(interpreter->version));
	else if (found[SINCE_3_10].address)
		interpreter->version = FINAL_RELEASE(10);
	else if (found[SINCE_3_9].address)
		interpreter->version = FINAL_RELEASE(9);
	else if (found[SINCE_3_8].address)
		interpreter->version = FINAL_RELEASE(8);
}

const struct python_layout *python_layout_of(const struct python_interpreter *interpreter)
{
	if ((interpreter->version & 0xff) < RELEASE_CANDIDATE)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (interpreter->version >> 16 == FINAL_RELEASE(layouts[i].minor) >> 16)
			return &layouts[i];
	return NULL;
}

bool python_layout_fits(const struct python_layout *layout, uint32_t index)
{
	const size_t start = offsetof(struct python_layout, thread_id);

	return index < ARRAY_SIZE(layouts) &&
	       !memcmp((const char *)layout + start, (const char *)&layouts[index] + start,
		       sizeof(*layout) - start);
}
