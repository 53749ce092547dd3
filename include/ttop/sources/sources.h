/* The classes of src/sources/sources.def. */
#pragma once

#include <ttop/event/source_class.h>

extern const struct source_class *const source_classes[SOURCE_COUNT];
