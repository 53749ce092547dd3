/* The parts that configure can leave out. */
#pragma once

enum optional_part {
	OPTIONAL_BPF,
	OPTIONAL_DISASSEMBLER,
	OPTIONAL_DEMANGLER,
	OPTIONAL_LZMA,
	OPTIONAL_SQL,
	OPTIONAL_PART_COUNT,
};

/* NULL if this build has the part, else the cause and the remedy. */
const char *optional_part_lacking(enum optional_part part);
