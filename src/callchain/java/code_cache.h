/* HotSpot's generated code: what lies at an address, how large its frame is, and what it runs. */
#pragma once

#include "method.h"

enum code_kind {
	CODE_INTERPRETER,
	CODE_METHOD,	     /* compiled from bytecodes */
	CODE_NATIVE_WRAPPER, /* calls a native method */
	CODE_DEOPTIMIZED,    /* a method's handler that has taken the place of a return address */
	CODE_ENTRY,	     /* through which native code calls Java */
	CODE_DISPATCH,	     /* only chooses the method to call, and leaves the stack alone */
	CODE_ADAPTER,	     /* moves arguments, and with them the return address */
	CODE_STUB,
};

struct java_code {
	enum code_kind kind;
	uint64_t blob, blob_bytes;
	uint32_t frame_bytes;	     /* with the return address; 0 if the frame has no fixed size */
	uint32_t original_pc_offset; /* for CODE_DEOPTIMIZED: where the frame keeps the true one */
	bool has_scope; /* the compiler noted this very address, as it does for each Java call */
	bool in_prologue;
	bool before_arm64_frame; /* no instruction up to here moves the stack pointer */
	bool in_own_stubs;	 /* after the body, where a call of an interpreted method passes */
	uint8_t instruction[4];	 /* its first bytes */
};

/* These set the memory's @failed if no live code is there, or if what they read makes no sense. */

/* Adds the methods at @pc to @naming, innermost first; or the name of a stub. */
void java_code_read(struct hotspot *vm, uint64_t pc, struct java_code *code, struct naming *naming);
/* Tells the code from any that takes its place. */
uint64_t java_code_identity(struct hotspot *vm, const struct java_code *code);
