/* Machine code as text. Without capstone, or where it cannot decode, the text is the bytes. */
#pragma once

#include <ttop/arch/registers.h>
#include <ttop/base/vector.h>

/* The code around one instruction. */
struct code_window {
	enum abi abi;
	uint64_t ip;
	const uint8_t *bytes;
	size_t size;
	size_t before;	      /* the index of @ip in @bytes */
	bool begins_function; /* else the first bytes may be the tail of an instruction */
};

struct instruction {
	uint64_t address;
	char text[96];
};

struct listing {
	VECTOR_FIELDS(struct instruction);
	size_t current; /* the index of the instruction at ip */
};

/* Fills the zeroed @out, which stays empty if the window does not hold its ip. */
void disassemble(const struct code_window *window, struct listing *out);

struct decoder;

/* For instructions one by one. NULL without capstone. */
struct decoder *decoder_alloc(const struct code_window *window);
/* Sets the text of @line, whose address is set. Returns the length, or 0 if it is unknown. */
size_t decoder_read(struct decoder *decoder, const uint8_t *code, size_t size,
		    struct instruction *line);
void decoder_free(struct decoder *decoder);

/*
 * The registers from which the instruction at ip formed @address, as bits by their index in
 * @registers. If the instruction cannot be decoded, those that hold the address.
 */
uint64_t address_registers(const struct code_window *window, const struct registers *registers,
			   uint64_t address);
