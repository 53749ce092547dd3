/* Puts Python frames among the native frames that run them. */
#pragma once

#include "frames.h"

/*
 * Fills @out with the frames of both. @native has stack pointers. If there is too little room, the
 * outer native frames give way.
 */
void python_place_frames(const struct python_frames *python, const struct unwinding *native,
			 struct unwinding *out);
