/* Steps through Java's frames on a copied stack. */
#pragma once

#include "jvm.h"
#include "src/callchain/unwind/cursor.h"
#include <ttop/callchain/unwinding.h>

/*
 * Adds frames to @out, from the cursor's on, for as long as they are the JVM's. Returns whether the
 * cursor has come to their native caller; else it sets @out's end.
 */
bool java_walk(struct jvm *jvm, struct cursor *cursor, bool copy_is_full, struct unwinding *out);
/* Reads the code of what look like Java frames, for a walk that the process may not live to see. */
void java_read_ahead(struct jvm *jvm, const struct cursor *cursor);
