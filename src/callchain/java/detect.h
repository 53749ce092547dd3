/* Which generated code is a JVM's. For use in capture. */
#pragma once

#include "walk.h"

bool is_jvm_library(const char *path);
/*
 * The JVM that has generated the code at the cursor, ready for java_walk(). NULL for other code,
 * and for a JVM that ttop cannot read, of which one notice tells.
 */
struct jvm *jvm_at(const struct cursor *cursor);
/* The running JVM of the cursor's process, or NULL. */
struct jvm *jvm_of_process(const struct cursor *cursor);
