#include <ttop/sources/sources.h>

#define SOURCE(name, id, class, subcommand, command, pane, key, title) \
	extern const struct source_class class;
#include "src/sources/sources.def"
#undef SOURCE

const struct source_class *const source_classes[SOURCE_COUNT] = {
#define SOURCE(name, id, class, subcommand, command, pane, key, title) [id] = &(class),
#include "src/sources/sources.def"
#undef SOURCE
};

enum {
#define SOURCE(name, id, class, subcommand, command, pane, key, title) LINE_OF_##name,
#include "src/sources/sources.def"
#undef SOURCE
};

#define SOURCE(name, id, class, subcommand, command, pane, key, title) \
	_Static_assert(LINE_OF_##name == (id), "ids must count up from 0");
#include "src/sources/sources.def"
#undef SOURCE
